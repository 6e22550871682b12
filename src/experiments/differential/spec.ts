import type { Rng } from "../../campaign/seeds.js";
import type { DiffBaseline, DiffPlan, DiffRecord } from "../../schemas/differential.js";
import type { Exploration, Recipe } from "../../schemas/exploration.js";
import type { Scenario } from "../../schemas/scenario.js";
import type { Inspection } from "./inspection.js";
import type { Sample } from "./observation.js";
import type { Recording } from "./recording/recorder.js";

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
  /** With that: the one observable that counts. */
  focus?: string;
}

export interface DiffResult extends DiffVerdict {
  /** All that each side showed in its first run, as text. */
  observations?: { a: string; b: string };
  shrunk?: { scenario: Scenario; firstBad?: string };
}

/** Makes scenarios without end from what has been learnt of a program. */
export interface Explorer {
  /** Pure. */
  plan(known: Exploration, index: number, rng: Rng): DiffPlan;
  /** The scenario of the least of the recipe with which `holds` still does. */
  plainest(known: Exploration, recipe: Recipe, holds: (candidate: Scenario) => boolean): Scenario;
}

export interface DiffShapes<Spec> {
  spec: Spec;
  baseline: DiffBaseline;
  variant: Inspection;
  profile: Sample | Recording;
  plan: DiffRequest;
  result: DiffResult;
  record: DiffRecord;
}
