import { availableParallelism } from "node:os";
import type { ExecutorFactory } from "../campaign/executor.js";
import type { HostOptions } from "../campaign/options.js";
import { LocalExecutor } from "../executors/local.js";

/** Runs a campaign on this machine, as the options say. */
export function localExecutor({ jobs, sandbox = true }: HostOptions, interactive = false): ExecutorFactory {
  return ({ experiment, spec, scratch, timeoutSeconds }) =>
    new LocalExecutor({
      module: experiment.module,
      width: jobs ?? Math.min(512, availableParallelism() * (experiment.workersPerCore?.(spec) ?? 1)),
      scratch,
      timeoutMs: timeoutSeconds && timeoutSeconds * 1000,
      sandbox,
      interactive,
    });
}
