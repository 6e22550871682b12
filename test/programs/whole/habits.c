// What real programs do besides computing. The first argument picks one; each prints results of `work`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "work.h"

#define ROUNDS 200000

static volatile unsigned seed = 1, handled;
static sigjmp_buf recovery;
static char **arguments;

static void report(void) {
  printf("%u\n", work(seed++, ROUNDS));
  fflush(stdout);
}

static void plain(void) {
  for (int i = 0; i < 10; i++) report();
}

static void *in_thread(void *number) { return (void *)(long)work((long)number, ROUNDS * (long)number); }

__attribute__((noinline)) static void threads(void) {
  pthread_t others[2];
  for (long i = 0; i < 2; i++) pthread_create(&others[i], NULL, in_thread, (void *)(i + 1));
  report();
  for (int i = 0; i < 2; i++) {
    void *result;
    pthread_join(others[i], &result);
    printf("%ld\n", (long)result);
  }
}

static void forks(void) {
  report();
  if (fork() == 0) {
    report();
    _exit(0);
  }
  wait(NULL);
  pid_t child;
  char *command[] = {arguments[0], "once", NULL};
  posix_spawn(&child, command[0], NULL, NULL, command, environ);
  wait(NULL);
}

static void execs(void) {
  report();
  execl(arguments[0], arguments[0], "once", NULL);
}

static void *exec_from_thread(void *unused) {
  execs();
  return unused;
}

static void thread_execs(void) {
  pthread_t other;
  pthread_create(&other, NULL, exec_from_thread, NULL);
  pause();
}

static void on_signal(int number) { handled += work(number, ROUNDS); }

static void signals(void) {
  signal(SIGUSR1, on_signal);
  report();
  raise(SIGUSR1);
  printf("%u\n", handled);
}

static void on_tick(int number) { handled = number; }

static void timer(void) {
  signal(SIGALRM, on_tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  plain();
  while (!handled) pause();
}

static void on_fault(int number) { siglongjmp(recovery, number); }

static void faults(void) {
  volatile char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, on_fault);
  if (sigsetjmp(recovery, 1) == 0) *page = 1;
  signal(SIGSEGV, SIG_DFL);
  report();
}

static void reads(void) {
  char line[32];
  setvbuf(stdin, NULL, _IONBF, 0);
  while (fgets(line, sizeof line, stdin)) printf("%u\n", work(atoi(line), ROUNDS));
}

static void rewrites(void) {
  FILE *file = fopen("data", "r+");
  for (int i = 0; i < 10; i++) {
    unsigned value;
    rewind(file);
    if (fscanf(file, "%u", &value) != 1) exit(1);
    rewind(file);
    fprintf(file, "%10u\n", work(value, ROUNDS));
    fflush(file);
  }
}

static void replaces(void) {
  for (int i = 0; i < 5; i++) {
    unsigned value;
    FILE *old = fopen("data", "r"), *new = fopen("data.new", "wx");
    if (!old || !new || fscanf(old, "%u", &value) != 1) exit(1);
    fprintf(new, "%u\n", work(value, ROUNDS));
    fclose(old);
    fclose(new);
    rename("data.new", "data");
  }
}

static void creates(void) {
  for (char name[] = "a"; name[0] < 'f'; name[0]++) {
    const int fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0644);
    if (dprintf(fd, "%u\n", work(name[0], ROUNDS)) < 0) exit(1);
  }
}

static void shares(void) {
  volatile unsigned *sum = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < 10; i++) *sum += work(i, ROUNDS);
  printf("%u\n", *sum);
}

static void locks(void) {
  const int fd = open("lock", O_RDWR | O_CREAT, 0644);
  report();
  if (flock(fd, LOCK_EX | LOCK_NB) != 0) exit(1);
  report();
}

static void knows_pid(void) {
  const pid_t pid = getpid();
  plain();
  printf("%d\n", getpid() == pid);
}

// Only a corrupted run uses the id that it has kept.
static void kills_itself(void) {
  const pid_t pid = getpid();
  for (int i = 0; i < 5; i++) {
    if (work(seed, ROUNDS) != work(seed, ROUNDS)) kill(pid, SIGTERM);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

// A run from a checkpoint that is over a second old would say so.
static void impatient(void) {
  const double start = now();
  plain();
  usleep(40000);
  if (now() - start > 1.5) puts("too slow");
}

// These two recover from a wrong result by means that no fault-free run uses.
static void retries_in_time(void) {
  const double start = now();
  if (work(seed, 5 * ROUNDS) != work(seed, 5 * ROUNDS)) puts(now() - start < 60 ? "retried" : "gave up");
}

static void retries_with_lock(void) {
  const int fd = open("lock", O_RDWR | O_CREAT, 0644);
  if (work(seed, ROUNDS) == work(seed, ROUNDS)) return;
  const int other = open("lock", O_RDWR);
  puts(flock(other, LOCK_EX | LOCK_NB) == 0 ? "retried" : "busy");
  close(other);
  flock(fd, LOCK_EX | LOCK_NB);
}

static void dates(void) { printf("at %ld: %u\n", (long)time(NULL), work(seed, ROUNDS)); }

// Its path depends on the second in which it starts, and its output does not.
static void seeds_by_time(void) { printf("%d\n", work(seed, ROUNDS + time(NULL) % 1000) > 0); }

// Two libraries, one after the other, at the same address.
static void loads(void) {
  for (char **path = arguments + 2; *path; path++) {
    void *library = dlopen(*path, RTLD_NOW);
    printf("%u\n", ((unsigned (*)(void))dlsym(library, "plugin"))());
    dlclose(library);
  }
}

static void generates(void) {
  unsigned char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (unsigned char value = 1; value < 4; value++) {
    memcpy(code, (unsigned char[]){0xb8, value, 0, 0, 0, 0xc3}, 6);  // mov eax, value; ret
    printf("%u\n", work(((unsigned (*)(void))code)(), ROUNDS));
  }
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } habits[] = {
      {"once", report},       {"plain", plain},         {"threads", threads},   {"forks", forks},
      {"execs", execs},       {"signals", signals},     {"timer", timer},       {"faults", faults},
      {"reads", reads},       {"rewrites", rewrites},   {"replaces", replaces}, {"creates", creates},
      {"shares", shares},     {"locks", locks},         {"knows-pid", knows_pid}, {"impatient", impatient},
      {"dates", dates},       {"loads", loads},         {"generates", generates},
      {"kills-itself", kills_itself},                   {"thread-execs", thread_execs},
      {"seeds-by-time", seeds_by_time},
      {"retries-in-time", retries_in_time},             {"retries-with-lock", retries_with_lock},
  };
  arguments = argv;
  for (unsigned i = 0; argc > 1 && i < sizeof habits / sizeof *habits; i++) {
    if (strcmp(argv[1], habits[i].name) != 0) continue;
    habits[i].run();
    return 0;
  }
  return 2;
}
