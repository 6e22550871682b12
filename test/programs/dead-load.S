// Overwrites what it loads: no flip has any effect.
#include "function.inc"

function op
  mov answer(%rip), %eax
  mov $42, %eax
  ret
