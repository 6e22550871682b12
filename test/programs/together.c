// Two threads are inside the target at the same time, and it starts a thread and a process of its own.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t both_inside;
static volatile int answer = 42;

static void* nothing(void* unused) { return unused; }

__attribute__((noinline)) void* op(void* unused) {
  pthread_barrier_wait(&both_inside);
  pthread_t thread;
  pthread_create(&thread, NULL, nothing, unused);
  pthread_join(thread, NULL);

  const pid_t child = fork();
  if (child == 0) _exit(7);
  int status;
  waitpid(child, &status, 0);
  return (void*)(long)(WEXITSTATUS(status) == 7 && answer == 42);
}

int main(void) {
  pthread_barrier_init(&both_inside, NULL, 2);
  pthread_t other;
  pthread_create(&other, NULL, op, NULL);
  void* ours = op(NULL);
  void* theirs;
  pthread_join(other, &theirs);
  return ours && theirs ? 0 : 3;
}
