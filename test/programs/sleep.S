// A flip of ZF makes it sleep for ever, using no CPU.
#include "function.inc"

function op
  mov $42, %eax
  test %eax, %eax
  jz 1f
  ret
1:
  mov $34, %eax // pause
  syscall
  jmp 1b
