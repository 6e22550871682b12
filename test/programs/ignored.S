// Has one critical instruction, the last move, among others that only look like one.
#include "function.inc"

function op
  push %rbp
  mov %rsp, %rbp
  mov %rax, -8(%rsp)
  mov -8(%rbp), %rax
  mov %rsp, slot(%rip)
  mov %rbp, slot(%rip)
  mov %fs:0x28, %rax
  movl $1, slot(%rip)
  mov %rax, %rcx
  lea answer(%rip), %rcx
  add (%rcx), %edx
  pop %rbp
  movzbl (%rcx), %eax
  ret
