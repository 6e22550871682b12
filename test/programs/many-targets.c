// Has more targets than there are hardware breakpoints.
static volatile int values[5] = {2, 4, 8, 12, 16};

#define TARGET(n) \
  __attribute__((noinline)) int target##n(void) { return values[n]; }
TARGET(0)
TARGET(1)
TARGET(2)
TARGET(3)
TARGET(4)

int op(void) { return target0() + target1() + target2() + target3() + target4(); }
