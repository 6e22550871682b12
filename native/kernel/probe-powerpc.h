/* QEMU carries out lmw, stmw and dcbz straight on its own memory and tells no plugin, so they are worked out here. */
#include <stdbool.h>
#include <stdint.h>

enum { OPCODE_LMW = 46, OPCODE_STMW = 47, DCBZ_MASK = 0xfc0007fe, DCBZ = 0x7c0007ec };

struct unreported {
  uint64_t address, size;
  bool is_store;
};

static bool is_unreported(uint32_t word) {
  return word >> 26 == OPCODE_LMW || word >> 26 == OPCODE_STMW || (word & DCBZ_MASK) == DCBZ;
}

/*
 * `state` is QEMU's own record of the processor, which begins with the general registers. They are up to date just
 * after one of these instructions, none of which changes those that make its address.
 */
static struct unreported unreported_access(uint32_t word, const void *state, bool is_64) {
  unsigned first = word >> 21 & 31, a = word >> 16 & 31, b = word >> 11 & 31;
  const uint64_t *wide = state;
  const uint32_t *narrow = state;
  uint64_t base = a == 0 ? 0 : is_64 ? wide[a] : narrow[a];
  if ((word & DCBZ_MASK) != DCBZ) {
    return (struct unreported){base + (int16_t)word, 4 * (32 - first), word >> 26 == OPCODE_STMW};
  }
  uint64_t line = is_64 ? 128 : 32;
  uint64_t address = is_64 ? base + wide[b] : (uint32_t)(base + narrow[b]);
  return (struct unreported){address & -line, line, true};
}
