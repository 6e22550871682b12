/*
 * A QEMU plugin that counts a guest's instructions, watches for the use of a fault, and stops the guest at an exact
 * count. A breakpoint could do the last two, but QEMU takes a processor at a breakpoint for idle, and moves the
 * guest's clock on to its next timer. One thread runs all cores, so nothing here needs a lock.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin.h"
#include "qemu-internals.h"
#include "qemu-plugin-api.h"
#include "unreported.h"

#define NOWHERE UINT32_MAX
/* How many instructions a core executes before the next has its turn. */
enum { TURN = 10000 };
/* After how many futile instructions in a row upset has a look, and how often from then on. */
enum { FIRST_FUTILE_HOLD = 10000, FUTILE_HOLDS = 100000 };
enum { LONGEST_WAITING_LOOP = 64 };

int qemu_plugin_version;

/* QEMU reads it once it has loaded the plugin. */
__attribute__((constructor)) static void choose_version(void) {
  qemu_plugin_version = qemu_plugin_scoreboard_new ? 2 : 1;
}

struct probe *probe;
uint8_t *ram;
uint64_t ram_size;
bool reports_all_accesses;

static int main_thread_call;
static unsigned cpus;
static enum isa isa;
static struct scoreboard *scoreboard;

/* It fits a callback's one argument. */
union block {
  struct {
    uint32_t address;
    uint16_t length;
    bool is_kernel;
  };
  uint64_t packed;
};

static uint64_t block_time;
/* For each byte of RAM, the last epoch in which it was touched. */
static uint8_t *touched;
/* An instruction that has begun, and whose access QEMU will not report. */
static struct {
  uint32_t word, pc;
} unreported;

static uint64_t time_of(unsigned cpu) {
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
static unsigned running_core(void) {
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
__attribute__((cold, noinline)) static void hold(void) {
  if (probe->restores_in_place) return hold_in_place();
  if (is_pausing()) return;
  if (write(FD_HOLD, "", 1) != 1) abort();
  while (!is_pausing()) usleep(20);
}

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

static void log_event(enum how how, uint64_t address, uint64_t size, uint64_t time, uint64_t pc) {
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
  hold();
}

static void note_access(unsigned cpu, bool is_store, uint64_t address, uint64_t size, uint64_t pc) {
  enum how how = is_store ? WRITTEN : READ;
  if (address >= ram_size || address + size > ram_size) return;
  if (probe->epoch) trace_access(cpu, how, address, size, pc);
  for (struct watch *watch = probe->watches; watch < probe->watches + probe->watch_count; watch++) {
    if (watch->watching != BYTES) continue;
    if (address >= watch->address + watch->length || watch->address >= address + size) continue;
    if (watch->is_armed) {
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

static void on_access(unsigned, uint32_t access, uint64_t address, void *pc) {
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

/*
 * QEMU 7.2 goes on reporting a core's accesses to the callbacks of its last instruction, even once it has freed them
 * along with all translations. It then crashes at the core's next interrupt.
 */
void forget_last_accesses(void) {
  if (!qemu_plugin_disable_mem_helpers || !qemu_get_cpu) return;
  for (unsigned cpu = 0; cpu < cpus; cpu++) qemu_plugin_disable_mem_helpers(qemu_get_cpu(cpu));
}

static void on_flush(uint64_t) { forget_last_accesses(); }

/* Translated code keeps QEMU's record of the processor in rbp, which a callback saves at its frame's address. */
#define PROCESSOR_STATE() (*(void **)__builtin_frame_address(0))

static uint64_t in_ram(uint64_t address) {
  if (isa != ARM64) return address - probe->kernel_base;
  return cpu_get_phys_page_debug(qemu_get_cpu(probe->cpu), address & -PAGE) + address % PAGE - probe->ram_base;
}

static void finish_unreported(const void *state) {
  struct unreported access = unreported_access(isa, unreported.word, state);
  unreported.word = 0;
  if (!may_matter(access.address % PAGE, access.size)) return;
  note_access(probe->cpu, access.is_store, in_ram(access.address), access.size, unreported.pc);
}

static void before_unreported(unsigned, void *word_and_pc) {
  if (unreported.word) finish_unreported(PROCESSOR_STATE());
  unreported.word = (uint64_t)word_and_pc >> 32;
  unreported.pc = (uint64_t)word_and_pc;
}

static void after_unreported(unsigned, void *) {
  if (unreported.word) finish_unreported(PROCESSOR_STATE());
}

static void guard(struct watch *watch) {
  for (uint64_t i = 0; i < watch->length; i++) {
    if (ram[watch->address + i] != watch->expected[i]) inject_again(watch, watch->address + i, watch->address + i + 1);
  }
}

/* QEMU would let a core run until the next timer, and then give the one after it no time at all. */
static void take_turns(unsigned, void *length) {
  probe->turn_used += (uint64_t)length;
  if (probe->turn_used < TURN) return;
  probe->turn_used = 0;
  cpu_exit(running_cpu());
}

static void change_core(unsigned cpu) {
  unreported.word = 0;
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
  if (unreported.word) finish_unreported(PROCESSOR_STATE());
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
  if (probe->is_active && !core->first_exception && !is_routine(from.address)) core->first_exception = block_time;
}

static void on_print(unsigned, void *) {
  struct core *core = &probe->cores[probe->cpu];
  if (!core->first_print) core->first_print = block_time;
}

static void on_cached_instruction(unsigned, void *data) {
  struct watch *watch = data;
  if (watch->is_in_ram && watch->executions++ == 0 && watch->is_armed) {
    activate(watch, EXECUTED, probe->cpu, watch->address, 0);
  }
}

static void on_watched_instruction(unsigned, void *data) {
  struct watch *watch = data;
  if (watch->is_armed) activate(watch, EXECUTED, probe->cpu, watch->address, 0);
}

static void on_traced_instruction(unsigned, void *data) {
  uint64_t address = (uint64_t)data;
  uint64_t *executions = &probe->executions[(probe->code_slots[address / PAGE] - 1) * PAGE + address % PAGE];
  if ((*executions)++ == 0) log_event(EXECUTED, address, 0, time_of(probe->cpu), address);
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

static void on_translation(uint64_t, struct translation *translation) {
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
