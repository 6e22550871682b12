// `quick` executes three times the eligible instructions of `slow`, in a small part of its time.
  .section .note.GNU-stack, "", @progbits
  .text
  .globl quick
quick:
  lea 1(%rax), %rax
  dec %ecx
  jnz quick
  ret

  .globl slow
slow:
  mfence
  lfence
  pause
  lea 1(%rax), %rax
  dec %ecx
  jnz slow
  ret

  .globl _start
_start:
  mov $300000, %ecx
  call quick
  mov $100000, %ecx
  call slow
  mov $60, %eax
  xor %edi, %edi
  syscall
