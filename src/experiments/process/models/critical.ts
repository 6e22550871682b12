import { flippableBits } from "../fault.js";
import { classify } from "../x86/critical.js";
import { type Model, registerTarget } from "./model.js";

/** The model of RocksDB's campaigns: comparisons, and moves between a register and memory. */
export const critical: Model = (instruction) => {
  const found = classify(instruction);
  return found ? [registerTarget(found.operand, found.when, flippableBits(found.operand))] : [];
};
