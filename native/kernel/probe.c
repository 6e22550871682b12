/*
 * A QEMU plugin that counts a guest's instructions, watches for the use of a fault, and stops the guest at an exact
 * count. A breakpoint could do the last two, but QEMU takes a processor at a breakpoint for idle, and moves the
 * guest's clock on to its next timer. One thread runs all cores, so nothing here needs a lock.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin.h"
#include "qemu-internals.h"

#define NOWHERE UINT32_MAX
/* How many instructions a core executes before the next has its turn. */
enum { TURN = 10000 };
/* After how many futile instructions in a row upset has a look, and how often from then on. */
enum { FIRST_FUTILE_HOLD = 10000, FUTILE_HOLDS = 100000 };
enum { LONGEST_WAITING_LOOP = 64 };

struct probe *probe;
uint8_t *ram;
uint64_t ram_size;
bool reports_all_accesses;

int main_thread_call;
unsigned cpus;
enum isa isa;
struct scoreboard *scoreboard;

/* It fits a callback's one argument. */
union block {
  struct {
    uint32_t address;
    uint16_t length;
    bool is_kernel;
  };
  uint64_t packed;
};

uint64_t block_time;

uint64_t time_of(unsigned cpu) {
  struct clocks clocks = cpu == probe->cpu ? probe->now : probe->cores[cpu].executed;
  return clocks.user + clocks.kernel;
}

/* Only where there are several cores. */
static struct cpu *running_cpu(void) {
  static struct cpu **current;
  if (!current) current = dlsym(RTLD_DEFAULT, "current_cpu");
  return *current;
}

/* QEMU 10 tells a callback the number of the core that translated the code, so no callback here goes by that. */
unsigned running_core(void) {
  static struct cpu *last;
  static unsigned number;
  if (cpus == 1 || running_cpu() == last) return number;
  last = running_cpu();
  for (number = 0; qemu_get_cpu(number) != last; number++) continue;
  return number;
}

