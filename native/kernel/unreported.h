/*
 * QEMU carries out a few instructions straight on its own memory and tells no plugin, so their accesses are worked out
 * here: PowerPC's lmw, stmw and dcbz, and Arm's dc zva.
 */
#include <stdbool.h>
#include <stdint.h>

enum isa { X86, POWERPC, POWERPC64, ARM64 };
enum { OPCODE_LMW = 46, OPCODE_STMW = 47, DCBZ_MASK = 0xfc0007fe, DCBZ = 0x7c0007ec, DC_ZVA = 0xd50b7420 };

struct unreported {
  /* Virtual. */
  uint64_t address, size;
  bool is_store;
};

static bool is_unreported(enum isa isa, uint32_t word) {
  if (isa == ARM64) return (word & ~31) == DC_ZVA;
  return word >> 26 == OPCODE_LMW || word >> 26 == OPCODE_STMW || (word & DCBZ_MASK) == DCBZ;
}

static struct unreported on_powerpc(uint32_t word, const void *state, bool is_64) {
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

static struct unreported on_arm64(uint32_t word, const void *state) {
  enum { ZEROED = 64 };
  const struct {
    uint32_t of_32_bit_mode[16];
    uint64_t x[32];
  } *registers = state;
  return (struct unreported){registers->x[word & 31] & -(uint64_t)ZEROED, ZEROED, true};
}

/*
 * `state` is QEMU's own record of the processor, which begins with the general registers. They are up to date just
 * after one of these instructions, none of which changes those that make its address.
 */
static struct unreported unreported_access(enum isa isa, uint32_t word, const void *state) {
  return isa == ARM64 ? on_arm64(word, state) : on_powerpc(word, state, isa == POWERPC64);
}
