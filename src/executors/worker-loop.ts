// What a worker process does. It answers one request at a time.

import { mkdirSync, writeFileSync } from "node:fs";
import type { Experiment, Runner, Shapes } from "../campaign/experiment.js";
import { codeOf, HostError, messageOf } from "../host/errors.js";
import { dieWithParent } from "../host/orphans.js";
import { removeTree } from "../host/remove-tree.js";
import { type Reply, type Request, SHARED_FD } from "./protocol.js";

/** Loads the module that an experiment names as its own. */
export type ImportExperiment = (url: string) => Promise<{ experiment: Experiment }>;

let importExperiment: ImportExperiment;
let runner: Runner<Shapes>;
let baseline: unknown;

/** Awaited, because the next run blocks the event loop, and a half-sent reply would wait for it. */
function reply(message: Reply): Promise<void> {
  return new Promise((resolve) => process.send?.(message, () => resolve()));
}

async function start(request: Extract<Request, { kind: "start" }>): Promise<void> {
  const { scratch, workersOnDisk, timeoutMs } = request;
  removeTree(scratch);
  mkdirSync(scratch, { recursive: true });

  const { experiment } = await importExperiment(request.module);
  // A short message is written at once, even while a run blocks the event loop.
  const onProgress = (message: string): void => void reply({ kind: "progress", message });
  runner = await experiment.createRunner({ scratch, workersOnDisk, timeoutMs, onProgress });
}

async function serve(request: Request): Promise<void> {
  switch (request.kind) {
    case "start":
      return start(request);
    case "baseline":
      baseline = request.baseline;
      if (request.warmState) runner.warmUp?.(request.warmState);
      return;
    case "profile":
      return reply({ kind: "value", value: await runner.profile(request.variant) });
    case "warm state":
      return reply({ kind: "value", value: runner.warmState?.() });
    case "run":
      for await (const value of runner.run(baseline, request.jobs)) await reply({ kind: "value", value });
      return;
    case "log":
      return reply({ kind: "value", value: await runner.log?.(baseline, request.job, request.role, SHARED_FD) });
    case "debug":
      return runner.debug(baseline, request.job);
  }
}

/** When a run takes all the memory, the kernel is to kill it or its worker, and not the coordinator. Runs inherit this. */
function dieFirstWithoutMemory(): void {
  try {
    writeFileSync("/proc/self/oom_score_adj", "1000");
  } catch {
    // Some containers forbid it. The kernel then goes by size alone.
  }
}

async function answer(request: Request): Promise<void> {
  try {
    await serve(request);
    await reply({ kind: "done" });
  } catch (error) {
    const isHosts = error instanceof HostError || codeOf(error) === "ENOSPC" || codeOf(error) === "EDQUOT";
    await reply({ kind: "failed", blame: isHosts ? "host" : "run", message: messageOf(error) });
  }
}

export function serveRequests(importer: ImportExperiment): void {
  importExperiment = importer;
  // A worker blocked in a wait would not notice that its channel has closed.
  dieWithParent();
  dieFirstWithoutMemory();
  // Ctrl-C reaches a worker only when it shares the terminal with a debugger, and is then meant for that.
  process.on("SIGINT", () => {});
  process.on("message", (request: Request) => void answer(request));
  process.on("disconnect", () => process.exit());
}
