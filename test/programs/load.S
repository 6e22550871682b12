// Returns what it loads: every flip is silent corruption.
#include "function.inc"

function op
  mov answer(%rip), %eax
  ret
