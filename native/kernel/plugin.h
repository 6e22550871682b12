/* What the files of the plugin know of each other. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "probe.h"

#pragma GCC visibility push(hidden)

/* probe.c */
extern struct probe *probe;
extern uint8_t *ram;
extern uint64_t ram_size;
/* Whether all code that is translated has its accesses reported, whether this run needs that or not. */
extern bool reports_all_accesses;
void find_ram(void);
void forget_last_accesses(void);
bool is_pausing(void);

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
