// A tick in memory takes as long as a store and a load, which is several times what one pass of a tight loop does. So a
// loop of one block gets a second copy, which keeps the ticks in a register that the loop does not use.
import iced from "iced-x86";
import type { RegisterName, Registers } from "../tracer/registers.js";
import type { Assembler } from "../x86/assembler.js";
import { decode, usesOf } from "../x86/decode.js";
import type { Area } from "./arena.js";
import type { Block, TightLoop } from "./block.js";
import { SLOT } from "./layout.js";
import { fetchGeneral, INT3, storeGeneral } from "./sequences.js";
import { QUICK_TICK_BYTES } from "./ticks.js";

const { Register, RegisterExt } = iced;

/** A longer loop hides the tick's latency. */
const MOST_INSTRUCTIONS = 32;
const CANDIDATES = [15, 14, 13, 12, 11, 10, 9, 8];
/** The two moves before the loop. */
const ACQUIRE_BYTES = 18;
const ALIGNMENT = 32;

/** Where a tick starts, and the `int3` to which it leads. */
export interface QuickTick {
  tickAt: number;
  trapAt: number;
}

/** The block's first translation, after its head. */
interface LoopBody extends QuickTick {
  start: number;
  code: Buffer;
}

function freeRegister({ source, address }: Block): number | undefined {
  const used = new Set<number>();
  for (const [instruction] of decode(source, address)) {
    // Its translation borrows a register too.
    if (instruction.isIpRelMemoryOperand) return undefined;
    for (const { register } of usesOf(instruction).registers) used.add(RegisterExt.fullRegister(register));
  }
  return CANDIDATES.find((number) => !used.has(Register.RAX + number));
}

function release(code: Assembler, register: number): Assembler {
  return fetchGeneral(storeGeneral(code, register, 8, SLOT.ticks), register, SLOT.saved);
}

/** For a block that ends in a conditional branch to its own start. Each instruction keeps its offset in the copy. */
export function emitTightLoop(code: Assembler, block: Block, body: LoopBody): TightLoop | undefined {
  const register = block.instructions.length <= MOST_INSTRUCTIONS ? freeRegister(block) : undefined;
  if (register === undefined) return undefined;
  const endOfTurn = code.here;
  release(code, register).jump(body.trapAt);

  while ((code.here + ACQUIRE_BYTES) % ALIGNMENT !== 0) code.op(INT3);
  const entry = code.here;
  const start = fetchGeneral(storeGeneral(code, register, 8, SLOT.saved), register, SLOT.ticks).here;
  const tick = body.tickAt - body.start;
  code.bytes(body.code.subarray(0, tick));
  // add register, 1, with prefixes that make it as long as the tick in memory
  code.op("2e2e2e4981").int8(0xc0 | (register & 7));
  code.int32(1).op("0f84").relative(endOfTurn); // jz
  code.bytes(body.code.subarray(tick + QUICK_TICK_BYTES, -4)).relative(start);
  const end = code.here;
  release(code, register).jump(body.start + body.code.length);
  return { entry, start, end, original: body.start, register };
}

/** If a thread stands in the copy, changes its registers to those that it would have in the first translation. */
export function leaveTightLoop(loop: TightLoop | undefined, registers: Registers, area: Area): boolean {
  if (!loop || registers.pc < loop.start || registers.pc >= loop.end) return false;
  const name = `r${loop.register}` as RegisterName;
  area.set(SLOT.ticks, registers.get(name));
  registers.set(name, area.get(SLOT.saved));
  registers.pc += loop.original - loop.start;
  return true;
}
