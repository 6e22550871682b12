#include "work.h"

#ifndef SEED
#define SEED 1
#endif

unsigned plugin(void) { return work(SEED, 100000 * SEED); }
