// Functions whose outcomes can be worked out on paper. The program calls each, and writes what they leave in `out`.
  .section .note.GNU-stack, "", @progbits
  .bss
  .balign 64
out: .zero 64
  .data
  .balign 16
four: .long 1, 2, 3, 4

  .text
// 128 faults: 8 get through the mask, all 32 after it do, and edx is never used.
  .globl masked
masked:
  mov $0x12345678, %ecx
  and $0xff, %ecx
  mov %ecx, out(%rip)
  mov $7, %edx
  xor %edx, %edx
  jmp done

// 6 faults, of which only the zero flag matters.
  .globl compared
compared:
  cmp $0, %rsp
  sete out+4(%rip)
  ret

// 128 faults in the load, of which the 32 of one lane are stored.
  .globl vector
vector:
  movdqa four(%rip), %xmm3
  movd %xmm3, out+8(%rip)
  ret

// `out` is aligned to 64 and zero there, so 64 faults: bits 0 to 3 store 0 where 0 is, and the top 40 leave the program.
  .globl pointer
pointer:
  lea out+32(%rip), %rdi
  movb $0, (%rdi)
  ret

// Two registers of 32 bits, of which one is stored.
  .globl widening
widening:
  mull four+4(%rip)
  mov %eax, out+12(%rip)
  ret

// No instruction here has a result: a store, a push and a change of rsp.
  .globl resultless
resultless:
  addl $1, out+16(%rip)
  push %rax
  add $8, %rsp
done:
  ret

  .globl _start
_start:
  call masked
  call compared
  call vector
  call pointer
  mov $21, %eax
  call widening
  call resultless
  mov $1, %eax
  mov $1, %edi
  lea out(%rip), %rsi
  mov $64, %edx
  syscall
  mov $60, %eax
  xor %edi, %edi
  syscall
