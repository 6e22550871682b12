import type { StoredRun } from "./experiment.js";

/** One line of `upset export`. The other fields depend on the kind of campaign. */
export interface ExportedRun {
  index: number;
  seed: number;
  outcome: string;
  /** Why the outcome is what it is, in a line. */
  detail?: string;
  /** What the run was to do. The same seed gives the same plan. */
  plan: unknown;
  [field: string]: unknown;
}

export function exportedRun({ index, seed, outcome, record, plan }: StoredRun): ExportedRun {
  return { index, seed, outcome, ...record, plan };
}
