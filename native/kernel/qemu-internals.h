/*
 * What upset uses of QEMU beyond its plugin interface. A QEMU that is built with modules exports these, and each is
 * null where it does not. All but the first four were checked against the source of 7.2 and 10.0.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INTERNAL __attribute__((weak))

struct cpu;
struct ram_block;
struct region;
struct dirty_bitmap;
struct channel;
struct stream;

/* These four are the same from 7 to 10. */
INTERNAL struct cpu *qemu_get_cpu(int index);
INTERNAL void cpu_exit(struct cpu *);
INTERNAL uint64_t cpu_get_phys_page_debug(struct cpu *, uint64_t page);
INTERNAL void qemu_plugin_disable_mem_helpers(struct cpu *);

/* A VMStateField. */
struct state_field {
  const char *name, *hint;
  size_t offset, size, start;
  int count;
  size_t count_offset, size_offset;
  const void *codec;
  int flags;
  const struct state_description *inner;
  int versions[2];
  const void *exists;
};

/* A VMStateDescription. */
struct state_description {
  const char *name;
  int flags, version, oldest_version, priority;
  int (*pre_load)(void *);
  int (*post_load)(void *, int version);
  int (*pre_save)(void *);
  int (*post_save)(void *);
  const void *is_needed, *is_unplugging;
  const struct state_field *fields;
  const struct state_description *const *subsections;
};

enum { RUN_STATE_DEBUG = 0, RUN_STATE_PAUSED = 4, SHUTDOWN_CAUSE_SNAPSHOT_LOAD = 10, DIRTY_MEMORY_VGA = 0 };
enum { QEMU_CLOCK_VIRTUAL = 1, QEMU_TIMER_ATTR_ALL = -1 };

INTERNAL extern bool tcg_allowed;
INTERNAL extern struct state_description vmstate_cpu_common;
INTERNAL void tb_flush(struct cpu *);
INTERNAL void tlb_flush(struct cpu *);
/* 7.2 leaves `end` out, and 10.0 takes it in. */
INTERNAL void tb_invalidate_phys_range(uint64_t start, uint64_t end);

INTERNAL int vm_stop(int state);
INTERNAL void qemu_set_fd_handler(int fd, void (*on_readable)(void *), void (*on_writable)(void *), void *);
INTERNAL void *qemu_add_vm_change_state_handler_prio(void (*)(void *, bool is_running, int state), void *, int rank);

INTERNAL void qemu_clock_enable(int clock, bool is_enabled);
INTERNAL int64_t qemu_clock_deadline_ns_all(int clock, int attributes);

INTERNAL int qemu_ram_foreach_block(int (*)(struct ram_block *, void *), void *);
INTERNAL void *qemu_ram_get_host_addr(struct ram_block *);
INTERNAL uint64_t qemu_ram_get_offset(struct ram_block *);
INTERNAL uint64_t qemu_ram_get_used_length(struct ram_block *);
INTERNAL struct region *memory_region_from_host(void *host, uint64_t *offset);
INTERNAL void memory_region_set_log(struct region *, bool logs, unsigned client);
INTERNAL void memory_region_transaction_begin(void);
INTERNAL void memory_region_transaction_commit(void);
INTERNAL struct dirty_bitmap *cpu_physical_memory_snapshot_and_clear_dirty(struct region *, uint64_t offset,
                                                                           uint64_t length, unsigned client);
INTERNAL bool cpu_physical_memory_snapshot_get_dirty(struct dirty_bitmap *, uint64_t start, uint64_t length);

INTERNAL struct channel *qio_channel_file_new_fd(int fd);
INTERNAL struct stream *qemu_file_new_input(struct channel *);
INTERNAL struct stream *qemu_file_new_output(struct channel *);
INTERNAL int qemu_fclose(struct stream *);
INTERNAL void object_unref(void *);
INTERNAL int qemu_save_device_state(struct stream *);
INTERNAL int qemu_load_device_state(struct stream *);
INTERNAL void qemu_system_reset(int cause);

INTERNAL uint64_t qemu_ram_addr_from_host(void *);
INTERNAL _Noreturn void cpu_loop_exit_noexc(struct cpu *);

/* A QEMU has only those of its own architecture. The clocks have 32 bits on the G4. */
INTERNAL extern const struct state_description vmstate_x86_cpu, vmstate_ppc_cpu, vmstate_arm_cpu;
INTERNAL uint64_t cpu_ppc_load_decr(void *), cpu_ppc_load_tbl(void *), cpu_ppc_load_tbu(void *);
INTERNAL void cpu_ppc_store_decr(void *, uint64_t), cpu_ppc_store_tbl(void *, uint64_t);
INTERNAL void cpu_ppc_store_tbu(void *, uint64_t);

#define NEEDED_INTERNALS(EACH)                                                                                      \
  EACH(qemu_get_cpu) EACH(tcg_allowed) EACH(vmstate_cpu_common) EACH(tb_flush) EACH(tlb_flush)                      \
  EACH(tb_invalidate_phys_range) EACH(qemu_set_fd_handler) EACH(qemu_add_vm_change_state_handler_prio)              \
  EACH(qemu_ram_foreach_block) EACH(qemu_ram_get_host_addr) EACH(qemu_ram_get_offset)                               \
  EACH(qemu_ram_get_used_length) EACH(memory_region_from_host) EACH(memory_region_set_log)                          \
  EACH(memory_region_transaction_begin) EACH(memory_region_transaction_commit)                                      \
  EACH(cpu_physical_memory_snapshot_and_clear_dirty) EACH(cpu_physical_memory_snapshot_get_dirty)                   \
  EACH(qio_channel_file_new_fd) EACH(qemu_file_new_input) EACH(qemu_file_new_output) EACH(qemu_fclose)              \
  EACH(object_unref) EACH(qemu_save_device_state) EACH(qemu_load_device_state) EACH(qemu_system_reset)           \
  EACH(qemu_clock_enable) EACH(qemu_clock_deadline_ns_all) EACH(vm_stop) EACH(cpu_exit)                             \
  EACH(qemu_ram_addr_from_host) EACH(cpu_loop_exit_noexc)
