// `step` has one instruction with a result, and returns how often it has been called. Prints how often that was wrong.
#include <stdio.h>
#include <stdlib.h>

long step(long);
__asm__(".text; .globl step; .type step, @function; step: lea 1(%rdi), %rax; ret; .size step, .-step");

double twice(double);
__asm__(".text; .globl twice; .type twice, @function; twice: addsd %xmm0, %xmm0; ret; .size twice, .-twice");

int is_odd(long);
__asm__(".text; .globl is_odd; is_odd: xor %eax, %eax; .globl parity; parity: test $1, %dil; .globl rest; rest: setne %al; ret");

int main(int argc, char **argv) {
  const long calls = argc > 1 ? atol(argv[1]) : 1000;
  long wrong = 0;
  for (long i = 0; i < calls; i++) wrong += (step(i) != i + 1) + (twice(i + 1) != 2.0 * (i + 1)) + (is_odd(i) != (i & 1));
  printf("%ld wrong\n", wrong);
}
