// The table of kinds: each joins an experiment, what else it can do, and its options.
import type * as z from "zod";
import type { Comparing } from "../campaign/comparison.js";
import { MOST_RUNS, type Shapes } from "../campaign/experiment.js";
import type { CampaignKind } from "../campaign/kind.js";
import type { OtherBuilds } from "../campaign/other-builds.js";
import * as differential from "../experiments/differential/experiment.js";
import type { ComparisonOptions } from "../experiments/differential/options.js";
import { comparing as kernelComparing } from "../experiments/kernel/comparing.js";
import * as kernel from "../experiments/kernel/experiment.js";
import * as tracer from "../experiments/process/experiment.js";
import { UsageError } from "../host/errors.js";
import { GDB } from "../host/gdb.js";
import type { Requirement } from "../host/requirements.js";
import * as diffOptions from "../suites/diff/options.js";
import * as diff from "../suites/diff/suite.js";
import { comparing as injectComparing } from "../suites/inject/comparing.js";
import * as injectOptions from "../suites/inject/options.js";
import * as inject from "../suites/inject/suite.js";
import * as kernelOptions from "../suites/kernel/options.js";
import * as rocksdbOptions from "../suites/rocksdb/options.js";
import * as rocksdb from "../suites/rocksdb/suite.js";
import * as rsyncOptions from "../suites/rsync/options.js";
import * as rsync from "../suites/rsync/suite.js";

export interface Kind<T extends Shapes = Shapes> extends CampaignKind<T> {
  comparing?: Comparing<T>;
  otherBuilds?: OtherBuilds<T>;

  /** Those besides every campaign's. */
  options: Record<string, z.ZodType>;
  /** Takes options that have been checked against them. */
  toSpec(options: object): T["spec"];
  /** The options that a campaign file gives relative to its own folder. */
  paths: string[];
  /** Those whose values are such paths only if they have a slash, or are a module's file. */
  namesOrPaths?: string[];
  defaultPaths?: Record<string, unknown>;
  /** Where the options give no number of runs. */
  usualRuns?(options: object): number | undefined;
  /** Whether `--seed 0` asks for a drawn seed, as it does of a tool that this one stands in for. */
  drawsSeedAtZero?(spec: T["spec"]): boolean;

  /** What its usual campaign needs. */
  needed: readonly Requirement[];
  optional: readonly Requirement[];
}

/** Checks that all parts of a kind are for the same shapes. */
function kind<T extends Shapes>(parts: Kind<T>): Kind {
  return parts;
}

export const ROCKSDB = kind({
  experiment: rocksdb.experiment,
  sharing: rocksdb.sharing,
  pool: rocksdb.pool,
  workers: rocksdb.workers,
  cache: rocksdb.cache,
  summary: rocksdb.summary,
  comparing: rocksdb.comparing,
  options: rocksdbOptions.ROCKSDB_OPTIONS,
  toSpec: rocksdbOptions.toSpec,
  paths: ["stressCmd", "rocksdbPrefix"],
  drawsSeedAtZero: rocksdb.drawsSeedAtZero,
  needed: rocksdb.experiment.requirements(rocksdbOptions.toSpec({ op: "write" })),
  optional: [GDB],
});

export const INJECT = kind({
  experiment: inject.experiment,
  sharing: inject.sharing,
  pool: inject.pool,
  workers: inject.workers,
  comparing: injectComparing,
  options: injectOptions.INJECT_OPTIONS,
  toSpec: injectOptions.toSpec,
  paths: ["cwd"],
  defaultPaths: { cwd: "." },
  needed: tracer.TRACER_REQUIREMENTS,
  optional: [GDB],
});

export const KERNEL = kind({
  experiment: kernel.experiment,
  sharing: kernel.sharing,
  pool: kernel.pool,
  cache: kernel.cache,
  comparing: kernelComparing,
  options: kernelOptions.KERNEL_OPTIONS,
  toSpec: kernelOptions.toSpec,
  paths: ["kernel", "vmlinux", "workload", "input", "hostPath"],
  namesOrPaths: ["program", "module"],
  usualRuns: kernelOptions.runsOfTargets,
  needed: kernel.kernelRequirements({ arch: "x86_64" }),
  optional: [GDB, ...kernel.OPTIONAL_REQUIREMENTS],
});

const TWO_BUILDS = {
  sharing: differential.sharing,
  paths: ["cwd"],
  defaultPaths: { cwd: "." },
  // A sweep learns its own size.
  usualRuns: ({ fuzz }: ComparisonOptions): number => fuzz || MOST_RUNS,
  needed: [],
  optional: [],
};

export const DIFF = kind({
  ...TWO_BUILDS,
  experiment: diff.experiment,
  workers: differential.workersFor(diff.source),
  otherBuilds: differential.otherBuildsFor(diff.source),
  options: diffOptions.DIFF_OPTIONS,
  usualRuns: (options: diffOptions.DiffOptions & { timelimit?: number }): number =>
    options.explore && options.timelimit === undefined ? diffOptions.EXPLORED_RUNS : TWO_BUILDS.usualRuns(options),
  toSpec: diffOptions.toSpec,
});

export const RSYNC = kind({
  ...TWO_BUILDS,
  experiment: rsync.experiment,
  workers: differential.workersFor(rsync.source),
  otherBuilds: differential.otherBuildsFor(rsync.source),
  options: rsyncOptions.RSYNC_OPTIONS,
  toSpec: rsyncOptions.toSpec,
});

export const KINDS: readonly Kind[] = [ROCKSDB, INJECT, KERNEL, DIFF, RSYNC];

export function kindOf(name: string): Kind {
  const found = KINDS.find(({ experiment }) => experiment.kind === name);
  if (!found) throw new UsageError(`this upset has no campaigns of the kind "${name}". Upgrade upset.`);
  return found;
}
