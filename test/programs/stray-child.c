// Leaves behind a child in a session of its own, and prints its pid.
#include <stdio.h>
#include <unistd.h>

static volatile int answer = 42;

int op(void) {
  int ready[2];
  char byte;
  if (pipe(ready) != 0) return 0;
  const pid_t child = fork();
  if (child == 0) {
    setsid();
    close(ready[1]);
    for (;;) pause();
  }
  close(ready[1]);
  printf("%d\n", child);
  return read(ready[0], &byte, 1) + answer;
}
