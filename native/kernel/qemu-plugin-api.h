/* The part of version 1 of QEMU's plugin interface that the probe uses. Debian installs no header for it. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct translation;
struct instruction;
struct target;

struct qemu_info {
  const char *target;
  int oldest_version, version;
  bool is_system;
  int cpus, most_cpus;
};

enum { NO_REGISTERS = 0, ADD_U64 = 0, LOADS_AND_STORES = 3 };

typedef void execution_callback(unsigned cpu, void *data);
typedef void access_callback(unsigned cpu, uint32_t access, uint64_t address, void *data);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t id, struct translation *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct translation *, execution_callback *, int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct instruction *, execution_callback *, int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_inline(struct instruction *, int operation, void *counter, uint64_t step);
void qemu_plugin_register_vcpu_mem_cb(struct instruction *, access_callback *, int flags, int kinds, void *data);

size_t qemu_plugin_tb_n_insns(const struct translation *);
struct instruction *qemu_plugin_tb_get_insn(const struct translation *, size_t index);
const void *qemu_plugin_insn_data(const struct instruction *);
uint64_t qemu_plugin_insn_vaddr(const struct instruction *);
void *qemu_plugin_insn_haddr(const struct instruction *);

unsigned qemu_plugin_mem_size_shift(uint32_t access);
bool qemu_plugin_mem_is_store(uint32_t access);
struct target *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const struct target *);
uint64_t qemu_plugin_hwaddr_phys_addr(const struct target *);
