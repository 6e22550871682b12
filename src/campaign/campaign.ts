import { codeOf, HostError, messageOf, UsageError } from "../host/errors.js";
import { assertMet } from "../host/requirements.js";
import type { Secrets } from "../host/secrets.js";
import { quote } from "../host/shell.js";
import type { Gate, Header, Seed, Shard } from "../schemas/campaign.js";
import { hashBinaries } from "./binaries.js";
import { attemptOne, type Executor, type ExecutorFactory } from "./executor.js";
import type { FinishContext, PlannedRun, Profiled, Shapes } from "./experiment.js";
import { CampaignFolder } from "./folder.js";
import type { CampaignKind } from "./kind.js";
import type { Loop } from "./loop.js";
import { adopt, writeManifest } from "./manifest.js";
import { profileKey } from "./profiles.js";
import { restore } from "./restore.js";
import { type Progress, Scheduler } from "./scheduler.js";
import { secretsOf } from "./secrets.js";
import { chooseBaseSeed } from "./seeds.js";
import { SHARDS_NEED_A_SIZE, shardText } from "./shard.js";
import { assertMergeable } from "./siblings.js";
import { Store } from "./store.js";
import type { Summary } from "./summary.js";
import { summarize } from "./summary-file.js";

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
  seed?: Seed | bigint;
  /** Whether a seed of 0 asks for a drawn one. */
  drawsSeedAtZero?: boolean;
  timeout?: number;
  timelimit?: number;
  gates?: Gate[];
  shard?: Shard;
  prepareOnly?: boolean;
  /** The command line that repeats the campaign. */
  commandFor?(seed: Seed): string;
}

/** What the core leaves to others. */
export interface Services {
  createExecutor: ExecutorFactory;
  loop: Loop;
  /** Derives files from the store, however the campaign has ended. */
  publish(dir: string, store: Store, summary: Summary): Promise<void>;
}

export interface CampaignResult {
  dir: string;
  summary: Summary;
  /** False if it was stopped before its end, and `resume` has more to do. */
  isComplete: boolean;
}

interface Session extends AsyncDisposable {
  kind: CampaignKind;
  folder: CampaignFolder;
  executor: Executor;
  services: Services;
  hooks: Hooks;
  startedAt: number;
  secrets: Secrets;
  /** For the core's own messages. It hides nothing. */
  log(message: string): void;
}

