// Each op runs on a new thread, while another thread keeps calling the same target outside any op.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static volatile int zero;
static atomic_int finished;

__attribute__((noinline)) int target(void) { return zero; }

__attribute__((noinline)) void* op(void* number) {
  for (int call = 1; call <= 3; call++) {
    if (target() != 0) printf("op %ld call %d\n", (long)number, call);
  }
  return NULL;
}

static void* distract(void* unused) {
  while (!finished) {
    if (target() != 0) puts("outside");
  }
  return unused;
}

int main(void) {
  pthread_t distraction;
  pthread_create(&distraction, NULL, distract, NULL);
  for (long number = 1; number <= 4; number++) {
    pthread_t worker;
    pthread_create(&worker, NULL, op, (void*)number);
    pthread_join(worker, NULL);
  }
  finished = 1;
  return pthread_join(distraction, NULL);
}
