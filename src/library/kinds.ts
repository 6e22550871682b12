import type { z } from "zod";
import type { Experiment } from "../campaign/experiment.js";
import { TRACER_REQUIREMENTS } from "../experiments/process/experiment.js";
import { experiment as program } from "../experiments/process/program/experiment.js";
import { GDB } from "../experiments/process/tracer/gdb.js";
import { UsageError } from "../host/errors.js";
import type { Requirement } from "../host/requirements.js";
import * as inject from "../suites/inject/options.js";
import * as rocksdbOptions from "../suites/rocksdb/options.js";
import { experiment as rocksdb } from "../suites/rocksdb/suite.js";

export interface Kind {
  experiment: Experiment;
  /** Those besides every campaign's. */
  options: Record<string, z.ZodType>;
  /** Takes options that have been checked against them. */
  toSpec(options: object): unknown;
  /** The options that a campaign file gives relative to its own folder. */
  paths: string[];
  defaultPaths?: Record<string, unknown>;
  /** What its usual campaign needs. */
  needed: readonly Requirement[];
  optional: readonly Requirement[];
}

export const ROCKSDB: Kind = {
  experiment: rocksdb,
  options: rocksdbOptions.ROCKSDB_OPTIONS,
  toSpec: rocksdbOptions.toSpec,
  paths: ["stressCmd", "rocksdbPrefix"],
  needed: rocksdb.requirements(rocksdbOptions.toSpec({ op: "write" })),
  optional: [GDB],
};

export const INJECT: Kind = {
  experiment: program,
  options: inject.INJECT_OPTIONS,
  toSpec: inject.toSpec,
  paths: ["cwd"],
  defaultPaths: { cwd: "." },
  needed: TRACER_REQUIREMENTS,
  optional: [GDB],
};

export const KINDS: readonly Kind[] = [ROCKSDB, INJECT];

export function experimentOf(kind: string): Experiment {
  const found = KINDS.find(({ experiment }) => experiment.kind === kind);
  if (!found) throw new UsageError(`this upset has no campaigns of the kind "${kind}". Upgrade upset.`);
  return found.experiment;
}
