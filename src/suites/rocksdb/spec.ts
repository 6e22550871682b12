import type { Flags, Workload } from "./preset.js";

/** A RocksDB campaign as it is stored: checked, with defaults filled in and paths absolute. */
export interface RocksdbSpec {
  op: string;
  entryFn: string;
  targetFns: string[];
  stressCmd?: string;
  rocksdbPrefix?: string;
  /** The user's overrides, `--max-key` among them. */
  stressFlags: Flags;
  randomize: boolean;
  variants: number;
  variantSeed: number;
  stopAfter?: number;
  fastForward: boolean;
  flip: boolean;
}

export function workloadOf(spec: Pick<RocksdbSpec, "stressCmd">): Workload {
  return spec.stressCmd === undefined ? "bundled" : "db_stress";
}
