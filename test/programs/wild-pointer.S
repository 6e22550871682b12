// Shifts what it loads into the top of an address: every flip crashes.
#include "function.inc"

function op
  mov slot(%rip), %rcx
  shl $56, %rcx
  lea answer(%rip), %rdx
  xor %eax, %eax
  add (%rdx, %rcx), %eax
  ret
