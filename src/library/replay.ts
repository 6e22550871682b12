import { type ExportedRun, exportedRun } from "../campaign/exported-run.js";
import { checkOptions, HOST_OPTIONS, type HostOptions } from "../campaign/options.js";
import { debugRun, type ReplayParts, replayRun, storedRun } from "../campaign/replay.js";
import { Store } from "../campaign/store.js";
import { experimentOf } from "./kinds.js";
import { localExecutor } from "./local-executor.js";

export interface ReplayResult {
  original: ExportedRun;
  replayed: ExportedRun;
  /** Whether the outcome is the same. */
  held: boolean;
  /** False if the campaign's fault-free runs already differed, so that a replay was never promised to be exact. */
  repeatable: boolean;
}

function partsFor(store: Store, options: HostOptions, interactive: boolean): ReplayParts {
  checkOptions(HOST_OPTIONS, options);
  const createExecutor = localExecutor({ ...options, jobs: 1 }, interactive);
  return { experiment: experimentOf(store.header.kind), store, createExecutor, hooks: options };
}

/** Repeats one run, and changes nothing in the campaign. */
export async function replay(dir: string, index: number, options: HostOptions = {}): Promise<ReplayResult> {
  using store = Store.openToRead(dir);
  const original = storedRun(store, index);
  const replayed = await replayRun(partsFor(store, options, false), original);
  return {
    original: exportedRun(original),
    replayed: exportedRun(replayed),
    held: replayed.outcome === original.outcome,
    repeatable: store.header.repeatable,
  };
}

/** Repeats one run up to its fault, then gives this process's terminal to a debugger. */
export async function debug(dir: string, index: number, options: HostOptions): Promise<void> {
  using store = Store.openToRead(dir);
  await debugRun(partsFor(store, options, true), storedRun(store, index));
}
