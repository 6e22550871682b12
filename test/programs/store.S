// Only a flip that comes before the store reaches the result.
#include "function.inc"

function op
  mov $42, %r9d
  mov %r9d, slot(%rip)
  xor %eax, %eax
  add slot(%rip), %eax
  ret
