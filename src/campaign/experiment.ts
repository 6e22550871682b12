import type { Requirement } from "../host/requirements.js";
import type { Facets, Finding, Sampling, Seed } from "../schemas/campaign.js";
import type { Rng } from "./seeds.js";

export const MOST_RUNS = 10_000_000;

/** The types of one experiment. All but `result` are stored, so they are plain JSON. src/schemas/ defines most of them. */
export interface Shapes {
  /** What the user asked for. */
  spec: unknown;
  baseline: unknown;
  /** Says, in full, how to make one fault-free run. */
  variant: unknown;
  /** What that run showed. */
  profile: unknown;
  plan: unknown;
  result: unknown;
  /** The fields of the run's export. `detail`, where present, says in a line why the outcome is what it is. */
  record: { detail?: string } & Record<string, unknown>;
}

/** Kept apart from the profile because it varies, and plans must not. */
export interface Timing {
  cpuMs: number;
  /** Time during which all of the run slept. */
  idleMs: number;
  wallMs: number;
}

export interface Profiled<T extends Shapes> {
  profile: T["profile"];
  timing: Timing;
}

/** For work in the coordinator that can take a while, such as a build. */
export interface SetupContext {
  log(message: string): void;
  signal: AbortSignal | undefined;
}

export interface PrepareContext<T extends Shapes> extends SetupContext {
  /** Makes a fault-free run on a worker. The first for each variant is kept for the campaign. */
  profile(variant: T["variant"]): Promise<Profiled<T>>;
  /** Has a worker answer as for a profile, and keeps nothing of it. */
  inspect(variant: T["variant"]): Promise<T["profile"]>;
  /** The campaign's, for files that its runs will need. */
  folder: string;
  /** The variables of `--env`, whose values the core hides in all that it shows. */
  secrets: Record<string, string>;
  /** The user's limit on a run. */
  timeoutMs: number | undefined;
}

export interface Prepared<T extends Shapes> {
  baseline: T["baseline"];
  /** The campaign stops, and cannot be resumed, if one of these files changes. */
  binaries: string[];
  /** Whether fault-free runs were alike in every respect that a replay depends on. */
  repeatable: boolean;
  /** For a sweep, which learns its number of runs here. */
  size?: number;
  sampling?: Sampling;
}

export interface Job<T extends Shapes> {
  index: number;
  plan: T["plan"];
  /** Of the fault-free run of its variant, if it has one. */
  timing: Timing | undefined;
}

export interface RunnerContext {
  /** This worker's own folder, and the only one that it may write to. */
  scratch: string;
  /** The user's limit on a run, which replaces those derived from the baseline. */
  timeoutMs: number | undefined;
  /** How many workers keep their scratch folders on this disk, this one included. */
  workersOnDisk?: number;
  /** Tells the user how far a slow profile has got. */
  onProgress?(message: string): void;
}

/** Lives in a worker process, for as long as the worker does. */
export interface Runner<T extends Shapes> {
  profile(variant: T["variant"]): Profiled<T> | Promise<Profiled<T>>;
  /** After a profile: what it has left that the other workers would have to make too, such as translated code. */
  warmState?(): Buffer | undefined;
  /** Takes that over, before its first run. */
  warmUp?(state: Buffer): void;
  /** One result for each job, in order. A batch can share a booted guest or a checkpoint. */
  run(baseline: T["baseline"], jobs: readonly Job<T>[]): Iterable<T["result"]> | AsyncIterable<T["result"]>;
  /** Makes the run's change, then gives the terminal to a debugger. */
  debug(baseline: T["baseline"], job: Job<T>): void | Promise<void>;
  /** Makes the run in some role, and tells what it computes through memory that the coordinator shares by `fd`. */
  log?(baseline: T["baseline"], job: Job<T>, role: unknown, fd: number): Promise<unknown>;
}

/** `failed` is the harness's failure, never the target's. */
export type Attempt<T extends Shapes> = { kind: "finished"; result: T["result"] } | { kind: "failed"; reason: string };

export interface RunFile {
  /** Relative to the run's folder. */
  path: string;
  data: string | Uint8Array;
  isExecutable?: boolean;
}

export interface RunReport<T extends Shapes = Shapes> {
  outcome: string;
  record: T["record"];
  facets: Facets;
  files: RunFile[];
  /** For the log alone, as it need not be the same another time. */
  remark?: string;
  /** A line for the log of findings, where the run is one. */
  finding?: string;
}

export interface RecordedRun<T extends Shapes = Shapes> {
  index: number;
  seed: Seed;
  outcome: string;
  record: T["record"];
}

export interface PlannedRun<T extends Shapes = Shapes> extends RecordedRun<T> {
  plan: T["plan"];
  facets: Facets;
}

/** Lives beside the workers, so that what is costly to load, such as debug info, is loaded once. */
export interface RecordBuilder<T extends Shapes> extends Disposable {
  describe(plan: T["plan"], attempt: Attempt<T>): Promise<RunReport<T>>;
}

export interface FinishContext<T extends Shapes> {
  baseline: T["baseline"];
  log(message: string): void;
  run(index: number): PlannedRun<T>;
  /** Of a variant that has been profiled. */
  profile(variant: T["variant"]): T["profile"];
  /** Makes one more run, which is not stored. */
  attempt(plan: T["plan"]): Promise<Attempt<T>>;
  /** Into the campaign's folder, and into the store under its path. */
  writeFile(file: RunFile): void;
  /** Into the store alone, for the report. */
  attach(name: string, text: string): void;
}

export interface Picked<T extends Shapes> {
  variant: T["variant"];
  profile: T["profile"];
}

/**
 * One way of changing one thing per run. Resume, replay and parallelism are the core's, and come for free.
 * What only some kinds of campaign can do is beside it, in a `CampaignKind`.
 */
export interface Stage {
  runs: number;
  /** Of one of them, on average. Only the ratios between stages matter. */
  cost: number;
}

export interface Experiment<T extends Shapes = Shapes> {
  kind: string;
  /** The URL of a module that exports this as `experiment`, for workers to import. */
  module: string;
  /** Must include ERROR. */
  outcomes: readonly string[];
  /** The outcomes that say nothing of the target, and are left out of every rate. */
  unrated: readonly string[];

  requirements(spec: T["spec"]): Requirement[];
  /** Checks the set-up and measures the baseline, once. */
  prepare(spec: T["spec"], context: PrepareContext<T>): Promise<Prepared<T>>;
  /** Pure. A kind with a `VariantPool` gets the variant that was picked for the run, and `rng` goes on from there. */
  plan(baseline: T["baseline"], index: number, rng: Rng, picked?: Picked<T>): T["plan"];
  /** For a campaign whose runs differ much in cost from one part to the next. Its parts, in order. */
  stages?(baseline: T["baseline"], profileOf: FinishContext<T>["profile"]): Stage[];
  /** The most jobs that a runner is given at once. */
  batchSize(baseline: T["baseline"]): number;
  createRunner(context: RunnerContext): Runner<T> | Promise<Runner<T>>;
  createRecordBuilder(spec: T["spec"], baseline: T["baseline"]): RecordBuilder<T>;
  /** Looks across a complete campaign, or shard. `runs` can be read more than once. */
  finish(runs: Iterable<RecordedRun<T>>, context: FinishContext<T>): Finding[] | Promise<Finding[]>;
}
