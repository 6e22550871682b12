.macro function name
  .text
  .globl \name
  .type \name, @function
\name:
.endm

.section .note.GNU-stack, "", @progbits
.section .rodata
answer: .long 42
.bss
.balign 64
slot: .zero 64
