/*
 * A fault in one core's instruction cache. QEMU has no caches, and its cores share their translations. But they take
 * turns, so the RAM holds the damaged instruction during that core's turns, and the right one during the others'.
 */
#include <string.h>

#include "plugin.h"
#include "qemu-internals.h"

/* A kernel that has rewritten the instruction has also flushed it from the caches, which ends the fault. */
static void exchange(struct watch *watch, const uint8_t *from, const uint8_t *to) {
  uint8_t *code = ram + watch->address;
  watch->is_cached = memcmp(code, from, watch->length) == 0;
  watch->is_in_ram = watch->is_cached && !watch->is_in_ram;
  if (!watch->is_cached) return;
  memcpy(code, to, watch->length);
  uint64_t start = qemu_ram_addr_from_host(code);
  tb_invalidate_phys_range(start, start + watch->length);
}

bool show_cache_of(unsigned cpu) {
  struct watch *end = probe->watches + probe->watch_count;
  bool has_changed = false;
  /* In two passes, as two cores can have faults in the same instruction. */
  for (struct watch *watch = probe->watches; watch < end; watch++) {
    if (!watch->is_in_ram || watch->own_cpu == cpu) continue;
    exchange(watch, watch->expected, watch->original);
    has_changed = true;
  }
  for (struct watch *watch = probe->watches; watch < end; watch++) {
    if (!watch->is_cached || watch->is_in_ram || watch->own_cpu != cpu) continue;
    exchange(watch, watch->original, watch->expected);
    has_changed = true;
  }
  return has_changed;
}