/* QEMU's main thread waits on a condition variable only once it has told the processors to stop. */
bool is_pausing(void) {
  char line[128] = "";
  unsigned call, operation;
  return pread(main_thread_call, line, sizeof line - 1, 0) > 0 && sscanf(line, "%u %*x %x", &call, &operation) == 2 &&
         call == SYS_futex && (operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

/* Has upset interrupt the guest, which then stops at the end of this very block. */
__attribute__((cold, noinline)) void hold(void) {
  if (probe->restores_in_place) return hold_in_place();
  if (is_pausing()) return;
  if (write(FD_HOLD, "", 1) != 1) abort();
  while (!is_pausing()) usleep(20);
}

/*
 * QEMU 7.2 goes on reporting a core's accesses to the callbacks of its last instruction, even once it has freed them
 * along with all translations. It then crashes at the core's next interrupt.
 */
void forget_last_accesses(void) {
  if (!qemu_plugin_disable_mem_helpers || !qemu_get_cpu) return;
  for (unsigned cpu = 0; cpu < cpus; cpu++) qemu_plugin_disable_mem_helpers(qemu_get_cpu(cpu));
}

/* QEMU would let a core run until the next timer, and then give the one after it no time at all. */
static void take_turns(unsigned, void *length) {
  probe->turn_used += (uint64_t)length;
  if (probe->turn_used < TURN) return;
  probe->turn_used = 0;
  cpu_exit(running_cpu());
}

static void change_core(unsigned cpu) {
  forget_unreported();
  probe->cores[probe->cpu].executed = probe->now;
  probe->now = probe->cores[cpu].executed;
  probe->cpu = cpu;
}

static inline void enter_block(struct core *core, union block block) {
  struct clocks now = probe->now;
  core->previous_block = core->block;
  core->block = block.packed;
  block_time = now.user + now.kernel;
  if (block_time + block.length >= core->hold_at) hold();
  else if (now.kernel + block.length >= core->hold_at_kernel && block.is_kernel) hold();
}

__attribute__((noinline)) static void on_block(unsigned, void *packed) {
  if (cpus > 1 && running_core() != probe->cpu) change_core(running_core());
  /* That happens only in the first block of a turn, where the core's state is whole. */
  if (cpus > 1 && show_cache_of(probe->cpu)) cpu_loop_exit_noexc(running_cpu());
  finish_unreported(PROCESSOR_STATE());
  for (struct watch *watch = probe->watches; watch < probe->watches + probe->watch_count; watch++) {
    if (watch->is_armed && watch->is_guarded) guard(watch);
  }
  enter_block(&probe->cores[probe->cpu], (union block){.packed = (uint64_t)packed});
}

/* A run calls it a million times, so it leaves out what a single x86 core with one fault has no need of. */
static void on_plain_block(unsigned cpu, void *packed) {
  if (probe->watch_count > 1 || (probe->watches->is_guarded & probe->watches->is_armed)) on_block(cpu, packed);
  else enter_block(probe->cores, (union block){.packed = (uint64_t)packed});
}

/* The switch is the last instruction of its block. */
static void on_switch(unsigned, void *) {
  if (block_time < probe->hold_at_switch) return;
  probe->held_at_switch = time_of(probe->cpu) + 1;
  hold();
}

/* Each of these is the last instruction of its block. */
static void on_futile_instruction(unsigned, void *is_pause) {
  uint64_t time = time_of(0);
  if (time - probe->futile_end > (is_pause ? LONGEST_WAITING_LOOP : 0)) probe->futile_start = probe->futile_end = time;
  uint64_t before = probe->futile_end - probe->futile_start, now = time + 1 - probe->futile_start;
  probe->futile_end = time + 1;
  probe->futile_sum += now - before;
  probe->is_waiting = is_pause != NULL;
  if ((before >= FIRST_FUTILE_HOLD || now < FIRST_FUTILE_HOLD) && before / FUTILE_HOLDS == now / FUTILE_HOLDS) return;
  probe->held_as_futile = time + 1;
  hold();
}

static void on_double_fault(unsigned, void *) {
  if (++probe->double_faults == probe->most_double_faults) hold();
}

static void count(unsigned, void *clock) { ++*(uint64_t *)clock; }

static bool is_routine(uint64_t address) {
  for (uint64_t i = 0; i < probe->routine_count; i++) {
    if (address >= probe->routine[i].start && address < probe->routine[i].end) return true;
  }
  return false;
}

static void on_exception(unsigned, void *) {
  struct core *core = &probe->cores[probe->cpu];
  union block from = {.packed = core->previous_block};
  core->last_exception = block_time;
  core->first_print = 0;
  if (!from.is_kernel) return;
  if (probe->epoch) log_event(FAULTED, from.address, 0, block_time, from.address);
  if (!probe->is_active || (core->first_exception && !probe->most_exceptions) || is_routine(from.address)) return;
  if (!core->first_exception) core->first_exception = block_time;
  if (probe->user_time != probe->now.user) probe->exceptions_in_row = 0;
  probe->user_time = probe->now.user;
  if (++probe->exceptions_in_row == probe->most_exceptions) hold();
}

static void on_print(unsigned, void *) {
  struct core *core = &probe->cores[probe->cpu];
  if (!core->first_print) core->first_print = block_time;
}

void find_ram(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512];
  while (fgets(line, sizeof line, maps) && !strstr(line, "/memfd:upset-ram")) continue;
  fclose(maps);
  ram = (uint8_t *)strtoull(line, NULL, 16);
}

static uint64_t physical(const struct instruction *instruction) {
  uint64_t offset = (uint8_t *)qemu_plugin_insn_haddr(instruction) - ram;
  return offset < ram_size ? offset : NOWHERE;
}

static bool is_text(uint64_t address) { return address >= probe->text_start && address < probe->text_end; }

static void call_before(struct instruction *instruction, execution_callback *callback, uint64_t data) {
  qemu_plugin_register_vcpu_insn_exec_cb(instruction, callback, NO_REGISTERS, (void *)data);
}

static void count_before(struct instruction *instruction, uint64_t *clock) {
  if (qemu_plugin_version == 1) {
    qemu_plugin_register_vcpu_insn_exec_inline(instruction, ADD_U64, clock, 1);
  } else if (scoreboard) {
    /* QEMU adds the offset to the entry's address unchecked, so the counts can be where upset sees them. */
    size_t offset = (uintptr_t)clock - (uintptr_t)qemu_plugin_scoreboard_find(scoreboard, 0);
    qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(instruction, ADD_U64, (struct score){scoreboard, offset}, 1);
  } else {
    call_before(instruction, count, (uint64_t)clock);
  }
}

static void instrument_x86(struct instruction *instruction, uint64_t address, bool is_kernel) {
  enum { REX_B = 0x41, WITH_CR3 = 0xd8 };
  if (!qemu_plugin_insn_haddr(instruction)) call_before(instruction, on_futile_instruction, false);
  if (!is_kernel || address + 4 > ram_size) return;
  if (address == probe->double_fault_entry) call_before(instruction, on_double_fault, 0);
  const uint8_t *code = ram + address + (ram[address] == REX_B);
  if (code[0] == 0xf3 && code[1] == 0x90) call_before(instruction, on_futile_instruction, true);
  if (code[0] == 0x0f && code[1] == 0x22 && (code[2] & ~7) == WITH_CR3) call_before(instruction, on_switch, 0);
}

static uint32_t word_at(uint64_t address) {
  uint32_t word = *(const uint32_t *)(ram + address);
  return isa == POWERPC ? __builtin_bswap32(word) : word;
}

/* True if the instruction's access must be worked out after it. */
static bool instrument(struct instruction *instruction, bool is_kernel) {
  uint64_t address = physical(instruction);
  bool sees_accesses = probe->epoch || reports_all_accesses;
  if (probe->epoch && address != NOWHERE && probe->code_slots[address / PAGE]) {
    call_before(instruction, on_traced_instruction, address);
  }
  if (cpus == 1 && isa == X86) instrument_x86(instruction, address, is_kernel);
  uint32_t word = isa != X86 && is_text(address) ? word_at(address) : 0;
  bool is_waiting = word && (word == probe->waiting_words[0] || word == probe->waiting_words[1]);
  if (cpus == 1 && is_waiting) call_before(instruction, on_futile_instruction, true);
  if (probe->switch_mask && (word & probe->switch_mask) == probe->switch_bits) call_before(instruction, on_switch, 0);
  for (struct watch *watch = probe->watches; watch < probe->watches + probe->watch_count; watch++) {
    if (watch->watching == BYTES) sees_accesses |= !watch->how && (!watch->only_at || watch->only_at == address);
    if (watch->watching == BYTES || watch->address != address) continue;
    call_before(instruction, watch->watching == CACHED ? on_cached_instruction : on_watched_instruction, (uint64_t)watch);
  }
  count_before(instruction, is_kernel ? &probe->now.kernel : &probe->now.user);
  if (!sees_accesses) return false;
  qemu_plugin_register_vcpu_mem_cb(instruction, on_access, NO_REGISTERS, LOADS_AND_STORES, (void *)address);

  if (!is_unreported(isa, word)) return false;
  call_before(instruction, before_unreported, (uint64_t)word << 32 | address);
  return true;
}

void on_translation(uint64_t, struct translation *translation) {
  size_t length = qemu_plugin_tb_n_insns(translation);
  if (cpus > 1) qemu_plugin_register_vcpu_tb_exec_cb(translation, take_turns, NO_REGISTERS, (void *)length);
  if (!probe->kernel_base) return; /* The guest is booting. */
  if (!ram) find_ram();
  struct instruction *first = qemu_plugin_tb_get_insn(translation, 0);
  union block block = {.address = physical(first), .length = length};
  /* Some handlers run with address translation off. */
  block.is_kernel = qemu_plugin_insn_vaddr(first) >= probe->kernel_base || is_text(block.address);
  execution_callback *callback = cpus == 1 && isa == X86 ? on_plain_block : on_block;
  qemu_plugin_register_vcpu_tb_exec_cb(translation, callback, NO_REGISTERS, (void *)block.packed);

  for (uint64_t i = 0; i < probe->mark_count; i++) {
    if (probe->marks[i] == block.address) call_before(first, on_exception, 0);
  }
  if (block.address == probe->print_entry) call_before(first, on_print, 0);
  bool follows_unreported = false;
  for (size_t i = 0; i < block.length; i++) {
    struct instruction *instruction = qemu_plugin_tb_get_insn(translation, i);
    if (follows_unreported) call_before(instruction, after_unreported, 0);
    follows_unreported = instrument(instruction, block.is_kernel);
  }
}
