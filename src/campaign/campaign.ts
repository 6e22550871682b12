import { codeOf, HostError, messageOf, UsageError } from "../host/errors.js";
import { assertMet } from "../host/requirements.js";
import { assertSameBinaries, hashBinaries } from "./binaries.js";
import { attemptOne, type Executor, type ExecutorFactory } from "./executor.js";
import type { Experiment, FinishContext, Profiled, Shapes, StoredRun } from "./experiment.js";
import { CampaignFolder } from "./folder.js";
import { Loop, type Progress } from "./loop.js";
import { profileKey } from "./profiles.js";
import { chooseBaseSeed } from "./seeds.js";
import { type Header, Store } from "./store.js";
import { type Summary, summaryOf } from "./summary.js";
import { writeSummary } from "./summary-file.js";

/** How a caller follows and stops a campaign. */
export interface Hooks {
  /** Aborting it stops the campaign at once. Finished runs are kept, and the result covers them. */
  signal?: AbortSignal;
  /** Aborting this ends it as its time limit would: what is under way is finished, and the campaign is complete. */
  finish?: AbortSignal;
  onLog?: (message: string) => void;
  onProgress?: (progress: Progress) => void;
}

export interface Settings {
  out: string;
  runs: number;
  seed?: number;
  timeout?: number;
  timelimit?: number;
}

export interface CampaignResult {
  dir: string;
  summary: Summary;
  /** False if it was stopped before its end, and `resume` has more to do. */
  isComplete: boolean;
}

interface Session extends AsyncDisposable {
  experiment: Experiment;
  folder: CampaignFolder;
  executor: Executor;
  hooks: Hooks;
  startedAt: number;
  log(message: string): void;
}

function openSession(experiment: Experiment, folder: CampaignFolder, executor: Executor, hooks: Hooks): Session {
  const stop = (): void => void executor[Symbol.asyncDispose]();
  hooks.signal?.addEventListener("abort", stop);
  if (hooks.signal?.aborted) stop();
  return {
    experiment,
    folder,
    executor,
    hooks,
    startedAt: performance.now(),
    log(message: string): void {
      hooks.onLog?.(message);
      folder.log(message);
    },
    async [Symbol.asyncDispose](): Promise<void> {
      hooks.signal?.removeEventListener("abort", stop);
      await executor[Symbol.asyncDispose]();
    },
  };
}

/** The store is made last, so that a failed preflight leaves a folder that can be used again. */
async function prepare(session: Session, spec: unknown, baseSeed: number, settings: Settings): Promise<Store> {
  const { experiment, executor, folder, hooks, log } = session;
  const profiles: [string, Profiled<Shapes>][] = [];
  const profile = async (variant: unknown): Promise<Profiled<Shapes>> => {
    const profiled = await executor.profile(variant);
    profiles.push([profileKey(variant), profiled]);
    return profiled;
  };

  const context = { profile, log, signal: hooks.signal, timeoutMs: settings.timeout && settings.timeout * 1000 };
  const { baseline, binaries, repeatable, size, sampling } = await experiment.prepare(spec, context);
  const { kind, outcomes, unrated } = experiment;
  const store = Store.create(folder.path, {
    ...{ kind, spec, baseline, baseSeed, runs: size ?? settings.runs, outcomes, unrated, repeatable, sampling },
    binaries: await hashBinaries(binaries),
    timeoutSeconds: settings.timeout,
    timelimitSeconds: settings.timelimit,
    startedAt: new Date().toISOString(),
  });
  for (const [key, profiled] of profiles) store.addProfile(key, profiled);
  return store;
}

function finishContext({ executor, folder, log }: Session, store: Store): FinishContext<Shapes> {
  const { baseline } = store.header;
  return {
    baseline,
    log,
    run: (index) => store.run(index) as StoredRun,
    profile: (variant) => store.profile(profileKey(variant))?.profile,
    attempt: (plan) => attemptOne(executor, baseline, { index: store.header.runs, plan, timing: undefined }),
    writeFile: (file) => folder.writeFile(file),
  };
}

