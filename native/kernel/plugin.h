/* What the files of the plugin know of each other. It starts in install.c. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "probe.h"
#include "qemu-plugin-api.h"
#include "unreported.h"

/* Translated code keeps QEMU's record of the processor in rbp, which a callback saves at its frame's address. */
#define PROCESSOR_STATE() (*(void **)__builtin_frame_address(0))

extern int qemu_plugin_version;

#pragma GCC visibility push(hidden)

/* probe.c */
extern struct probe *probe;
extern uint8_t *ram;
extern uint64_t ram_size;
/* Whether all code that is translated has its accesses reported, whether this run needs that or not. */
extern bool reports_all_accesses;
extern int main_thread_call;
extern unsigned cpus;
extern enum isa isa;
extern struct scoreboard *scoreboard;
/* The count at the start of the block that is executing. */
extern uint64_t block_time;
uint64_t time_of(unsigned cpu);
unsigned running_core(void);
void hold(void);
void on_translation(uint64_t id, struct translation *);
void find_ram(void);
void forget_last_accesses(void);
bool is_pausing(void);

/* watches.c */
extern uint8_t *touched;
void log_event(enum how, uint64_t address, uint64_t size, uint64_t time, uint64_t pc);
void guard(struct watch *);
void on_access(unsigned, uint32_t access, uint64_t address, void *pc);
execution_callback on_cached_instruction, on_watched_instruction, on_traced_instruction;
execution_callback before_unreported, after_unreported;
void finish_unreported(const void *state);
void forget_unreported(void);

/* restore.c. The first gives the name of one of QEMU's internals that the plugin cannot have, or null. */
const char *missing_internal(void);
bool install_restore(bool may_reports_linger);
void hold_in_place(void);

/* registers.c. The second gives QEMU's record of a processor, which begins with its general registers. */
struct cpu;
void install_registers(void);
void *registers_of(struct cpu *);

/* tlb.c */
void install_tlb_pinning(void);

/* icache.c. True if the block that this core has begun may be the wrong code. */
bool show_cache_of(unsigned cpu);

#pragma GCC visibility pop
