// What a run comes to, in the words of the export.
import { hex } from "../../host/hex.js";
import type { Symbols } from "./guest/symbols.js";

export const OUTCOMES = [
  "NOT_ACTIVATED",
  "NOT_MANIFESTED",
  "FAIL_SILENCE_VIOLATION",
  "CRASH",
  "HANG",
  "NO_INJECTION",
  "ERROR",
] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface Whereabouts {
  function: string | null;
  /** The function's source file or folder, and the top folder of that. */
  source: string | null;
  subsystem: string | null;
  call_chain: string[];
}

/** `hardware` is a use that shows only in its effect, such as the processor's reading of a page table. */
export type Activation = "executed" | "read" | "written" | "hardware";

export interface FaultRecord extends Whereabouts {
  cpu: number;
  register?: string;
  address?: string;
  symbol?: string;
  task?: string;
  before: string | null;
  after: string | null;
  instruction?: string;
  /** From the site to where the two agree again on what is an instruction. */
  instructions_before?: string[];
  instructions_after?: string[];
  /** Absent for a register. */
  activation?: Activation | null;
  activated_cpu?: number | null;
  latent?: boolean;
}

export interface CrashRecord extends Whereabouts {
  cause: string;
  cpu: number | null;
  address?: string;
  /** Instructions of that core from the first activation to the crash handler, and to the first exception. */
  latency: number | null;
  exception_latency: number | null;
}

export interface Verdict {
  outcome: Outcome;
  detail?: string;
  /** With several cores: the copies of the workload that went wrong, each by the core that it was meant for. */
  wrong_copies?: number[];
  crash?: CrashRecord;
  hang?: Whereabouts & { cpu: number };
}

export interface Story extends Verdict {
  faults: FaultRecord[];
  second_pass?: Verdict;
  console: string;
  /** For the log: what the run cost. */
  remark: string;
}

export function whereabouts(chain: readonly bigint[], symbols: Symbols): Whereabouts {
  const place = chain.filter((pc) => symbols.isCode(pc)).map((pc) => symbols.locate(pc))[0];
  return {
    function: place?.name ?? null,
    source: place?.path ?? null,
    subsystem: place?.path?.split("/", 1)[0] ?? null,
    call_chain: chain.map((pc) => (symbols.isCode(pc) ? symbols.describe(pc) : hex(pc))),
  };
}
