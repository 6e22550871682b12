import type { Attempt, Experiment, Job, Profiled, Shapes } from "./experiment.js";

/** Where runs happen. Disposing of it ends all work at once, and what was waiting rejects. */
export interface Executor<T extends Shapes = Shapes> extends AsyncDisposable {
  /** How many batches run at once. */
  readonly width: number;
  profile(variant: T["variant"]): Promise<Profiled<T>>;
  /** Reports each job exactly once. It rejects only if the campaign cannot go on. */
  run(
    baseline: T["baseline"],
    jobs: readonly Job<T>[],
    report: (job: Job<T>, attempt: Attempt<T>) => void,
  ): Promise<void>;
  debug(baseline: T["baseline"], job: Job<T>): Promise<void>;
}

/** Makes one run, apart from any loop. */
export function attemptOne<T extends Shapes>(
  executor: Executor<T>,
  baseline: T["baseline"],
  job: Job<T>,
): Promise<Attempt<T>> {
  return new Promise((resolve, reject) => {
    executor.run(baseline, [job], (_job, attempt) => resolve(attempt)).catch(reject);
  });
}

export type ExecutorFactory = (campaign: {
  experiment: Experiment;
  spec: unknown;
  /** Where runs may work if they have no sandbox. */
  scratch: string;
  timeoutSeconds?: number;
}) => Executor;
