import { FLAGS_REGISTER, isVector, partsOf, REGISTER_COUNT, VECTORS, X87 } from "../../x86/effects.js";
import { flagMarks, GENERAL_REGISTERS } from "../../x86/operands.js";
import type { SiteEvent } from "../log-format.js";
import type { Op } from "./code.js";
import type { Tag } from "./graph.js";
import type { FollowedThread } from "./thread.js";

const RSP = 4;

/** A part that no instruction writes would stay wrong for ever. */
function allPartsOf(register: number): number {
  return register === X87 ? 1 : partsOf(isVector(register) ? 16 : 8);
}

/** Tags what the fault has changed. Where the model has run the instruction, that is not known exactly. */
export function markFault(
  thread: FollowedThread,
  site: SiteEvent,
  twin: SiteEvent | undefined,
  op: Op,
  tag: Tag,
): void {
  const { operand, change } = site;
  const bits = change?.bits ?? [];
  const mark = (register: number, parts: number, withTag: Tag): void => {
    thread.parts[register] = (thread.parts[register] as number) | parts;
    thread.tags[register] = withTag;
  };
  if (operand?.type === "flag_flip") {
    mark(FLAGS_REGISTER, flagMarks(bits), tag);
  } else if (operand?.type === "lane_bit_flip") {
    for (const bit of bits) mark(VECTORS + operand.number, 1 << (bit >> 5), tag);
  } else if (operand) {
    const register = GENERAL_REGISTERS.indexOf(operand.whole);
    for (const bit of register < 0 ? [] : bits) mark(register, 1 << ((operand.shift + bit) >> 3), tag);
  } else if (change?.region !== undefined) {
    for (const bit of bits) thread.memory.fill((change.address ?? 0) + (bit >> 3), 1, tag);
  } else if (change?.becomes !== undefined) {
    for (let register = 0; register < REGISTER_COUNT; register++)
      if (register !== RSP) mark(register, allPartsOf(register), -tag);
  } else if (change?.address !== undefined) {
    for (const { bytes } of op.stores) thread.memory.fill(Number(change.after), bytes || 8, -tag);
  }

  // No log has the steps of the stack pointer. The twin has yet to run the instruction.
  if (!twin || op.flow !== "next" || (change?.type !== "skip" && change?.becomes === undefined)) return;
  if (op.results.some(({ register }) => register === RSP)) mark(RSP, partsOf(8), -tag);
  else if (site.stackAddress !== twin.stackAddress + op.stackStep) mark(RSP, partsOf(8), tag);
}
