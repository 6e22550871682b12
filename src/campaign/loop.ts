import { HostError, UsageError } from "../host/errors.js";
import { watchBinaries } from "./binaries.js";
import type { Executor } from "./executor.js";
import type { Attempt, Experiment, Job, Scribe, Shapes } from "./experiment.js";
import type { CampaignFolder } from "./folder.js";
import { Profiles } from "./profiles.js";
import { rngFor } from "./seeds.js";
import type { Store } from "./store.js";

export interface Progress {
  done: number;
  total: number;
  counts: Readonly<Record<string, number>>;
  /** Under a time limit, which may end the campaign before `total`. */
  msLeft?: number;
}

export interface LoopParts<T extends Shapes> {
  experiment: Experiment<T>;
  store: Store;
  folder: CampaignFolder;
  executor: Executor<T>;
  scribe: Scribe<T>;
  /** By `performance.now()`. No new run is handed out after it. */
  deadline: number;
  /** Nor after this. */
  finish: AbortSignal | undefined;
  onProgress: ((progress: Progress) => void) | undefined;
}

/** Plans, runs and stores every run that the store lacks. */
export class Loop<T extends Shapes> {
  readonly #parts: LoopParts<T>;
  readonly #profiles: Profiles<T>;
  readonly #assertSameBinaries: () => void;
  readonly #counts: Record<string, number>;
  /** Every index below it is stored or under way. */
  #next: number;
  /** Even when the time is up, no gap is left below it. */
  readonly #leastRuns: number;

  constructor(parts: LoopParts<T>) {
    this.#parts = parts;
    this.#profiles = new Profiles(parts.store, parts.executor);
    this.#next = parts.store.prefixLength();
    this.#leastRuns = Math.max(1, parts.store.lastIndex() + 1);
    this.#assertSameBinaries = watchBinaries(parts.store.header.binaries);
    this.#counts = parts.store.counts();
  }

  /** On failure it ends the executor, waits until what had finished is stored, and throws the first error. */
  async run(): Promise<void> {
    const { executor, store } = this.#parts;
    this.#announce();
    const errors: unknown[] = [];
    // Twice as many as workers, so that a worker's next batch is ready while its last is being stored.
    const feeders = Array.from({ length: executor.width * 2 }, () =>
      this.#feed().catch(async (error: unknown) => {
        errors.push(error);
        await executor[Symbol.asyncDispose]();
      }),
    );
    await Promise.all(feeders);
    if (errors.length > 0) throw errors[0];
    if (store.header.timelimitSeconds === undefined && this.#next === store.header.runs) return;
    store.endAt(this.#next);
    this.#announce();
  }

  async #feed(): Promise<void> {
    const { store, executor } = this.#parts;
    for (let indexes = this.#take(); indexes.length > 0; indexes = this.#take()) {
      const planned = await Promise.all(indexes.map((index) => this.#plan(index)));
      const jobs = planned.filter((job) => job !== undefined);
      const storing: Promise<void>[] = [];
      try {
        await executor.run(store.header.baseline, jobs, (job, attempt) => {
          const stored = this.#store(job.index, job.plan, attempt);
          stored.catch(() => {}); // Awaited below, once the batch is over.
          storing.push(stored);
        });
      } finally {
        await Promise.all(storing);
      }
    }
  }

  /** Batches shrink toward the end, so that no worker is left with much while the others are idle. */
  #take(): number[] {
    const { experiment, store, executor, deadline, finish } = this.#parts;
    const end = performance.now() < deadline && !finish?.aborted ? store.header.runs : this.#leastRuns;
    const count = Math.min(experiment.batchSize(store.header.baseline), (end - this.#next) / executor.width);
    const indexes: number[] = [];
    for (; indexes.length < count && this.#next < end; this.#next++) {
      if (!store.hasRun(this.#next)) indexes.push(this.#next);
    }
    return indexes;
  }

  /** Undefined if the run's variant fails with no fault in it. The run is then stored as the harness's failure. */
  async #plan(index: number): Promise<Job<T> | undefined> {
    const { experiment, store } = this.#parts;
    const { baseline, baseSeed } = store.header;
    const rng = rngFor(baseSeed + index);
    if (!experiment.pickVariant) return { index, plan: experiment.plan(baseline, index, rng), timing: undefined };

    const variant = experiment.pickVariant(baseline, rng);
    try {
      const { profile, timing } = await this.#profiles.of(variant);
      return { index, plan: experiment.plan(baseline, index, rng, { variant, profile }), timing };
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      const plan = experiment.planFailedVariant?.(baseline, variant);
      if (plan === undefined) throw new HostError(error.message);
      await this.#store(index, plan, { kind: "failed", reason: error.message });
      return undefined;
    }
  }

  async #store(index: number, plan: T["plan"], attempt: Attempt<T>): Promise<void> {
    const { store, folder, scribe } = this.#parts;
    this.#assertSameBinaries();
    const { files, remark, finding, ...report } = await scribe.describe(plan, attempt);
    folder.writeRunFiles(index, files);
    store.addRun({ index, plan, ...report });
    if (finding !== undefined) folder.logFinding(index, finding);

    this.#counts[report.outcome] = (this.#counts[report.outcome] ?? 0) + 1;
    this.#announce();
    const detail = report.record.detail === undefined ? "" : ` ${JSON.stringify(report.record.detail)}`;
    folder.log(`run ${index}: ${report.outcome}${detail}${remark ? ` [${remark}]` : ""}`);
  }

  #announce(): void {
    const done = Object.values(this.#counts).reduce((sum, count) => sum + count, 0);
    const { store, deadline, onProgress } = this.#parts;
    const limit = store.header.timelimitSeconds && { msLeft: Math.max(0, deadline - performance.now()) };
    onProgress?.({ done, total: store.header.runs, counts: { ...this.#counts }, ...limit });
  }
}
