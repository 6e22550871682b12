import type { RegisterName } from "./tracer/registers.js";
import type { Thread } from "./tracer/thread.js";
import type { Tracee } from "./tracer/tracee.js";
import { VectorRegisters } from "./tracer/vectors.js";

/** The register that a fault lands in. `name` is as the instruction spells it, such as `eax` or `ymm16`. */
export type Operand =
  | { type: "flag_flip"; name: "eflags" }
  | { type: "bit_flip"; name: string; whole: RegisterName; shift: number; bits: number }
  | { type: "lane_bit_flip"; name: string; number: number; bits: number };

export interface Flip {
  /** Hex, of the operand alone. */
  before: string;
  after: string;
}

const CONDITION_FLAGS = { CF: 0, ZF: 6, SF: 7, OF: 11 };

export function flippableBits(operand: Operand): number[] {
  if (operand.type === "flag_flip") return Object.values(CONDITION_FLAGS);
  return Array.from({ length: operand.type === "bit_flip" ? 8 : operand.bits }, (_, bit) => bit);
}

interface Access {
  read(): bigint;
  flip(bit: number): void;
}

function generalAccess(thread: Thread, whole: RegisterName, shift: number, bits: number): Access {
  return {
    read: () => BigInt.asUintN(bits, thread.registers().get(whole) >> BigInt(shift)),
    flip: (bit) => {
      const registers = thread.registers();
      registers.set(whole, registers.get(whole) ^ (1n << BigInt(shift + bit)));
      thread.setRegisters(registers);
    },
  };
}

function accessTo(tracee: Tracee, thread: Thread, operand: Operand): Access {
  if (operand.type === "flag_flip") return generalAccess(thread, operand.name, 0, 16);
  if (operand.type === "bit_flip") return generalAccess(thread, operand.whole, operand.shift, operand.bits);
  const vectors = new VectorRegisters(tracee, thread);
  return { read: () => vectors.read(operand.number, operand.bits), flip: (bit) => vectors.flip(operand.number, bit) };
}

/** Flips one bit and reads it back from the kernel. Anything but that one change is an error. */
export function flipBit(tracee: Tracee, thread: Thread, operand: Operand, bit: number): Flip {
  const access = accessTo(tracee, thread, operand);
  const before = access.read();
  access.flip(bit);
  const after = access.read();
  const flip = { before: `0x${before.toString(16)}`, after: `0x${after.toString(16)}` };
  if ((before ^ after) !== 1n << BigInt(bit)) {
    throw new Error(`flipping bit ${bit} of ${operand.name} turned ${flip.before} into ${flip.after}`);
  }
  return flip;
}
