// Three pages of globals: after `site`, the first is read, the second overwritten, the third updated. A fourth is left.
  .section .note.GNU-stack, "", @progbits
  .bss
  .balign 4096
pages: .zero 4 * 4096
  .text
  .globl site
site:
  nop
  .globl rest
rest:
  ret

  .globl _start
_start:
  call site
  lea pages(%rip), %rsi
  xor %ebx, %ebx
  xor %ecx, %ecx
1:
  or (%rsi, %rcx), %bl
  movb $0, 4096(%rsi, %rcx)
  addb $3, 8192(%rsi, %rcx)
  inc %ecx
  cmp $4096, %ecx
  jne 1b
  test %bl, %bl
  setne %dil
  movzbl %dil, %edi
  mov $60, %eax
  syscall
