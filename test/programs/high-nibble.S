// Loads into ah and keeps bits 4 to 7 of it: flips of bits 0 to 3 are masked.
#include "function.inc"

function op
  movb answer(%rip), %ah
  shr $12, %eax
  and $15, %eax
  add $40, %eax
  ret
