/*
 * Reads and writes the registers that the gdb stub hides. They are fields of the state that QEMU saves of a processor,
 * and are found by their names in its description of that state. A write goes through QEMU's own hooks for saving and
 * loading, so it takes effect as a loaded snapshot would. src/experiments/kernel/qemu/saved-state.ts gives the orders,
 * which QEMU's main thread carries out while the guest is stopped.
 */
#include <string.h>
#include <unistd.h>

#include "plugin.h"
#include "qemu-internals.h"

struct order {
  uint64_t is_write, cpu, index, value;
  char field[64];
};

struct place {
  uint8_t *bytes;
  size_t size;
};

/* A PowerPC's clocks are worked out from QEMU's own, and are not saved. */
static const struct clock {
  const char *name;
  uint64_t (*load)(void *state);
  void (*store)(void *state, uint64_t value);
} CLOCKS[] = {
    {"decrementer", cpu_ppc_load_decr, cpu_ppc_store_decr},
    {"time base lower", cpu_ppc_load_tbl, cpu_ppc_store_tbl},
    {"time base upper", cpu_ppc_load_tbu, cpu_ppc_store_tbu},
};

static const struct state_description *description(void) {
  return &vmstate_x86_cpu ?: &vmstate_ppc_cpu ?: &vmstate_arm_cpu;
}

/* `path` names a field, or a structure and after a dot one of its fields. */
static struct place find(const struct state_description *within, uint8_t *base, const char *path, uint64_t index) {
  for (const struct state_field *field = within->fields; field->name; field++) {
    size_t length = strlen(field->name);
    if (strncmp(path, field->name, length) != 0) continue;
    if (path[length] == '.' && field->inner) return find(field->inner, base + field->offset, path + length + 1, index);
    if (path[length] != '\0' || (index > 0 && index >= (uint64_t)field->count)) continue;
    return (struct place){base + field->offset + index * field->size, field->size};
  }
  for (const struct state_description *const *part = within->subsections; part && *part; part++) {
    struct place place = find(*part, base, path, index);
    if (place.bytes) return place;
  }
  return (struct place){0};
}

void *registers_of(struct cpu *cpu) {
  return find(description(), (uint8_t *)cpu, &vmstate_ppc_cpu ? "env.gpr" : "env.regs", 0).bytes;
}

/* Arm's system registers are saved as a list of keys and a list of values. */
static struct place find_by_key(void *cpu, uint64_t key) {
  const int32_t *count = (void *)find(description(), cpu, "cpreg_vmstate_array_len", 0).bytes;
  uint64_t **keys = (void *)find(description(), cpu, "cpreg_vmstate_indexes", 0).bytes;
  uint64_t **values = (void *)find(description(), cpu, "cpreg_vmstate_values", 0).bytes;
  for (int32_t i = 0; count && keys && values && i < *count; i++) {
    if ((*keys)[i] == key) return (struct place){(uint8_t *)&(*values)[i], sizeof **values};
  }
  return (struct place){0};
}

static bool access_field(void *cpu, struct order *order) {
  const struct state_description *state = description();
  state->pre_save(cpu);
  if (state->post_save) state->post_save(cpu);
  struct place place =
      strcmp(order->field, "cpreg") == 0 ? find_by_key(cpu, order->index) : find(state, cpu, order->field, order->index);
  if (!place.bytes || place.size > sizeof order->value) return false;
  if (order->is_write) {
    memcpy(place.bytes, &order->value, place.size);
    if (state->pre_load) state->pre_load(cpu);
    /* It fails for a value that the register cannot hold, which upset sees when it reads the register back. */
    state->post_load(cpu, state->version);
    tlb_flush(cpu);
  } else {
    memcpy(&order->value, place.bytes, place.size);
  }
  return true;
}

static bool carry_out(struct order *order) {
  void *cpu = qemu_get_cpu(order->cpu);
  if (!cpu) return false;
  for (const struct clock *clock = CLOCKS; clock < CLOCKS + sizeof CLOCKS / sizeof *CLOCKS; clock++) {
    if (!clock->load || strcmp(order->field, clock->name) != 0) continue;
    if (order->is_write) clock->store(registers_of(cpu), order->value);
    else order->value = (uint32_t)clock->load(registers_of(cpu));
    return true;
  }
  return access_field(cpu, order);
}

static void on_order(void *) {
  struct order order;
  if (read(FD_REGISTERS, &order, sizeof order) != sizeof order) _exit(1);
  uint64_t is_done = carry_out(&order);
  uint64_t answer[] = {is_done, order.value};
  if (write(FD_REGISTERS, answer, sizeof answer) != sizeof answer) _exit(1);
}

void install_registers(void) { qemu_set_fd_handler(FD_REGISTERS, on_order, NULL, NULL); }
