// Stores the zeroed register VECTOR with MOVE, and reports the index of a bit that is set in what was stored.
#include "function.inc"

function op
  // This leaves the register's XSAVE component marked as unused, where a careless flip vanishes.
  vzeroall
  MOVE %VECTOR, slot(%rip)
  lea slot(%rip), %rsi
  xor %ecx, %ecx
1:
  bsf (%rsi, %rcx, 8), %rax
  jnz 2f
  inc %ecx
  bt $3, %ecx
  jnc 1b
  mov $42, %eax
  ret
2:
  shl $6, %ecx
  lea (%rax, %rcx), %edi
  jmp report_bit
