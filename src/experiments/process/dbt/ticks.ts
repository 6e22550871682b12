// Where translated code counts toward the end of a turn. Every loop has a backward branch or an indirect jump.
import iced, { type Instruction } from "iced-x86";
import { type Assembler, RAX, RCX, RDX } from "../x86/assembler.js";
import { SLOT } from "./layout.js";
import { borrow, fetch, giveBack, IF_RCX_ZERO, INT3, store, withSlot } from "./sequences.js";

const { FlowControl, Mnemonic } = iced;
// In virtual time. Stored campaigns need these to stay as they are.
export const NS_PER_TICK = 4;
/** So that a loop that waits on the clock soon gets somewhere. */
const NS_PER_READING = 1000;

/** These overwrite every arithmetic flag, and read none. */
const SETS_ALL_FLAGS: ReadonlySet<number> = new Set([
  Mnemonic.Cmp,
  Mnemonic.Test,
  Mnemonic.Add,
  Mnemonic.Sub,
  Mnemonic.And,
]);

export function readsTime({ mnemonic }: Instruction): boolean {
  return mnemonic === Mnemonic.Rdtsc || mnemonic === Mnemonic.Rdtscp;
}

export function mayLoop(instruction: Instruction): boolean {
  const { flowControl } = instruction;
  const isDirect = flowControl === FlowControl.ConditionalBranch || flowControl === FlowControl.UnconditionalBranch;
  return isDirect ? instruction.nearBranchTarget <= instruction.ip : flowControl === FlowControl.IndirectBranch;
}

/** Whether the flags are free before this instruction, and the code that `follows` it starts with a backward `jcc`. */
export function decidesLoop(instruction: Instruction, follows: Buffer): boolean {
  const isShort = follows.length >= 2 && follows.readUInt8(0) >> 4 === 7 && follows.readInt8(1) <= -2;
  const isNear = follows.length >= 6 && follows.readUInt16BE(0) >> 4 === 0x0f8 && follows.readInt32LE(2) <= -6;
  return (isShort || isNear) && SETS_ALL_FLAGS.has(instruction.mnemonic);
}

/** Adds 1 to a slot, and touches no flag. It goes on at its end, after a trap there if that has made 0. */
export function tick(code: Assembler, slot: number): Assembler {
  fetch(borrow(code, RCX), RCX, slot).op("488d4901"); // lea rcx, [rcx+1]
  store(code, RCX, slot).skipping(IF_RCX_ZERO, () => giveBack(code, RCX).op("eb0a")); // jmp past the trap
  return giveBack(code, RCX).op(INT3);
}

export const QUICK_TICK_BYTES = 16;

/** The same in two instructions, where the flags are free. It gives where its `int3`, in the cold code, ends. */
export function quickTick(hot: Assembler, cold: Assembler): number {
  withSlot(hot, "4883", 0, SLOT.ticks).int8(1); // add qword gs:[ticks], 1
  hot.op("0f84").relative(cold.here); // jz
  const end = cold.op(INT3).here;
  cold.jump(hot.here);
  return end;
}

/** Stands for `rdtsc` or `rdtscp`. It gives the virtual time, in which a cycle is a nanosecond, and touches no flag. */
export function readTime(code: Assembler, { mnemonic }: Instruction): void {
  fetch(code, RAX, SLOT.clock).op("488d80").int32(NS_PER_READING); // lea rax, [rax+ns]
  fetch(store(code, RAX, SLOT.clock), RDX, SLOT.ticks).op("488d0490"); // lea rax, [rax+rdx*NS_PER_TICK]
  withSlot(borrow(code, RAX), "8b", RDX, SLOT.saved + 4).op("89c0"); // mov edx, the high half; mov eax, eax
  if (mnemonic === Mnemonic.Rdtscp) code.op("b9").int32(0); // mov ecx, 0
}
