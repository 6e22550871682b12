import { chownSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Executor } from "../campaign/executor.js";
import type { Attempt, Job, Profiled, Shapes } from "../campaign/experiment.js";
import { HostError, messageOf, UsageError } from "../host/errors.js";
import { removeTree } from "../host/remove-tree.js";
import { accessHint, assertSandbox, SANDBOX_SCRATCH } from "../host/sandbox.js";
import { type User, userOf } from "../host/users.js";
import { RequestFailed, Worker, WorkerDied, type WorkerOptions, WorkerStuck } from "./worker.js";

/** How many workers one request may outlive before the request is blamed. */
const MOST_TRIES = 3;
/** How long a worker may be silent. A runner's own limits end a run far sooner, so this is for its failures alone. */
const SILENCE_LIMIT = { ms: 600_000, msPerJob: 60_000, factor: 100, untimedRunMs: 60_000 };

/** Why work fails that was under way when the executor was disposed of. */
export const STOPPED = "the campaign was stopped";

export interface LocalOptions extends Omit<WorkerOptions, "sandbox" | "user"> {
  sandbox: boolean;
  keepsRoot: boolean;
  /** The name of whom the workers run as. */
  user?: string;
  /** Whether even sandboxed runs work in `scratch`, and not in memory. */
  isOnDisk: boolean;
  module: string;
  width: number;
  /** Removed at the end. */
  scratch: string;
  timeoutMs: number | undefined;
  /** The campaign's, as text, for the sandbox to show the files that they name. */
  settings?: string;
  /** Replaces the time for which a worker may be silent. */
  silenceLimitMs?: number;
}

interface Slot {
  name: string;
  worker?: Worker;
}

/** A pool of worker processes, each in a sandbox of its own, started when first needed and replaced when they die. */
export class LocalExecutor implements Executor {
  readonly width: number;
  readonly #options: LocalOptions;
  readonly #user: User | undefined;
  readonly #slots: Slot[];
  /** The last to be used comes first, so that no worker is started while one that has warmed up is free. */
  readonly #idle: Slot[];
  readonly #waiting: ((slot: Slot) => void)[] = [];
  #closing: Promise<void> | undefined;
  /** What the worker that made the first profile has passed on to the others. */
  #warm: { from: Worker; state: Buffer | undefined } | undefined;

  constructor(options: LocalOptions) {
    if (options.sandbox) assertSandbox();
    this.#options = options;
    this.#user = options.user === undefined ? undefined : userOf(options.user);
    if (!options.sandbox && this.#user && ![0, this.#user.uid].includes(process.getuid?.() ?? 0)) {
      throw new UsageError("without the sandbox, only root can pass --user");
    }
    this.width = options.width;
    this.#slots = Array.from({ length: options.width }, (_, number) => ({ name: String(number) }));
    this.#idle = [...this.#slots];
  }

  /** Workers start when they are needed. This is for learning whether one can. */
  startWorker(): Promise<void> {
    return this.#withWorker(async () => {});
  }

