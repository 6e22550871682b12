import { randomUUID } from "node:crypto";
import { accessSync, constants, mkdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import type { ExecutorFactory } from "../campaign/executor.js";
import type { HostOptions } from "../campaign/options.js";
import { LocalExecutor } from "../executors/local.js";
import { messageOf, UsageError } from "../host/errors.js";

function assertUsable(workdir: string): void {
  try {
    mkdirSync(workdir, { recursive: true });
    accessSync(workdir, constants.W_OK);
  } catch (error) {
    throw new UsageError(`--workdir must be a folder that you can write to: ${messageOf(error)}`);
  }
}

/** Runs a campaign on this machine, as the options say. */
export function localExecutor(
  { jobs, sandbox = true, workdir }: HostOptions,
  interactive = false,
  sharedFd?: number,
): (...campaign: Parameters<ExecutorFactory>) => LocalExecutor {
  if (workdir !== undefined) assertUsable(workdir);
  return ({ kind: { experiment, workers }, spec, scratch, timeoutSeconds }) =>
    new LocalExecutor({
      module: experiment.module,
      width: jobs ?? Math.min(512, availableParallelism() * (workers?.perCore(spec) ?? 1)),
      scratch: workdir === undefined ? scratch : resolve(workdir, `upset-${randomUUID()}`),
      isOnDisk: workdir !== undefined,
      user: workers?.user?.(spec),
      keepsRoot: workers?.keepsRoot ?? false,
      timeoutMs: timeoutSeconds && timeoutSeconds * 1000,
      settings: JSON.stringify(spec),
      sandbox,
      interactive,
      sharedFd,
    });
}
