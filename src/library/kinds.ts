import type { Experiment } from "../campaign/experiment.js";
import { GDB } from "../experiments/process/tracer/gdb.js";
import { UsageError } from "../host/errors.js";
import type { Requirement } from "../host/requirements.js";
import { toSpec } from "../suites/rocksdb/options.js";
import { experiment as rocksdb } from "../suites/rocksdb/suite.js";

export interface Kind {
  experiment: Experiment;
  /** What its usual campaign needs. */
  needed: Requirement[];
  optional: Requirement[];
}

export const KINDS: readonly Kind[] = [
  { experiment: rocksdb, needed: rocksdb.requirements(toSpec({ op: "write" })), optional: [GDB] },
];

export function experimentOf(kind: string): Experiment {
  const found = KINDS.find(({ experiment }) => experiment.kind === kind);
  if (!found) throw new UsageError(`this upset has no campaigns of the kind "${kind}". Upgrade upset.`);
  return found.experiment;
}
