// Each route takes the value of `source` to the output in a way of its own, with a bystander between its steps.
// The arguments name the routes to take.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noipa)) static
#define COUNT 64

typedef int lanes __attribute__((vector_size(16)));

static volatile long seed = 0x1234, idle;
static volatile size_t whole = COUNT * sizeof(long);
static long cells[COUNT], copies[COUNT], unused;
static lanes rows[COUNT];

// Faults go into its one `imul`. Each route calls it once.
STEP long source(long x) { return x * x; }
STEP long scale(long x) { return 3 * x + 1; }
STEP long mix(long x) { return x ^ 0x5555; }
STEP void keep(long x) { cells[5] = x; }
STEP long fetch(const long *from) { return from[5]; }
STEP void dead_end(long x) { unused = x + 1; }
STEP long low_byte(long x) { return x & 0xff; }
STEP void wipe(void) { cells[5] = 0; }
STEP long look_up(long x) { return cells[x - seed * seed]; }
STEP void tick(void) { idle++; }

// It saves and restores the registers that its caller keeps wrong values in.
STEP void bystander(void) {
  __asm__ volatile("" ::: "rbx", "rbp", "r12", "r13", "r14", "r15");
  for (int i = 0; i < 50; i++) tick();
}

STEP void emit(long x) {
  const long words[2] = {7, x};
  if (write(STDOUT_FILENO, words, sizeof words) < 0) abort();
}

STEP void spread(long x) {
  for (int i = 0; i < COUNT; i++) rows[i] = (lanes){1, (int)x, (int)(x >> 32), i};
}

STEP void double_rows(void) {
  for (int i = 0; i < COUNT; i++) rows[i] += rows[i] + rows[i];
}

STEP long last_row(void) { return (long)rows[COUNT - 1][2] << 32 | (unsigned)rows[COUNT - 1][1]; }

STEP long decide(long x) {
  long verdict = 1;
  if (x != seed * seed) {
    tick();
    verdict = 2;
  }
  bystander();
  return scale(verdict);
}

STEP void *worker(void *nothing) {
  bystander();
  copies[5] = scale(fetch(cells));
  return nothing;
}

STEP void through_file(void) {
  const int fd = open("scratch", O_RDWR | O_CREAT, 0600);
  if (pwrite(fd, cells, sizeof cells, 100) < 0) abort();
  memset(cells, 0, whole);
  bystander();
  if (pread(fd, copies, sizeof copies, 100) < 0) abort();
}

STEP void through_pipe(void) {
  int ends[2];
  if (pipe(ends) < 0) abort();
  if (fork() == 0) {
    if (read(ends[0], copies, sizeof copies) < 0) abort();
    emit(mix(fetch(copies)));
    _exit(0);
  }
  keep(source(seed));
  if (write(ends[1], cells, sizeof cells) < 0) abort();
  while (wait(NULL) > 0) continue;
}

