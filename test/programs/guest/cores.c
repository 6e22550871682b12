/* A guest's workload. Every copy sets and checks its umask, and only that on core 1 makes a pipe. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv) {
  for (int i = 0; i < 2000; i++) {
    umask(i % 63 + 1);
    if (umask(0) != (mode_t)i % 63 + 1) return 1;
  }
  int ends[2];
  if (sched_getcpu() == 1 && pipe(ends) != 0) return 2;
  puts(argv[argc - 1]);
}
