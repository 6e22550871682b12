import { flipMemory } from "../fault.js";
import { LONGEST_INSTRUCTION, textOf, withInstruction } from "../x86/decode.js";
import { allBits, type Blow, type Change, type Model } from "./model.js";

function strike({ tracee, thread, address, length, bits }: Blow): Change {
  const { memory } = thread;
  const original = memory.read(address, length);
  const flip = flipMemory(memory, address, length, bits);
  const becomes = withInstruction(memory.read(address, LONGEST_INSTRUCTION), address, textOf);
  if (tracee.step(thread) && thread.memory === memory) memory.write(address, original);
  return { type: "code_flip", address, width: 8 * length, becomes, ...flip };
}

/** A bit of the instruction, for this one execution, as if it were misread on its way from memory. */
export const code: Model = ({ length }) => [{ bits: allBits(8 * length), when: "before", strike }];
