export const MODEL_NAMES = ["result", "critical", "register", "memory", "code", "skip", "stuck"] as const;
export type ModelName = (typeof MODEL_NAMES)[number];

export const REGIONS = ["stack", "heap", "globals"] as const;
export type Region = (typeof REGIONS)[number];

/** What kind of fault a campaign makes. */
export interface FaultSettings {
  model: ModelName;
  /** How many neighbouring bits each fault flips. */
  bits: number;
  /** In each run. */
  faults: number;
  /** A `stuck` instruction is wrong one time in this many. */
  every: number;
  /** Where `memory` faults land. */
  regions: Region[];
}