  async profile(variant: unknown, onProgress?: (message: string) => void): Promise<Profiled<Shapes>> {
    let profiled: unknown;
    try {
      await this.#withWorker(async (worker) => {
        worker.onProgress = onProgress;
        await worker.request({ kind: "profile", variant }, (value) => {
          profiled = value;
        });
        if (this.width === 1 || this.#warm) return;
        await worker.request({ kind: "warm state" }, (state) => {
          this.#warm = { from: worker, state: state as Buffer | undefined };
        });
      });
    } catch (error) {
      if (error instanceof WorkerDied) throw new HostError(`during a fault-free run, ${error.message}`);
      throw error instanceof RequestFailed ? new UsageError(error.message) : error;
    }
    return profiled as Profiled<Shapes>;
  }

  async run(
    baseline: unknown,
    jobs: readonly Job<Shapes>[],
    report: (job: Job<Shapes>, attempt: Attempt<Shapes>) => void,
  ): Promise<void> {
    const remaining = [...jobs];
    const settleNext = (attempt: Attempt<Shapes>): void => report(remaining.shift() as Job<Shapes>, attempt);
    const onResult = (result: unknown): void => settleNext({ kind: "finished", result });
    // A runner may hold its results back, so once a batch has failed, only single jobs show which is to blame.
    for (let size = jobs.length; remaining.length > 0; size = 1) {
      const batch = remaining.slice(0, size);
      const send = async (worker: Worker): Promise<void> => {
        await this.#sendBaseline(worker, baseline);
        await worker.request({ kind: "run", jobs: batch }, onResult, this.#silenceLimitFor(batch));
      };
      try {
        await this.#withWorker(send, () => size === 1 && remaining[0] === batch[0]);
      } catch (error) {
        if (!isRunsFault(error)) throw error;
        if (size === 1 && remaining[0] === batch[0]) settleNext({ kind: "failed", reason: error.message });
      }
    }
  }

  async #sendBaseline(worker: Worker, baseline: unknown): Promise<void> {
    if (worker.hasBaseline) return;
    const warmState = this.#warm?.from === worker ? undefined : this.#warm?.state;
    await worker.request({ kind: "baseline", baseline, warmState });
    worker.hasBaseline = true;
  }

  #silenceLimitFor(jobs: readonly Job<Shapes>[]): number {
    const { silenceLimitMs, timeoutMs = 0 } = this.#options;
    const slowest = Math.max(timeoutMs, ...jobs.map(({ timing }) => timing?.wallMs ?? SILENCE_LIMIT.untimedRunMs));
    return silenceLimitMs ?? SILENCE_LIMIT.ms + jobs.length * (SILENCE_LIMIT.msPerJob + SILENCE_LIMIT.factor * slowest);
  }

  async debug(baseline: unknown, job: Job<Shapes>): Promise<void> {
    try {
      await this.#withWorker(async (worker) => {
        await this.#sendBaseline(worker, baseline);
        await worker.request({ kind: "debug", job });
      });
    } catch (error) {
      throw isRunsFault(error) ? new UsageError(error.message) : error;
    }
  }

  /** A second try would log the run twice, so there is none. */
  async log(baseline: unknown, job: Job<Shapes>, role: unknown): Promise<unknown> {
    let logged: unknown;
    const send = async (worker: Worker): Promise<void> => {
      await this.#sendBaseline(worker, baseline);
      await worker.request({ kind: "log", job, role }, (value) => {
        logged = value;
      });
    };
    try {
      await this.#withWorker(send, () => false);
    } catch (error) {
      throw isRunsFault(error) ? new HostError(`run ${job.index} could not be made again: ${error.message}`) : error;
    }
    return logged;
  }

  async #withWorker(work: (worker: Worker) => Promise<void>, mayRetry = (): boolean => true): Promise<void> {
    const slot = this.#idle.shift() ?? (await new Promise<Slot>((resolve) => this.#waiting.push(resolve)));
    try {
      for (let tries = 1; ; tries++) {
        let isStarted = false;
        try {
          const worker = await this.#liveWorker(slot);
          isStarted = true;
          return await work(worker);
        } catch (error) {
          if (this.#closing) throw new HostError(STOPPED);
          const mostTries = error instanceof WorkerStuck ? MOST_TRIES - 1 : MOST_TRIES;
          if (error instanceof WorkerDied && tries < mostTries && (!isStarted || mayRetry())) continue;
          throw isStarted
            ? error
            : new HostError(`cannot start a worker: ${messageOf(error)}${accessHint(messageOf(error))}`);
        }
      }
    } finally {
      const next = this.#waiting.shift();
      if (next) next(slot);
      else this.#idle.unshift(slot);
    }
  }

  async #liveWorker(slot: Slot): Promise<Worker> {
    if (this.#closing) throw new Error("the executor is closed");
    if (slot.worker?.isAlive) return slot.worker;
    const { module, sandbox, keepsRoot, isOnDisk, settings, interactive, sharedFd, timeoutMs } = this.#options;
    const own = isOnDisk || !sandbox ? join(this.#options.scratch, slot.name) : undefined;
    if (own !== undefined) mkdirSync(own, { recursive: true });
    const user = this.#user;
    const inSandbox = { sandbox: { keepsRoot, user, settings, scratch: own } };
    slot.worker = new Worker({ interactive, sharedFd, ...(sandbox ? inSandbox : { sandbox: undefined, user }) });
    if (own !== undefined && user && !sandbox) chownSync(own, user.uid, user.gid);
    // Another user could not make the folder anew, but only one within it.
    const scratch = sandbox || own === undefined ? join(SANDBOX_SCRATCH, "worker") : user ? join(own, "worker") : own;
    const workersOnDisk = own === undefined ? 1 : this.width;
    await slot.worker.request({ kind: "start", module, scratch, workersOnDisk, timeoutMs });
    return slot.worker;
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#closing ??= Promise.all(this.#slots.map(({ worker }) => worker?.[Symbol.asyncDispose]())).then(() =>
      removeTree(this.#options.scratch),
    );
    return this.#closing;
  }
}

function isRunsFault(error: unknown): error is Error {
  return error instanceof RequestFailed || error instanceof WorkerDied;
}
