#include <stdio.h>

int report_bit(int bit) {
  printf("bit %d\n", bit);
  return 0;
}
