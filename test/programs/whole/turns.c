// Threads and processes that wait for each other in every usual way. The argument names what to do.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

// The place for faults. With one in it, `work` gives another sum.
__attribute__((noipa)) static long step(long sum) { return sum + 1; }

static long work(long steps) {
  long sum = 0;
  for (long i = 0; i < steps; i++) sum = step(sum);
  return sum;
}

static pthread_t start(void* (*body)(void*), long argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, body, (void*)argument);
  return thread;
}

static long joined(pthread_t thread) {
  void* result;
  pthread_join(thread, &result);
  return (long)result;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static void* work_for(void* steps) { return (void*)work((long)steps); }

// Three threads do one, two and five eighths of the work.
static void split(void) {
  const pthread_t threads[] = {start(work_for, 200000), start(work_for, 400000), start(work_for, 1000000)};
  for (int i = 0; i < 3; i++) printf("%ld\n", joined(threads[i]));
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void* unlock_if_right(void* unused) {
  pthread_mutex_lock(&lock);
  if (work(1000) == 1000) pthread_mutex_unlock(&lock);
  return unused;
}

static void deadlock(void) {
  joined(start(unlock_if_right, 0));
  pthread_mutex_lock(&lock);
  puts("done");
}

// The child waits for a byte that its parent sends only after right work, and the parent waits for the child.
static void deadlock_by_pipe(void) {
  int both[2];
  char byte;
  pipe(both);
  if (fork() == 0) _exit(read(both[0], &byte, 1) != 1);
  if (work(1000) == 1000) write(both[1], "x", 1);
  wait(NULL);
  puts("done");
}

static atomic_long flag;
static volatile sig_atomic_t signals;
static int ends[2];

static void count_signal(int signal) { signals += signal != 0; }

static void* raise_flag(void* unused) {
  flag = work(300000);
  return unused;
}

static void* write_late(void* unused) {
  usleep(2000);
  write(ends[1], "x", 1);
  return unused;
}

static void* sleep_until_signalled(void* unused) {
  const struct timespec long_time = {100, 0};
  flag = 1;
  (void)unused;
  return (void*)(long)(nanosleep(&long_time, NULL) == -1 && errno == EINTR);
}

static void spin(int pauses) {
  flag = 0;
  const pthread_t thread = start(raise_flag, 0);
  while (flag == 0) {
    if (pauses) __builtin_ia32_pause();
  }
  printf("spun until %ld\n", flag);
  joined(thread);
}

static void time_out(void) {
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_nsec = (deadline.tv_nsec + 3000000) % 1000000000;
  deadline.tv_sec += deadline.tv_nsec < 3000000;
  const double began = seconds();
  pthread_mutex_lock(&lock);
  const int result = pthread_cond_timedwait(&never, &lock, &deadline);
  pthread_mutex_unlock(&lock);
  printf("timed out: %d, in time: %d\n", result == ETIMEDOUT, seconds() - began > 0.002);

  const unsigned long long cycles = __builtin_ia32_rdtsc();
  while (__builtin_ia32_rdtsc() - cycles < 100000) continue;
}

static void poll_pipe(void) {
  pipe(ends);
  struct pollfd wanted = {ends[0], POLLIN, 0};
  printf("poll alone: %d\n", poll(&wanted, 1, 3));
  const pthread_t thread = start(write_late, 0);
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(ends[0], &readable);
  const int count = select(ends[0] + 1, &readable, NULL, NULL, &(struct timeval){100, 0});
  printf("select: %d %d\n", count, FD_ISSET(ends[0], &readable));
  joined(thread);
}

static void signal_sleeper(void) {
  signal(SIGUSR1, count_signal);
  flag = 0;
  const pthread_t thread = start(sleep_until_signalled, 0);
  void* result;
  while (flag == 0) sched_yield();
  do {
    usleep(1000);
    pthread_kill(thread, SIGUSR1);
  } while (pthread_tryjoin_np(thread, &result) != 0);
  printf("interrupted: %ld\n", (long)result);
}

static sem_t posted;

static void post(int signal) { signals += signal + sem_post(&posted); }

// A signal ends a wait that has no timeout, unless its handler asks for a restart. So does one that a poll lets through.
static void interrupt_waits(void) {
  sem_init(&posted, 0, 0);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
  ualarm(20000, 0);
  printf("sem_wait: %d\n", sem_wait(&posted));
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = post, .sa_flags = SA_RESTART}, NULL);
  ualarm(20000, 0);
  printf("with a restart: %d\n", sem_wait(&posted));

  sigset_t alarms, others;
  sigemptyset(&alarms);
  sigaddset(&alarms, SIGALRM);
  sigprocmask(SIG_BLOCK, &alarms, &others);
  ualarm(2000, 0);
  printf("epoll_pwait: %d\n", epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, -1, &others));
}

// More goes through the pipe than it holds.
static void pipe_to_child(void) {
  static char bytes[200000];
  int both[2];
  pipe(both);
  fflush(stdout);
  if (fork() == 0) {
    close(both[1]);
    long total = 0;
    for (long got; (got = read(both[0], bytes, 30000)) > 0;) total += got + work(20000) - 20000;
    printf("child read %ld\n", total);
    exit(0);
  }
  write(both[1], bytes, sizeof bytes);
  close(both[1]);
  int status;
  wait(&status);
  if (vfork() == 0) _exit(7);
  wait(&status);
  printf("vfork: %d\n", WEXITSTATUS(status));
}

static void* write_to_fifo(void* unused) {
  write(open("fifo", O_WRONLY), "x", 1);
  return unused;
}

// Each end's open waits for the other's.
static void meet_at_fifo(void) {
  char byte = '-';
  mkfifo("fifo", 0600);
  const pthread_t thread = start(write_to_fifo, 0);
  read(open("fifo", O_RDONLY), &byte, 1);
  joined(thread);
  printf("through a FIFO: %c\n", byte);
}

