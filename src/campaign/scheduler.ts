import { outlastingFullDisk } from "../host/disk.js";
import type { Shard } from "../schemas/campaign.js";
import { sum } from "../stats/sum.js";
import type { RunReport, Stage } from "./experiment.js";
import type { CampaignFolder } from "./folder.js";
import { secretsOf } from "./secrets.js";
import { runsBelow, WHOLE } from "./shard.js";
import type { Store } from "./store.js";

export interface Progress {
  done: number;
  total: number;
  counts: Readonly<Record<string, number>>;
  /** Under a time limit, which may end the campaign before `total`. */
  msLeft?: number;
  /** Where the parts of a campaign differ in cost: the share of its work that is done. */
  workDone?: number;
}

/** A run as it is ready to be stored, wherever it was made. */
export interface MadeRun extends RunReport {
  index: number;
  plan: unknown;
}

export interface SchedulerParts {
  store: Store;
  folder: CampaignFolder;
  /** By `performance.now()`. No new run is handed out after it. */
  deadline: number;
  /** Nor after this. */
  finish: AbortSignal | undefined;
  onProgress: ((progress: Progress) => void) | undefined;
  stages?: readonly Stage[];
}

/** Runs end nearly in the order of their indexes. */
export function workDone(stages: readonly Stage[], shareOfRuns: number): number {
  let left = shareOfRuns * sum(stages.map(({ runs }) => runs));
  const done = stages.map(({ runs, cost }) => {
    const own = Math.min(runs, left);
    left -= own;
    return own * cost;
  });
  return sum(done) / sum(stages.map(({ runs, cost }) => runs * cost));
}

/** Hands out the runs that the store lacks, and stores each once. */
export class Scheduler {
  readonly #parts: SchedulerParts;
  readonly #shard: Shard;
  readonly #counts: Record<string, number>;
  /** Every index below it is stored or handed out. */
  #next: number;
  /** Even when the time is up, no gap is left below it. */
  #leastEnd: number;

  constructor(parts: SchedulerParts) {
    this.#parts = parts;
    this.#shard = parts.store.header.shard ?? WHOLE;
    this.#next = parts.store.firstMissing();
    this.#leastEnd = Math.max(1, parts.store.lastIndex() + 1);
    this.#counts = parts.store.counts();
    this.#announce();
  }

  /** At most how many runs are still to be handed out. */
  get left(): number {
    const end = this.#isTimeUp() ? this.#leastEnd : this.#parts.store.header.runs;
    return Math.max(0, Math.ceil((end - this.#next) / this.#shard.of));
  }

  /** Empty once there is no more to do. */
  take(count: number): number[] {
    const indexes: number[] = [];
    for (; indexes.length < count && this.left > 0; this.#next += this.#shard.of) {
      if (!this.has(this.#next)) indexes.push(this.#next);
    }
    return indexes;
  }

  /** Whether the runs from this one on are no longer wanted, should they not have begun. */
  canSpare(first: number): boolean {
    return this.#isTimeUp() && first >= this.#leastEnd;
  }

  /** For the last that were handed out. */
  takeBack(first: number): void {
    this.#next = first;
  }

  has(index: number): boolean {
    return this.#parts.store.hasRun(index);
  }

  /** A run can be made twice, as when a worker was given up for dead. The first stands. */
  record(runs: readonly MadeRun[]): void {
    const added = outlastingFullDisk(() => this.#parts.store.inOneCommit(() => this.#add(runs)));
    for (const run of added) this.#tell(run);
  }

  /** Once all that was handed out is stored: fixes the size of a campaign that time has ended. */
  close(): void {
    const { store } = this.#parts;
    if (store.header.timelimitSeconds === undefined && this.#next >= store.header.runs) return;
    store.endAt(this.#next);
    this.#announce();
  }

  /** Gives those that were new. */
  #add(runs: readonly MadeRun[]): MadeRun[] {
    const { store, folder } = this.#parts;
    const added: MadeRun[] = [];
    for (const run of runs) {
      if (this.has(run.index)) continue;
      folder.writeRunFiles(run.index, run.files);
      store.addRun(run);
      added.push(run);
    }
    return added;
  }

  /** Only after its commit, so that the log names no run that the store lacks. */
  #tell({ index, outcome, record, remark, finding }: MadeRun): void {
    const { folder, store } = this.#parts;
    const secrets = secretsOf(store.header);
    if (finding !== undefined) folder.logFinding(index, secrets.hide(finding));
    this.#leastEnd = Math.max(this.#leastEnd, index + 1);
    this.#counts[outcome] = (this.#counts[outcome] ?? 0) + 1;
    this.#announce();
    const detail = record.detail ? ` ${JSON.stringify(secrets.hide(record.detail))}` : "";
    folder.log(`run ${index}: ${outcome}${detail}${remark ? ` [${remark}]` : ""}`);
  }

  #isTimeUp(): boolean {
    const { deadline, finish } = this.#parts;
    return performance.now() >= deadline || finish?.aborted === true;
  }

  #announce(): void {
    const done = sum(Object.values(this.#counts));
    const { store, deadline, onProgress, stages = [] } = this.#parts;
    const limit = store.header.timelimitSeconds && { msLeft: Math.max(0, deadline - performance.now()) };
    const total = runsBelow(this.#shard, store.header.runs);
    const work = stages.length > 1 && { workDone: workDone(stages, done / total) };
    onProgress?.({ done, total, counts: { ...this.#counts }, ...limit, ...work });
  }
}