function openSession(
  kind: CampaignKind,
  folder: CampaignFolder,
  header: Pick<Header, "spec" | "timeoutSeconds" | "command">,
  services: Services,
  hooks: Hooks,
): Session {
  const { spec, timeoutSeconds } = header;
  const executor = services.createExecutor({ kind, spec, timeoutSeconds, scratch: folder.scratch });
  const stop = (): void => void executor[Symbol.asyncDispose]();
  hooks.signal?.addEventListener("abort", stop);
  if (hooks.signal?.aborted) stop();
  return {
    kind,
    folder,
    executor,
    services,
    hooks,
    startedAt: performance.now(),
    secrets: secretsOf(header),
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

/** For messages that can quote a target. */
function hidingLog({ log, secrets }: Session): Session["log"] {
  return (message) => log(secrets.hide(message));
}

/** The store is made last, so that a failed preflight leaves a folder that can be used again. */
async function prepare(session: Session, spec: unknown, baseSeed: Seed, settings: Settings): Promise<Store> {
  const { kind, executor, folder, hooks, secrets } = session;
  const { experiment } = kind;
  const profiles: [string, Profiled<Shapes>][] = [];
  const profile = async (variant: unknown): Promise<Profiled<Shapes>> => {
    const profiled = await executor.profile(variant, (message) => session.log(`preflight: ${message}`));
    profiles.push([profileKey(variant), profiled]);
    return profiled;
  };

  const context = {
    profile,
    inspect: async (variant: unknown): Promise<unknown> => (await executor.profile(variant)).profile,
    folder: folder.path,
    log: hidingLog(session),
    secrets: Object.fromEntries(secrets.values),
    signal: hooks.signal,
    timeoutMs: settings.timeout && settings.timeout * 1000,
  };
  const { baseline, binaries, repeatable, size, sampling } = await experiment.prepare(spec, context);
  const header: Header = {
    kind: experiment.kind,
    spec,
    baseline,
    baseSeed,
    runs: size ?? settings.runs,
    outcomes: experiment.outcomes,
    unrated: experiment.unrated,
    repeatable,
    sampling,
    binaries: await hashBinaries(binaries),
    timeoutSeconds: settings.timeout,
    timelimitSeconds: settings.timelimit,
    startedAt: new Date().toISOString(),
    command: settings.commandFor?.(baseSeed),
    gates: settings.gates,
    shard: settings.shard,
  };
  assertMergeable(kind, folder.path, header, profiles, session.log);
  return Store.create(folder.path, header, profiles);
}

function finishContext({ executor, folder, log }: Session, store: Store): FinishContext<Shapes> {
  const { baseline } = store.header;
  return {
    baseline,
    log,
    run: (index) => store.run(index) as PlannedRun,
    profile: (variant) => store.profile(profileKey(variant))?.profile,
    attempt: (plan) => attemptOne(executor, baseline, { index: store.header.runs, plan, timing: undefined }),
    writeFile: (file) => {
      folder.writeFile(file);
      store.attach(file.path, file.data);
    },
    attach: (name, text) => store.attach(name, text),
  };
}

async function conclude({ kind, folder, services }: Session, store: Store): Promise<CampaignResult> {
  const summary = await summarize(kind, folder.path, store);
  await services.publish(folder.path, store, summary);
  folder.log(`outcomes of ${summary.runs_counted} runs: ${JSON.stringify(summary.outcome_counts)}`);
  return { dir: folder.path, summary, isComplete: store.findings() !== undefined };
}

async function complete(session: Session, store: Store): Promise<CampaignResult> {
  const { kind, folder, executor, services, hooks, startedAt } = session;
  const { signal, finish, onProgress } = hooks;
  const deadline = startedAt + 1000 * (store.header.timelimitSeconds ?? Infinity);
  try {
    const stages = onProgress && kind.experiment.stages?.(store.header.baseline, finishContext(session, store).profile);
    const scheduler = new Scheduler({ store, folder, deadline, finish, onProgress, stages });
    await secretsOf(store.header).guard(() =>
      services.loop({ kind, store, folder, scheduler, executor, signal, log: hidingLog(session) }),
    );
    scheduler.close();
    const runs = { [Symbol.iterator]: () => store.records() };
    if (!store.findings()) store.setFindings(await kind.experiment.finish(runs, finishContext(session, store)));
  } catch (error) {
    if (!signal?.aborted) {
      await conclude(session, store).catch(() => {}); // The first error is the one to report.
      throw error;
    }
    folder.log("interrupted");
  }
  return conclude(session, store);
}

/** A failure of the preflight is logged, unless the caller has stopped it. */
function preflight<R>({ hooks, folder, secrets }: Session, work: Promise<R>): Promise<R> {
  return secrets
    .guard(() => work)
    .catch((error: unknown) => {
      hooks.signal?.throwIfAborted();
      folder.log(`preflight failed: ${messageOf(error)}`);
      throw error;
    });
}

/** A folder that cannot be written to is the user's to mend, and gets no stack trace. */
export async function explained<R>(dir: string, work: () => Promise<R>): Promise<R> {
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

function baseSeedOf({ seed, drawsSeedAtZero, runs, shard }: Settings): Seed {
  const isDrawn = seed === undefined || (Number(seed) === 0 && drawsSeedAtZero);
  if (isDrawn && shard) {
    const zero = seed === undefined ? "" : ". Here --seed 0 draws one, so give another";
    throw new UsageError(`--shard needs --seed, and the same one for every shard${zero}`);
  }
  return chooseBaseSeed(isDrawn ? undefined : seed, runs);
}

export function startCampaign(
  kind: CampaignKind,
  spec: unknown,
  settings: Settings,
  services: Services,
  hooks: Hooks,
): Promise<CampaignResult> {
  return explained(settings.out, async () => {
    const baseSeed = baseSeedOf(settings);
    assertMet(kind.experiment.requirements(spec));
    using folder = CampaignFolder.create(settings.out);
    const asked = { spec, timeoutSeconds: settings.timeout, command: settings.commandFor?.(baseSeed) };
    await using session = openSession(kind, folder, asked, services, hooks);

    session.log(`${kind.experiment.kind} campaign in ${folder.path}, with -j ${session.executor.width}`);
    session.log(`base_seed=${baseSeed}: repeat it with --seed ${baseSeed}`);
    using store = await preflight(session, prepare(session, spec, baseSeed, settings));
    if (!settings.prepareOnly) return await complete(session, store);
    const manifest = await preflight(session, writeManifest(kind, store, session.executor, folder.path, session.log));
    session.log(`prepared. Make its runs with: upset worker --campaign ${quote(manifest)} --shard I/N --out DIR`);
    return await conclude(session, store);
  });
}

export function resumeCampaign(
  kindOf: (name: string) => CampaignKind,
  dir: string,
  services: Services,
  hooks: Hooks,
): Promise<CampaignResult> {
  return explained(dir, async () => {
    const kind = kindOf(Store.headerOf(dir).kind);
    using folder = CampaignFolder.reopen(dir);
    using store = Store.openToWrite(dir);
    await restore(kind, store.header, hooks);
    await using session = openSession(kind, folder, store.header, services, hooks);

    session.log(`resuming the campaign in ${folder.path}, with -j ${session.executor.width}`);
    return await complete(session, store);
  });
}

/** Makes one shard of the campaign that another machine has prepared. */
export function startShard(
  kind: CampaignKind,
  manifest: Store,
  { shard, out }: { shard: Shard; out: string },
  services: Services,
  hooks: Hooks,
): Promise<CampaignResult> {
  return explained(out, async () => {
    if (manifest.header.timelimitSeconds !== undefined) throw new UsageError(SHARDS_NEED_A_SIZE);
    await restore(kind, manifest.header, hooks);
    using folder = CampaignFolder.create(out);
    await using session = openSession(kind, folder, manifest.header, services, hooks);

    session.log(`shard ${shardText(shard)} in ${folder.path}, with -j ${session.executor.width}`);
    const { header, profiles } = await preflight(session, adopt(kind, manifest, session.executor));
    using store = Store.create(folder.path, { ...header, shard }, profiles());
    return await complete(session, store);
  });
}
