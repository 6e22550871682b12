#include <stdio.h>

#include "work.h"

int main(void) {
  unsigned sum = 0;
#pragma omp parallel for reduction(+ : sum) schedule(static) num_threads(2)
  for (int i = 0; i < 8; i++) sum += work(i, 200000);
  printf("%u\n", sum);
}
