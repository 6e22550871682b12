/* The start of the plugin: what it needs of QEMU and of upset, and which of its parts it turns on. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin.h"
#include "qemu-internals.h"

int qemu_plugin_version;

/* QEMU reads it once it has loaded the plugin. */
__attribute__((constructor)) static void choose_version(void) {
  qemu_plugin_version = qemu_plugin_scoreboard_new ? 2 : 1;
}

static void on_flush(uint64_t) { forget_last_accesses(); }

static int refuse(const char *reason) {
  fprintf(stderr, "upset's probe: %s\n", reason);
  return 1;
}

static enum isa isa_of(const char *target) {
  if (strcmp(target, "aarch64") == 0) return ARM64;
  if (strcmp(target, "ppc64") == 0) return POWERPC64;
  return strcmp(target, "ppc") == 0 ? POWERPC : X86;
}

static uint64_t size_of(int fd) {
  struct stat status;
  return fstat(fd, &status) == 0 ? status.st_size : 0;
}

/* With any argument, it only says whether QEMU has the internals that the plugin can use, and ends QEMU. */
int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argument_count, char **) {
  if (argument_count > 0) {
    fputs(missing_internal() ?: "", stdout);
    fflush(stdout);
    _exit(0);
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  /* If upset died before that, the other end of this is closed. */
  if (write(FD_HOLD, "", 1) != 1) return refuse("upset is gone");
  if (size_of(FD_PROBE) != sizeof *probe) return refuse("the shared memory has another layout");
  probe = mmap(NULL, sizeof *probe, PROT_READ | PROT_WRITE, MAP_SHARED, FD_PROBE, 0);
  ram_size = size_of(FD_RAM);
  touched = calloc(ram_size, 1);
  if (probe == MAP_FAILED || !touched) return refuse("out of memory");
  main_thread_call = open("/proc/self/syscall", O_RDONLY | O_CLOEXEC);
  if (main_thread_call < 0) return refuse("this host has no /proc/self/syscall");

  cpus = info->cpus;
  if (cpus > 1 && !(qemu_get_cpu && cpu_exit && dlsym(RTLD_DEFAULT, "current_cpu"))) {
    return refuse("several cores need a QEMU built with modules, as Debian's is");
  }
  if (probe->restores_in_place) {
    /* QEMU 10 cuts a long block short if it has many callbacks. A run that repeats exactly would notice that. */
    bool may_reports_linger = qemu_plugin_version == 1 || cpus > 1;
    if (missing_internal() || !install_restore(may_reports_linger)) {
      return refuse("it cannot restore in place. Pass --no-shortcuts.");
    }
    /* QEMU 10.0 spoils a constant of the translation when it works out the entry of any core but the first. */
    if (qemu_plugin_version > 1 && cpus == 1) scoreboard = qemu_plugin_scoreboard_new(sizeof probe->now);
  }
  if (probe->uses_internals) {
    install_registers();
    install_tlb_pinning();
  }
  isa = isa_of(info->target);
  if (isa == ARM64 && !(qemu_get_cpu && cpu_get_phys_page_debug)) {
    return refuse("arm64 needs a QEMU built with modules, as Debian's is");
  }
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_flush_cb(id, on_flush);
  return 0;
}
