#include <stdio.h>

static inline __attribute__((always_inline)) unsigned scramble(unsigned value) { return value * value ^ 0x5bd1e995; }

__attribute__((noinline)) unsigned outer(unsigned value) { return scramble(value); }

int main(int argc, char **argv) { printf("%u\n", outer(argc + (argv == NULL))); }
