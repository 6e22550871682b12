// A flip of ZF runs it into an int3, which is the program's own and not the tracer's.
#include "function.inc"

function op
  mov $42, %eax
  test %eax, %eax
  jnz 1f
  int3
1:
  ret
