/*
 * The memory that the probe shares with upset; src/experiments/kernel/qemu/probe.ts has the same layout.
 * upset writes to it only while the guest is stopped. Addresses are offsets in the RAM, and times are in instructions.
 */
#pragma once
#include <stdint.h>

/* The descriptors that upset passes. The last two come with `restores_in_place`. */
enum { FD_HOLD = 5, FD_PROBE = 6, FD_RAM = 7, FD_REGISTERS = 9, FD_ORDERS = 10, FD_SAVED_RAM = 11 };

enum {
  MOST_CPUS = 8,
  MOST_MARKS = 64,
  MOST_ROUTINE = 512,
  MOST_EVENTS = 1 << 21,
  MOST_PAGES = 1 << 19,
  MOST_CODE = 1 << 26,
  MOST_WATCHED = 16,
  PAGE = 4096,
};

enum how { NOT_YET, EXECUTED, READ, WRITTEN, FAULTED };
enum watching { NOTHING, INSTRUCTION, BYTES, CACHED };

struct clocks {
  uint64_t user, kernel;
};

struct core {
  /* Stale for the core that is running: see `now`. */
  struct clocks executed;
  /* The guest is held at the end of the block in which either is reached. */
  uint64_t hold_at, hold_at_kernel;
  /* The first that is not routine since a fault was activated, and the last of any kind. 0 is none. */
  uint64_t first_exception, last_exception;
  /* When it first began to print after the last. */
  uint64_t first_print;
  /* The block that it is in, and the one before. */
  uint64_t block, previous_block;
};

struct watch {
  uint64_t watching, address, length;
  /* Unless 0, the one instruction whose accesses are looked at. */
  uint64_t only_at;
  uint64_t is_armed, holds;
  /* The processor pushes on stacks with no instruction, so those are checked for changes after each block. */
  uint64_t is_guarded;
  /* A fault makes a byte into (byte & keep) ^ flip. `expected` is what it has made of it. */
  uint8_t keep[MOST_WATCHED], flip[MOST_WATCHED], expected[MOST_WATCHED];
  /* For the two kinds of fault that belong to one core: that core, and the bytes without the fault. */
  uint64_t own_cpu;
  uint8_t original[MOST_WATCHED];
  /* The first is made just after its core's next access, by the instruction at `trigger_pc`. */
  uint64_t awaits_access, trigger_how, trigger_pc, trigger_time;
  /* The second is in its core's instruction cache: see icache.c. */
  uint64_t is_cached, is_in_ram, executions;
  uint64_t how, cpu, pc, times[MOST_CPUS];
};

struct event {
  uint64_t how, address, size, time, block_time, pc;
};

struct probe {
  /* QEMU can add only to a fixed address, so the running core's clocks are kept here. */
  struct clocks now;
  uint64_t cpu, turn_used;
  uint64_t kernel_base, text_start, text_end;
  /* Where the RAM lies in the guest's physical memory, and where its kernel begins to print. */
  uint64_t ram_base, print_entry;
  /* Unless 0, how an instruction of four bytes is known that switches address spaces. */
  uint64_t switch_mask, switch_bits;
  /* Unless 0, the instructions of four bytes by which a loop waits. */
  uint64_t waiting_words[2];
  uint64_t is_active;
  /* From this time on, the guest is held when it switches to another address space. */
  uint64_t hold_at_switch;
  /* When it last was. */
  uint64_t held_at_switch;
  /* On a single core, code is futile if it lies in no memory, or is a loop that waits. This is its last stretch. */
  uint64_t futile_start, futile_end, is_waiting;
  /* The length of all stretches together, and when the guest was last held for one. */
  uint64_t futile_sum, held_as_futile;
  /* The entry of the handler of double faults, how often that has run, and at which count the guest is held. */
  uint64_t double_fault_entry, double_faults, most_double_faults;
  /* The unusual exceptions since the user's clock stood at `user_time`, and at how many the guest is held. */
  uint64_t exceptions_in_row, user_time, most_exceptions;
  /* Unless 0, the first touch of each byte since `epoch` last changed is an event. */
  uint64_t epoch;
  uint64_t watch_count, mark_count, routine_count, event_count;
  struct core cores[MOST_CPUS];
  struct watch watches[MOST_CPUS];
  /* The entries of exception handlers. */
  uint64_t marks[MOST_MARKS];
  /* Code that faults in every run, such as a copy to user space. */
  struct {
    uint64_t start, end;
  } routine[MOST_ROUTINE];
  /* Set before QEMU starts. The first turns on registers.c and tlb.c, and the second restore.c. */
  uint64_t uses_internals, restores_in_place;
  uint8_t is_traced[MOST_PAGES];
  /* For each page of the kernel's code, which page of `executions` is its own, counted from 1. */
  uint16_t code_slots[MOST_PAGES];
  struct event events[MOST_EVENTS];
  uint64_t executions[MOST_CODE];
};
