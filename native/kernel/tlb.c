/*
 * Keeps QEMU's TLBs at the size that they start with. QEMU would size them by their use in the last tenth of a second,
 * so a fault that leaves a stale entry in one would act as the runs before it and the host's load decide.
 */
#include <time.h>

#include "plugin.h"
#include "qemu-internals.h"

/* A part of a CPUTLBDesc, of which a core has one for each mode of its MMU. */
struct sizing {
  uint64_t large_page_mask;
  int64_t window_start;
  uint64_t most_used, used;
};

/* Before any core is made. */
static int64_t installed_at;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec / 1000 * 1000;
}

/* They lie before the core's registers. One that is unused is known by the time at which it was made. */
static void pin_those_of(struct cpu *cpu) {
  uint8_t *end = registers_of(cpu);
  int64_t latest = now();
  for (uint8_t *at = (uint8_t *)cpu; at + sizeof(struct sizing) <= end; at += sizeof(uint64_t)) {
    struct sizing *sizing = (struct sizing *)at;
    if (sizing->large_page_mask != UINT64_MAX || sizing->most_used != 0 || sizing->used != 0) continue;
    if (sizing->window_start < installed_at || sizing->window_start > latest) continue;
    /* A TLB shrinks only when its window ends. It grows by 100 times `most_used`, which here wraps around to 0. */
    sizing->window_start = INT64_MAX / 2;
    sizing->most_used = UINT64_C(1) << 62;
  }
}

static void on_first_run(void *, bool is_running, int) {
  static bool is_done;
  if (is_done || !is_running) return;
  is_done = true;
  for (int cpu = 0; qemu_get_cpu(cpu); cpu++) pin_those_of(qemu_get_cpu(cpu));
}

void install_tlb_pinning(void) {
  installed_at = now();
  qemu_add_vm_change_state_handler_prio(on_first_run, NULL, 0);
}
