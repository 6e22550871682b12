import { hex } from "../../../host/hex.js";
import type { Blow, Change, Model } from "./model.js";

function strike({ thread, address, length }: Blow): Change {
  const registers = thread.registers();
  registers.pc = address + length;
  thread.setRegisters(registers);
  const { pc } = thread.registers();
  if (pc !== address + length) throw new Error(`skipping the instruction at ${hex(address)} led to ${hex(pc)}`);
  return { type: "skip", register: "rip", width: 64, before: hex(address), after: hex(pc) };
}

/** The instruction does not run. */
export const skip: Model = () => [{ bits: [0], when: "before", strike }];
