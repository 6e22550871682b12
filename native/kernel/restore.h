/* What probe.c and restore.c, which make up the plugin, know of each other. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "probe.h"

#pragma GCC visibility push(hidden)

extern struct probe *probe;
extern uint8_t *ram;
extern uint64_t ram_size;
/* Whether all code that is translated has its accesses reported, whether this run needs that or not. */
extern bool reports_all_accesses;

void find_ram(void);
void forget_last_accesses(void);
bool is_pausing(void);

/* The name of one of QEMU's internals that restore.c needs and cannot have, or null. */
const char *missing_internal(void);
bool install_restore(bool may_reports_linger);
void hold_in_place(void);

#pragma GCC visibility pop
