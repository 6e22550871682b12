// Takes a stream of timer signals all through its op, and exits with 3 unless its handler ran.
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks;
static volatile int unused;

static void tick(int signal) { ticks += signal == SIGALRM; }

__attribute__((noinline)) int target(void) { return unused; }

int op(void) {
  signal(SIGALRM, tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
  for (int call = 0; call < 100; call++) target();
  const int before = ticks;
  while (ticks < before + 3) continue;
  return 42;
}