async function complete(session: Session, store: Store): Promise<CampaignResult> {
  const { experiment, folder, executor, hooks, startedAt } = session;
  const { spec, baseline, timelimitSeconds = Infinity } = store.header;
  const deadline = startedAt + 1000 * timelimitSeconds;
  const summarize = async (): Promise<Summary> => {
    const summary = summaryOf(store);
    await writeSummary(folder.path, store, summary, experiment.summarize?.(spec, baseline));
    return summary;
  };

  try {
    using scribe = experiment.createScribe(spec, baseline);
    await new Loop({
      experiment,
      store,
      folder,
      executor,
      scribe,
      deadline,
      finish: hooks.finish,
      onProgress: hooks.onProgress,
    }).run();
    if (!store.findings()) store.setFindings(await experiment.finish(store.runs(), finishContext(session, store)));
  } catch (error) {
    if (!hooks.signal?.aborted) {
      await summarize().catch(() => {}); // The first error is the one to report.
      throw error;
    }
    folder.log("interrupted");
  }
  const summary = await summarize();
  folder.log(`outcomes of ${summary.runs_counted} runs: ${JSON.stringify(summary.outcome_counts)}`);
  return { dir: folder.path, summary, isComplete: store.findings() !== undefined };
}

/** A folder that cannot be written to is the user's to mend, and gets no stack trace. */
async function explained<R>(dir: string, work: () => Promise<R>): Promise<R> {
  try {
    return await work();
  } catch (error) {
    const code = codeOf(error) ?? "";
    if (code.startsWith("SQLITE_BUSY")) throw new UsageError(`another program has the campaign in ${dir} open`);
    if (/^(EACCES|EROFS|SQLITE_(READONLY|CANTOPEN))/.test(code)) {
      throw new UsageError(`cannot run a campaign in ${dir}: ${messageOf(error)}`);
    }
    if (/^(ENOSPC|EDQUOT|EFBIG|SQLITE_(FULL|IOERR))/.test(code)) {
      throw new HostError(`cannot write to ${dir}; is the disk full? ${messageOf(error)}`);
    }
    throw error;
  }
}

export function startCampaign(
  experiment: Experiment,
  spec: unknown,
  settings: Settings,
  createExecutor: ExecutorFactory,
  hooks: Hooks,
): Promise<CampaignResult> {
  return explained(settings.out, async () => {
    const baseSeed = chooseBaseSeed(settings.seed, settings.runs, experiment.seedRange?.(spec));
    assertMet(experiment.requirements(spec));
    using folder = CampaignFolder.create(settings.out);
    const executor = createExecutor({ experiment, spec, scratch: folder.scratch, timeoutSeconds: settings.timeout });
    await using session = openSession(experiment, folder, executor, hooks);

    session.log(`${experiment.kind} campaign in ${folder.path}, with -j ${executor.width}`);
    session.log(`base_seed=${baseSeed}: repeat it with --seed ${baseSeed}`);
    using store = await prepare(session, spec, baseSeed, settings).catch((error: unknown) => {
      hooks.signal?.throwIfAborted();
      folder.log(`preflight failed: ${messageOf(error)}`);
      throw error;
    });
    return await complete(session, store);
  });
}

/** Makes sure that a stored campaign can run here exactly as it did. */
export async function restore(experiment: Experiment, header: Header, hooks: Hooks): Promise<void> {
  assertMet(experiment.requirements(header.spec));
  const log = (message: string): void => hooks.onLog?.(message);
  await experiment.restore?.(header.spec, header.baseline, { log, signal: hooks.signal });
  await assertSameBinaries(header.binaries);
}

export function resumeCampaign(
  experimentOf: (kind: string) => Experiment,
  dir: string,
  createExecutor: ExecutorFactory,
  hooks: Hooks,
): Promise<CampaignResult> {
  return explained(dir, async () => {
    const experiment = experimentOf(Store.headerOf(dir).kind);
    using folder = CampaignFolder.reopen(dir);
    using store = Store.openToWrite(dir);
    await restore(experiment, store.header, hooks);
    const executor = createExecutor({ ...store.header, experiment, scratch: folder.scratch });
    await using session = openSession(experiment, folder, executor, hooks);

    session.log(`resuming the campaign in ${folder.path}, with -j ${executor.width}`);
    return await complete(session, store);
  });
}
