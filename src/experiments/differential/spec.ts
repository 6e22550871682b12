import type { DiffBaseline, DiffPlan, DiffRecord } from "../../schemas/differential.js";
import type { Scenario } from "../../schemas/scenario.js";

export const OUTCOMES = ["OK", "DIFF", "ALLOW", "BETTER", "FLAKY", "TIMEOUT", "SKIP", "VACUOUS", "ERROR"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface DiffVerdict
  extends Pick<DiffRecord, "detail" | "differences" | "allowed" | "intermittent" | "slowdown"> {
  outcome: Outcome;
  /** How many times each side ran. */
  runs: number;
  /** Of a TIMEOUT: about how long a step was given. */
  limitMs?: number;
  /** A DIFF, or a TIMEOUT of A alone. */
  isRegression: boolean;
}

/** What a worker is asked. No stored plan asks it to shrink. */
export interface DiffRequest extends DiffPlan {
  /** Asks, in place of a verdict, for the least of the scenario that still has the symptom of this one. */
  shrink?: DiffVerdict;
}

export interface DiffResult extends DiffVerdict {
  /** All that each side showed in its first run, as text. */
  observations?: { a: string; b: string };
  shrunk?: { scenario: Scenario; firstBad?: string };
}

export interface DiffShapes<Spec> {
  spec: Spec;
  baseline: DiffBaseline;
  variant: never;
  profile: never;
  plan: DiffRequest;
  result: DiffResult;
  record: DiffRecord;
}
