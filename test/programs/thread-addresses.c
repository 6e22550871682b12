// Each new thread maps memory while the first goes on to map the next one's stack. Prints where the stacks went.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int answer = 42;
static void* volatile block;

static void* allocate_and_wait(void* unused) {
  block = malloc(1 << 20);
  pause();
  return unused;
}

int op(void) {
  for (int count = 0; count < 8; count++) {
    pthread_t thread;
    pthread_create(&thread, NULL, allocate_and_wait, NULL);
    printf("%lx\n", thread);
  }
  return answer;
}