STEP void through_shared_memory(void) {
  long *shared = mmap(NULL, sizeof cells, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  keep(source(seed));
  if (fork() == 0) {
    shared[5] = scale(fetch(cells));
    _exit(0);
  }
  wait(NULL);
  emit(mix(fetch(shared)));
}

STEP void leak_unless_right(long x) {
  if (x != seed * seed) idle = (long)malloc(100);
}

STEP long *tick_along(long *cell) { return cell + 1; }
STEP void put(long *to, long x) { to[5] = x; }

// After the leak, every pointer differs from that of a fault-free run.
STEP void through_heap(void) {
  keep(source(seed));
  leak_unless_right(cells[5]);
  long *moved = tick_along(malloc(sizeof cells));
  put(moved, scale(cells[5]));
  emit(mix(fetch(moved)));
}

// In these, a second wrong value travels with the one that matters, and leads nowhere.
STEP long other_dead_end(long x) { return x + 1; }

STEP void beside_another(int is_repeated) {
  const long x = source(seed);
  cells[4] = other_dead_end(x);
  keep(scale(x));
  void *to = copies;
  const void *from = cells;
  size_t bytes = whole;
  if (is_repeated) __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
  // Often enough for the shortcut to take over.
  for (int i = 0; i < 40 && !is_repeated; i++) memcpy(to, from, bytes);
}

STEP void send_value(int fd, long x) {
  if (write(fd, &x, sizeof x) < 0) abort();
}

STEP void before_another(const int ends[2], long (*make_other)(long)) {
  const long x = source(seed);
  send_value(ends[1], scale(x));
  send_value(ends[1], make_other(x));
  if (read(ends[0], &copies[5], sizeof(long)) < 0) abort();
}

STEP void fill_buffer(void) {
  long (*volatile makers[])(long) = {scale, other_dead_end};
  const long x = source(seed);
  for (volatile int i = 0; i < 2; i++) put(&copies[i], makers[i](x));
  if (write(STDOUT_FILENO, &copies[5], 2 * sizeof(long)) < 0) abort();
}

// The kernel moves the pages of so large a block, as there is another in its way.
STEP long *grown(long x) {
  long *block = malloc(1 << 20);
  put(block, x);
  return realloc(block, 64 << 20);
}

STEP void through_kernel_copy(void) {
  const int from = open("original", O_RDWR | O_CREAT, 0600), to = open("copy", O_RDWR | O_CREAT, 0600);
  off_t offset = sizeof(long);
  if (write(from, cells, sizeof cells) < 0 || sendfile(to, from, &offset, 100) < 0) abort();
  if (pread(to, &copies[1], 100, 0) < 0) abort();
}

STEP long in_x87(long x) { return x * 1.5L; }

STEP void verify(long x) {
  if (x == scale(seed * seed)) return;
  fputs("damaged\n", stderr);
  exit(3);
}

STEP void count_down(long x) {
  for (; x != seed * seed; x += 1L << 63) tick();
}

// The times of a file are a way that upset does not follow.
STEP long smuggle(long x) {
  const int fd = open("scratch", O_RDWR | O_CREAT, 0600);
  const struct timespec times[2] = {{x & 0xffffffff, 0}, {(unsigned long)x >> 32, 0}};
  struct stat found;
  if (futimens(fd, times) < 0 || fstat(fd, &found) < 0) abort();
  return found.st_mtime << 32 | found.st_atime;
}

static int is(const char *name, const char *route) { return strcmp(name, route) == 0; }

__attribute__((always_inline)) static inline void take(const char *route) {
  pthread_t thread;
  int ends[2];
  if (is("registers", route)) {
    const long x = source(seed);
    bystander();
    dead_end(x);
    emit(mix(scale(x)));
  } else if (is("memcpy", route)) {
    keep(source(seed));
    bystander();
    memcpy(copies, cells, whole);
    keep(scale(fetch(copies)));
    memcpy(copies, cells, whole);
    printf("%ld\n", mix(fetch(copies)));
  } else if (is("vectors", route)) {
    spread(source(seed));
    bystander();
    double_rows();
    emit(last_row());
  } else if (is("branch", route)) {
    emit(mix(decide(source(seed))));
  } else if (is("thread", route)) {
    keep(source(seed));
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    emit(mix(copies[5]));
  } else if (is("file", route)) {
    keep(source(seed));
    through_file();
    emit(mix(fetch(copies)));
  } else if (is("pipe", route)) {
    through_pipe();
  } else if (is("shared", route)) {
    through_shared_memory();
  } else if (is("heap", route)) {
    through_heap();
  } else if (is("neighbour", route) || is("rep", route)) {
    beside_another(is("rep", route));
    emit(fetch(copies));
  } else if (is("queue", route) && pipe(ends) == 0) {
    before_another(ends, other_dead_end);
    emit(fetch(copies));
  } else if (is("socket", route) && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0) {
    before_another(ends, mix);
    emit(fetch(copies));
  } else if (is("buffer", route)) {
    fill_buffer();
  } else if (is("realloc", route)) {
    emit(fetch(grown(source(seed))));
  } else if (is("sendfile", route)) {
    keep(source(seed));
    through_kernel_copy();
    emit(fetch(copies));
  } else if (is("x87", route)) {
    emit(in_x87(source(seed)));
  } else if (is("crash", route)) {
    emit(look_up(source(seed)));
  } else if (is("check", route)) {
    verify(scale(source(seed)));
  } else if (is("masked", route)) {
    const long x = low_byte(mix(source(seed)));
    bystander();
    emit(x);
  } else if (is("wiped", route)) {
    keep(source(seed));
    bystander();
    wipe();
    emit(fetch(cells));
  } else if (is("hang", route)) {
    count_down(source(seed));
  } else if (is("lost", route)) {
    emit(smuggle(scale(source(seed))));
  }
}

int main(int argc, char **argv) {
  for (int at = 1; at < argc; at++) {
    take(argv[at]);
    fflush(stdout);
  }
}
