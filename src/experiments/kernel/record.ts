import { hex } from "../../host/hex.js";
import type { CodeLocation, KernelRecord } from "../../schemas/kernel.js";
import type { Outcome } from "../../schemas/kernel-outcomes.js";
import type { ChainEntry } from "./arch/architecture.js";
import type { Symbols } from "./guest/symbols.js";

/** What a worker sends back for one run. */
export interface KernelResult extends Omit<KernelRecord, "target"> {
  outcome: Outcome;
  console: string;
  /** For the log: what the run cost. */
  remark: string;
}

export function locationOf(chain: readonly ChainEntry[], symbols: Symbols): CodeLocation {
  const isCode = ({ pc, isReturn }: ChainEntry): boolean => symbols.isCode(pc, isReturn);
  const innermost = chain.find(isCode);
  const place = innermost && symbols.locate(innermost.pc, innermost.isReturn);
  return {
    function: place?.name ?? null,
    source: place?.path ?? null,
    subsystem: place?.path?.split("/", 1)[0] ?? null,
    call_chain: chain.map((entry) => (isCode(entry) ? symbols.describe(entry.pc, entry.isReturn) : hex(entry.pc))),
  };
}
