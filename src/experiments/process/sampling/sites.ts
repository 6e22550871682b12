// What one way of choosing sites has to give the runner. `instructions/` and `ops/` are the two.
import type { Job, Profiled } from "../../../campaign/experiment.js";
import type { Judge } from "../oracle/verdict.js";
import type { ProcessShapes } from "../run/result.js";
import type { Testbed } from "../run/testbed.js";
import type { Trigger } from "../trigger/trigger.js";

/** `afresh` takes no shortcut. `control` goes to the site and makes no fault. */
export type RunMode = "usual" | "afresh" | "control";

export type MakeRun<T extends ProcessShapes> = (job: Job<T>, mode: RunMode) => Promise<T["result"]>;

/** The sites of one campaign, on one worker. */
export interface Sites<T extends ProcessShapes> {
  readonly testbed: Testbed;
  readonly judge: Judge;
  /** Starts a job's run. */
  start(job: Job<T>, mode: RunMode): Trigger;
  /** Gives the result of each job, and has any run made again that is in doubt. */
  runBatch(jobs: readonly Job<T>[], make: MakeRun<T>): Promise<T["result"][]>;
}

/** Lives in a worker. */
export interface SiteSource<T extends ProcessShapes> {
  /** Finds the sites, by fault-free runs. */
  profile(variant: T["variant"]): Promise<Profiled<T>>;
  /** See `Runner.warmState`. */
  warmState?(): Buffer | undefined;
  /** Before the worker's first run. */
  open(baseline: T["baseline"], warmState?: Buffer): Sites<T> | Promise<Sites<T>>;
}
