// Compute-bound programs whose time grows in step with their second argument.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIDE 100
#define BODIES 32
#define KEYS 10000

static uint64_t state = 88172645463325252;

static uint64_t next_random(void) {
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return state;
}

static void matmul(long rounds) {
  static double a[SIDE][SIDE], b[SIDE][SIDE], c[SIDE][SIDE];
  double total = 0;
  for (long round = 0; round < rounds; round++) {
    for (int i = 0; i < SIDE * SIDE; i++) {
      a[i / SIDE][i % SIDE] = (i + round) % 7 + 0.5;
      b[i / SIDE][i % SIDE] = (i * round) % 5 + 0.25;
    }
    for (int i = 0; i < SIDE; i++) {
      for (int j = 0; j < SIDE; j++) {
        c[i][j] = 0;
        for (int k = 0; k < SIDE; k++) c[i][j] += a[i][k] * b[k][j];
        total += c[i][j];
      }
    }
  }
  printf("%.3f\n", total);
}

static int compare(const void *a, const void *b) { return (*(int *)a > *(int *)b) - (*(int *)a < *(int *)b); }

static void sort(long rounds) {
  static int keys[KEYS];
  uint64_t digest = 0;
  for (long round = 0; round < rounds; round++) {
    for (int i = 0; i < KEYS; i++) keys[i] = next_random() >> 40;
    qsort(keys, KEYS, sizeof *keys, compare);
    for (int i = 0; i < KEYS; i++) digest = digest * 31 + keys[i];
  }
  printf("%lx\n", digest);
}

static void nbody(long rounds) {
  double position[BODIES][2], speed[BODIES][2] = {{0}};
  for (int i = 0; i < 2 * BODIES; i++) position[i / 2][i % 2] = next_random() % 1000;
  for (long step = 0; step < 100 * rounds; step++) {
    for (int i = 0; i < BODIES; i++) {
      for (int j = 0; j < BODIES; j++) {
        const double dx = position[j][0] - position[i][0], dy = position[j][1] - position[i][1];
        const double distance = sqrt(dx * dx + dy * dy + 1);
        speed[i][0] += dx / (distance * distance * distance);
        speed[i][1] += dy / (distance * distance * distance);
      }
    }
    for (int i = 0; i < 2 * BODIES; i++) position[i / 2][i % 2] += 0.01 * speed[i / 2][i % 2];
  }
  for (int i = 0; i < BODIES; i++) printf("%.3f %.3f\n", position[i][0], position[i][1]);
}

static void monte_carlo(long rounds) {
  long inside = 0;
  for (long i = 0; i < 100000 * rounds; i++) {
    const double x = (next_random() >> 11) * 0x1p-53, y = (next_random() >> 11) * 0x1p-53;
    inside += x * x + y * y < 1;
  }
  printf("%ld\n", inside);
}

// Next to nothing is masked.
static void hash(long rounds) {
  uint64_t digest = 14695981039346656037u;
  for (long i = 0; i < 500000 * rounds; i++) digest = (digest ^ i) * 1099511628211;
  printf("%lx\n", digest);
}

// The worst case: the loop ends on equality, so most faults in its counter make a hang.
static void countdown(long rounds) {
  uint64_t digest = 14695981039346656037u;
  for (unsigned long left = 500000 * rounds; left != 0; left--) digest = (digest ^ left) * 1099511628211;
  printf("%lx\n", digest);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(long);
  } programs[] = {{"matmul", matmul}, {"sort", sort}, {"nbody", nbody}, {"monte-carlo", monte_carlo},
                  {"hash", hash}, {"countdown", countdown}};
  for (size_t i = 0; argc == 3 && i < sizeof programs / sizeof *programs; i++) {
    if (strcmp(argv[1], programs[i].name) != 0) continue;
    programs[i].run(atol(argv[2]));
    return 0;
  }
  return 2;
}
