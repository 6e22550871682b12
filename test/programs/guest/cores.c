/* A guest's workload. Every copy sets and checks its umask. In the first pass only that on core 1 makes a pipe. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv) {
  for (int i = 0; i < 2000; i++) {
    umask(i % 63 + 1);
    if (umask(0) != (mode_t)i % 63 + 1) return 1;
  }
  int ends[2];
  int is_second_pass = strstr(get_current_dir_name(), "/2-") != NULL;
  if ((is_second_pass || sched_getcpu() == 1) && pipe(ends) != 0) return 2;
  puts(argv[argc - 1]);
}
