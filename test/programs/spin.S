// A flip of ZF makes it spin.
#include "function.inc"

function op
  mov $42, %eax
  test %eax, %eax
1:
  jz 1b
  ret
