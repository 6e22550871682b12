import iced, { type Instruction } from "iced-x86";
import type { Registers } from "../tracer/registers.js";
import type { Thread, Watchpoint } from "../tracer/thread.js";
import { LONGEST_INSTRUCTION, usesOf, withInstruction } from "../x86/decode.js";
import { operandOf } from "../x86/operands.js";

const { Register } = iced;

/** What the program first did with a damaged byte. The kernel's own reads, as in `write`, are not seen. */
export type Activation = "read" | "overwritten" | "none";

const WIDEST_UPDATE = 16;

function contentOf(register: number, registers: Registers): bigint {
  const operand = operandOf(register);
  return operand?.type === "bit_flip" ? registers.get(operand.whole) : 0n;
}

function addressOf(instruction: Instruction, registers: Registers): number {
  const segment = instruction.segmentPrefix === Register.FS ? registers.get("fs_base") : 0n;
  if (instruction.isIpRelMemoryOperand) return Number(instruction.ipRelMemoryAddress);
  const index = contentOf(instruction.memoryIndex, registers) * BigInt(instruction.memoryIndexScale);
  const sum = segment + contentOf(instruction.memoryBase, registers) + index + instruction.memoryDisplacement;
  return Number(BigInt.asUintN(64, sum));
}

/**
 * Whether the instruction that has just run reads what it writes, as `add` does. x86 cannot be decoded backwards, so
 * this takes the longest instruction that ends here and writes to the watched address.
 */
function wasUpdate(thread: Thread, { address, bytes }: Watchpoint): boolean {
  const registers = thread.registers();
  for (let length = LONGEST_INSTRUCTION; length > 1; length--) {
    const start = registers.pc - length;
    const access = withInstruction(thread.memory.read(start, length), start, (instruction) => {
      if (instruction.isInvalid || instruction.length !== length) return undefined;
      const distance = address - addressOf(instruction, registers);
      return distance > -bytes && distance < WIDEST_UPDATE ? usesOf(instruction).memory[0] : undefined;
    });
    if (access?.writes) return access.reads;
  }
  return false;
}

/** For a thread that has just touched the watched bytes, which held `damaged`. */
export function activationOf(thread: Thread, watchpoint: Watchpoint, damaged: Buffer): Activation {
  const isUnchanged = thread.memory.read(watchpoint.address, watchpoint.bytes).equals(damaged);
  return isUnchanged || wasUpdate(thread, watchpoint) ? "read" : "overwritten";
}
