/* A guest's workload for two cores. Both copies set and check their umask. In the first pass, only core 1 makes a pipe. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each copy runs in /tmp/PASS-CORE. */
static void wait_for_other_copy(void) {
  char other[32];
  snprintf(other, sizeof other, "%s/arrived", get_current_dir_name());
  *(strrchr(other, '/') - 1) ^= 1;
  mkdir("arrived", 0777);
  while (access(other, F_OK) != 0) continue;
}

int main(int argc, char **argv) {
  for (int i = 0; i < 2000; i++) {
    umask(i % 63 + 1);
    /* So that neither is done before the other has made its first call. */
    if (i == 0) wait_for_other_copy();
    if (umask(0) != (mode_t)i % 63 + 1) return 1;
  }
  int ends[2];
  int is_second_pass = strstr(get_current_dir_name(), "/2-") != NULL;
  if ((is_second_pass || sched_getcpu() == 1) && pipe(ends) != 0) return 2;
  puts(argv[argc - 1]);
}
