import type { Operand } from "./fault.js";
import type { Miss } from "./navigate.js";

/** A place in the program, and the calls that led to it. */
export interface Location {
  /** The function that holds the instruction, whatever was inlined into it. */
  function: string;
  /** `file:line`, or `module+0xoffset` without debug info. */
  source: string;
  /** Each is `function @ source`. Innermost first, inlined functions included. */
  call_chain: string[];
}

export interface Fault extends Location {
  module: string;
  /** Hex, from the module's start. */
  offset: string;
  instruction: string;
  register: string;
  corruption_type: Operand["type"];
  bit: number;
  /** The register's width in bits. */
  width: number;
  /** Hex. */
  before: string;
  after: string;
}

/** The exported fields of a run that injects into a program. */
export type ProcessRecord = {
  detail?: string;
  injection_result: "injected" | "flip_disabled" | "error" | Miss;
  /** Which workload of the pool it ran. */
  variant: number;
  entry_fn: string;
  /** Null, as are the other parts of a site, if the run got none. */
  op_index: number | null;
  target_fn: string | null;
  /** How many ops had begun when the run reached its site, or gave up. */
  ops_seen: number;
  /** The site's place among the call's critical instructions, from 0. */
  critical_instruction_index: number | null;
  faults: Fault[];
  /** What the program itself recorded. */
  finding?: Record<string, unknown>;
  /** Whether a rerun without the fault was clean, where one was made. */
  confirmed?: boolean;
  crash?: { signal: string } & Partial<Location>;
  exit_code?: number;
  stopped_early?: true;
};
