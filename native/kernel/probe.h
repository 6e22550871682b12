/*
 * The memory that the probe shares with upset; src/experiments/kernel/qemu/probe.ts has the same layout.
 * upset writes to it only while the guest is stopped. Addresses are physical, and times are in instructions.
 */
#pragma once
#include <stdint.h>

/* The descriptors that upset passes. The last two come with `restores_in_place`. */
enum { FD_HOLD = 5, FD_PROBE = 6, FD_RAM = 7, FD_ORDERS = 9, FD_SAVED_RAM = 10 };

enum {
  MOST_CPUS = 8,
  MOST_MARKS = 64,
  MOST_ROUTINE = 512,
  MOST_EVENTS = 1 << 21,
  MOST_PAGES = 1 << 19,
  MOST_CODE = 1 << 26,
  PAGE = 4096,
};

enum how { NOT_YET, EXECUTED, READ, WRITTEN, FAULTED };
enum watching { NOTHING, INSTRUCTION, BYTES };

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
  uint8_t keep[8], flip[8], expected[8];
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
  uint64_t is_active;
  /* From this time on, the guest is held when it switches to another address space. */
  uint64_t hold_at_switch;
  /* When it last was. */
  uint64_t held_at_switch;
  /* On a single x86 core, code is futile if it lies in no memory, or waits with `pause`. This is its last stretch. */
  uint64_t futile_start, futile_end, is_waiting;
  /* The length of all stretches together, and when the guest was last held for one. */
  uint64_t futile_sum, held_as_futile;
  /* The entry of the handler of double faults, how often that has run, and at which count the guest is held. */
  uint64_t double_fault_entry, double_faults, most_double_faults;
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
  /* Set before QEMU starts. It turns on restore.c. */
  uint64_t restores_in_place;
  uint8_t is_traced[MOST_PAGES];
  /* For each page of the kernel's code, which page of `executions` is its own, counted from 1. */
  uint16_t code_slots[MOST_PAGES];
  struct event events[MOST_EVENTS];
  uint64_t executions[MOST_CODE];
};
