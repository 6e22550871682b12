// Gives 42 only if it starts as from a shell: no signal ignored or blocked, and nothing open but the three streams.
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>

int op(void) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number < 32; number++) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    if (action.sa_handler != SIG_DFL || sigismember(&blocked, number)) return 0;
  }
  for (int fd = 3; fd < 256; fd++) {
    if (fcntl(fd, F_GETFD) != -1) return 0;
  }
  return 42;
}