static void* outlive(void* first) {
  joined((pthread_t)first);
  printf("last: %ld\n", work(100000));
  return NULL;
}

static void waits(void) {
  spin(0);
  spin(1);
  time_out();
  poll_pipe();
  signal_sleeper();
  interrupt_waits();
  meet_at_fifo();
  pipe_to_child();
  start(outlive, (long)pthread_self());
  pthread_exit(NULL);
}

static pthread_t first_thread;
static pid_t first_id;
static int events;
static int token[2];
static char signal_stack[65536];
static _Thread_local volatile int was_on_stack;

static void note_stack(int signal, siginfo_t* info, void* context) {
  const char* here = (char*)&signal;
  (void)context;
  was_on_stack = 1 + (here > signal_stack && here < signal_stack + sizeof signal_stack) + 2 * (info->si_pid == first_id);
}

// After a fault, it prints all that a checkpoint has to give a thread back.
static void* show_state_if_wrong(void* unused) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &mask, NULL);
  sigaltstack(&(stack_t){signal_stack, 0, sizeof signal_stack}, NULL);
  pthread_setname_np(pthread_self(), "shower");
  const pid_t id = gettid();
  const double began = seconds();
  if (work(3000000) == 3000000) return unused;

  char name[16];
  char kept[8] = "";
  read(token[0], kept, sizeof kept - 1);
  struct epoll_event event;
  pthread_getname_np(pthread_self(), name, sizeof name);
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  pthread_kill(pthread_self(), SIGUSR1);
  const int was_ready = epoll_wait(events, &event, 1, 1500);
  write(ends[1], "x", 1);
  const int is_ready = epoll_wait(events, &event, 1, 1500);
  printf("%s, %s, blocked %d, handler %d, ids %d %d, first lives %d, ready %d %d %u, after %.6f s\n", name, kept,
         sigismember(&mask, SIGUSR2), was_on_stack, id == gettid(), first_id == getpid(),
         pthread_kill(first_thread, 0) == 0, was_ready, is_ready, event.data.u32, seconds() - began);
  return unused;
}

static void state(void) {
  first_thread = pthread_self();
  first_id = getpid();
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = note_stack, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
  pipe2(ends, O_NONBLOCK);
  events = epoll_create1(0);
  epoll_ctl(events, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN, {.u32 = 77}});
  pipe2(token, O_NONBLOCK);
  write(token[1], "kept", 4);
  joined(start(show_state_if_wrong, 0));
  puts("done");
}

// One thread, which reads the clock before and after its work.
static void timed(void) {
  const double began = seconds();
  const long sum = work(5000000);
  const double took = seconds() - began;
  if (sum == 5000000) puts("done");
  else printf("%ld in %.6f s, at %ld\n", sum, took, time(NULL));
}

static void oversleep(void) {
  usleep(work(1000) == 1000 ? 1000 : 900000000);
  puts("done");
}

enum { PAGE = 4096, PAGES = 300, KEPT = 12345 };
static int wrong_registers;

static void open_page(int signal, siginfo_t* info, void* context) {
  const greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  wrong_registers += signal != SIGSEGV || registers[REG_R15] != KEPT;
  mprotect((void*)((long)info->si_addr & -PAGE), PAGE, PROT_READ);
}

// A loop of one block, in which turns end and faults are handled. Neither may show in a register or in the time.
static void* scan(void* unused) {
  const char* at = mmap(NULL, PAGES * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  register long kept asm("r15") = KEPT;
  asm volatile("1: inc %0; movzbl -1(%0), %%eax; cmp %2, %0; jne 1b" : "+r"(at), "+r"(kept) : "r"(at + PAGES * PAGE) : "rax");
  wrong_registers += kept != KEPT;
  return unused;
}

static void tight(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO}, NULL);
  const double began = seconds();
  const long sum = work(1000);
  joined(start(scan, 0));
  // The translator looks at a path before the kernel does.
  wrong_registers += open((char*)8, O_RDONLY) != -1 || errno != EFAULT;
  if (sum != 1000) printf("%d wrong in %.0f ms\n", wrong_registers, 1000 * (seconds() - began));
}

static void with_real_timer(void) {
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, NULL, &timer);
  split();
}

// Its path depends on a timer's signals, on the random device, and on the kernel's figures about it.
static void varying(void) {
  signal(SIGALRM, count_signal);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 3000}, {0, 3000}}, NULL);
  long sum = 0;
  while (signals < 3) sum += work(1000);
  pause();
  alarm(50);
  const unsigned left = alarm(0);

  unsigned char bytes[400] = {0};
  read(open("/dev/urandom", O_RDONLY), bytes, 8);
  const long length = read(open("/proc/self/stat", O_RDONLY), bytes + 8, sizeof bytes - 9);
  unsigned long faults, ticks;
  sscanf(strrchr((char*)bytes + 8, ')'), ") %*c %*d %*d %*d %*d %*d %*u %lu %*u %*u %*u %lu", &faults, &ticks);
  const long wanted = 100 * bytes[0] + bytes[1] + faults + ticks;
  printf("%d %u %d %d\n", sum % 1000 == 0, left, length > 0, work(wanted) == wanted);
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*run)(void);
  } modes[] = {{"split", split}, {"deadlock", deadlock}, {"waits", waits},
               {"state", state}, {"timed", timed},       {"timer", with_real_timer},
               {"pipe", deadlock_by_pipe}, {"varying", varying}, {"oversleep", oversleep},
               {"tight", tight}};
  for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
    if (strcmp(argv[1], modes[i].name) == 0) modes[i].run();
  }
  return 0;
}
