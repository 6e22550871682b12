/* Sees the guest use a fault's place, or while it is traced, any place for the first time. */
#include <string.h>

#include "plugin.h"
#include "qemu-internals.h"

/* For each byte of RAM, the last epoch in which it was touched. */
uint8_t *touched;
/* An instruction that has begun, and whose access QEMU will not report. */
static struct {
  uint32_t word, pc;
} unreported;

static void inject_again(struct watch *watch, uint64_t start, uint64_t end) {
  for (uint64_t i = 0; i < watch->length; i++) {
    uint64_t address = watch->address + i;
    if (address < start || address >= end) continue;
    watch->expected[i] = ram[address] = (ram[address] & watch->keep[i]) ^ watch->flip[i];
  }
}

/* `begun` is 1 if the clock already counts the activating instruction. */
static void activate(struct watch *watch, enum how how, unsigned cpu, uint64_t pc, unsigned begun) {
  watch->is_armed = false;
  watch->how = how;
  watch->cpu = cpu;
  watch->pc = pc;
  for (unsigned each = 0; each < MOST_CPUS; each++) watch->times[each] = time_of(each);
  watch->times[cpu] -= begun;
  probe->is_active = true;
  if (watch->holds) hold();
}

void log_event(enum how how, uint64_t address, uint64_t size, uint64_t time, uint64_t pc) {
  uint64_t index = probe->event_count++;
  if (index < MOST_EVENTS) probe->events[index] = (struct event){how, address, size, time, block_time, pc};
}

static void trace_access(unsigned cpu, enum how how, uint64_t address, uint64_t size, uint64_t pc) {
  if (!probe->is_traced[address / PAGE]) return;
  bool is_first = false;
  for (uint64_t i = 0; i < size; i++) is_first |= touched[address + i] != probe->epoch;
  memset(touched + address, probe->epoch, size);
  if (is_first) log_event(how, address, size, time_of(cpu) - 1, pc);
}

/* As a handler of a data breakpoint would, which runs after the access. */
static void trigger(struct watch *watch, enum how how, uint64_t pc) {
  memcpy(watch->original, ram + watch->address, watch->length);
  inject_again(watch, watch->address, watch->address + watch->length);
  watch->awaits_access = false;
  watch->is_armed = true;
  watch->trigger_how = how;
  watch->trigger_pc = pc;
  watch->trigger_time = time_of(watch->own_cpu);
  hold();
}

/* An instruction such as `inc` reads and then writes. That is one access, and the fault comes after all of it. */
static void finish_trigger(struct watch *watch, uint64_t start, uint64_t end) {
  for (uint64_t i = 0; i < watch->length; i++) {
    if (watch->address + i >= start && watch->address + i < end) watch->original[i] = ram[watch->address + i];
  }
  inject_again(watch, start, end);
  watch->trigger_how = WRITTEN;
}

static void note_access(unsigned cpu, bool is_store, uint64_t address, uint64_t size, uint64_t pc) {
  enum how how = is_store ? WRITTEN : READ;
  if (address >= ram_size || address + size > ram_size) return;
  if (probe->epoch) trace_access(cpu, how, address, size, pc);
  for (struct watch *watch = probe->watches; watch < probe->watches + probe->watch_count; watch++) {
    if (watch->watching != BYTES) continue;
    if (address >= watch->address + watch->length || watch->address >= address + size) continue;
    bool is_triggering = watch->trigger_how && cpu == watch->own_cpu && time_of(cpu) == watch->trigger_time;
    if (is_triggering && is_store) {
      finish_trigger(watch, address, address + size);
    } else if (watch->is_armed) {
      if (is_store) inject_again(watch, address, address + size);
      activate(watch, how, cpu, pc, 1);
    } else if (watch->awaits_access && watch->own_cpu == cpu) {
      trigger(watch, how, pc);
    }
  }
}

/* Finding a physical address is slow, and the offset in the page rules out nearly every access. */
static bool may_matter(uint64_t offset, uint64_t size) {
  for (const struct watch *watch = probe->watches; watch < probe->watches + probe->watch_count; watch++) {
    if (!watch->is_armed && !watch->awaits_access) continue;
    if ((watch->address + watch->length - 1 - offset) % PAGE < size + watch->length - 1) return true;
  }
  return probe->epoch;
}

void on_access(unsigned, uint32_t access, uint64_t address, void *pc) {
  uint64_t size = 1u << qemu_plugin_mem_size_shift(access);
  if (!may_matter(address % PAGE, size)) return;
  while (size > 0) {
    uint64_t in_page = size < PAGE - address % PAGE ? size : PAGE - address % PAGE;
    const struct target *target = qemu_plugin_get_hwaddr(access, address);
    if (target && !qemu_plugin_hwaddr_is_io(target)) {
      uint64_t offset = qemu_plugin_hwaddr_phys_addr(target) - probe->ram_base;
      note_access(running_core(), qemu_plugin_mem_is_store(access), offset, in_page, (uint64_t)pc);
    }
    address += in_page;
    size -= in_page;
  }
}

static uint64_t in_ram(uint64_t address) {
  if (isa != ARM64) return address - probe->kernel_base;
  return cpu_get_phys_page_debug(qemu_get_cpu(probe->cpu), address & -PAGE) + address % PAGE - probe->ram_base;
}

void finish_unreported(const void *state) {
  if (!unreported.word) return;
  struct unreported access = unreported_access(isa, unreported.word, state);
  unreported.word = 0;
  if (!may_matter(access.address % PAGE, access.size)) return;
  note_access(probe->cpu, access.is_store, in_ram(access.address), access.size, unreported.pc);
}

void before_unreported(unsigned, void *word_and_pc) {
  finish_unreported(PROCESSOR_STATE());
  unreported.word = (uint64_t)word_and_pc >> 32;
  unreported.pc = (uint64_t)word_and_pc;
}

void after_unreported(unsigned, void *) { finish_unreported(PROCESSOR_STATE()); }

void forget_unreported(void) { unreported.word = 0; }

void guard(struct watch *watch) {
  for (uint64_t i = 0; i < watch->length; i++) {
    if (ram[watch->address + i] != watch->expected[i]) inject_again(watch, watch->address + i, watch->address + i + 1);
  }
}

void on_cached_instruction(unsigned, void *data) {
  struct watch *watch = data;
  if (watch->is_in_ram && watch->executions++ == 0 && watch->is_armed) {
    activate(watch, EXECUTED, probe->cpu, watch->address, 0);
  }
}

void on_watched_instruction(unsigned, void *data) {
  struct watch *watch = data;
  if (watch->is_armed) activate(watch, EXECUTED, probe->cpu, watch->address, 0);
}

void on_traced_instruction(unsigned, void *data) {
  uint64_t address = (uint64_t)data;
  uint64_t *executions = &probe->executions[(probe->code_slots[address / PAGE] - 1) * PAGE + address % PAGE];
  if ((*executions)++ == 0) log_event(EXECUTED, address, 0, time_of(probe->cpu), address);
}
