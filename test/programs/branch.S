// Of the four flags, only ZF decides the branch.
#include "function.inc"

function op
  mov $42, %eax
  cmp $42, %eax
  je 1f
  inc %eax
1:
  ret
