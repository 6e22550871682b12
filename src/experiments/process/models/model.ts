import type { Instruction } from "iced-x86";
import { type Flip, flipRegister, type Operand, widthOf } from "../fault.js";
import type { Thread } from "../tracer/thread.js";
import type { Tracee } from "../tracer/tracee.js";
import type { FaultSettings, Region } from "./settings.js";

/** A thread that stands at a site, in the program's own code. */
export interface Blow {
  tracee: Tracee;
  thread: Thread;
  /** Of the instruction. */
  address: number;
  length: number;
  bits: readonly number[];
  /** From 0 up to 1, for what can only be chosen in the running program. */
  draw: number;
}

/** What a fault changed. It has a `register` or an `address`. */
export interface Change extends Flip {
  type: Operand["type"] | "memory_flip" | "code_flip" | "skip";
  register?: string;
  address?: number;
  /** In bits. */
  width: number;
  region?: Region;
  /** How many places `draw` chose among. */
  places?: number;
  /** What a damaged instruction reads as. */
  becomes?: string;
}

/** Something about an instruction that can go wrong. */
export interface Target {
  /** Those that a fault can flip. A burst takes neighbours in this list. */
  bits: readonly number[];
  when: "before" | "after";
  /** Where the fault lands in a register and nothing else. */
  operand?: Operand;
  /** Undefined if there turns out to be nothing to change. */
  strike(blow: Blow): Change | undefined;
}

/** Gives no target for an instruction that is not eligible. */
export type Model = (instruction: Instruction, settings: FaultSettings) => Target[];

const ranges = new Map<number, readonly number[]>();

export function allBits(width: number): readonly number[] {
  const range = ranges.get(width) ?? Array.from({ length: width }, (_, bit) => bit);
  ranges.set(width, range);
  return range;
}

export function registerTarget(operand: Operand, when: Target["when"], bits = allBits(widthOf(operand))): Target {
  const strike = ({ thread, bits: chosen }: Blow): Change => ({
    ...{ type: operand.type, register: operand.name, width: widthOf(operand) },
    ...flipRegister(thread, operand, chosen),
  });
  return { bits, when, operand, strike };
}
