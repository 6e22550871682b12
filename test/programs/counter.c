// Prints the op, the call and the element at which a flip changed a value. Op i makes i calls, call j reads j elements.
#include <stdio.h>

static volatile unsigned char zeros[8];

__attribute__((noinline)) int read_elements(int count) {
  int changed = 0;
  for (int i = 0; i < count; i++) {
    unsigned value;
    __asm__ volatile("movzbl %1, %0" : "=r"(value) : "m"(zeros[i]));
    if (value != 0) changed = i + 1;
  }
  return changed;
}

__attribute__((noinline)) void op(int number) {
  for (int call = 1; call <= number; call++) {
    const int element = read_elements(call);
    if (element != 0) printf("op %d call %d element %d\n", number, call, element);
  }
}

void never_called(void) { zeros[0] = 1; }

int main(void) {
  for (int number = 1; number <= 5; number++) {
    // Outside any op, so never a site.
    if (read_elements(8) != 0) puts("outside");
    op(number);
  }
  return 0;
}
