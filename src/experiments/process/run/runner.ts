import type { Job, Profiled, Runner } from "../../../campaign/experiment.js";
import { ALWAYS_FULL, isOutOfRoom } from "../../../host/disk.js";
import { HostError, messageOf, UsageError } from "../../../host/errors.js";
import { GDB } from "../../../host/gdb.js";
import { assertMet } from "../../../host/requirements.js";
import type { Role } from "../explain/log-format.js";
import type { RunLogger } from "../explain/recording/logged-run.js";
import { wasStopped } from "../oracle/server-verdict.js";
import { uninjectedVerdict } from "../oracle/verdict.js";
import type { RunMode, SiteSource, Sites } from "../sampling/sites.js";
import { handToGdb } from "../tracer/gdb.js";
import { errorResult, type ProcessResult, type ProcessShapes } from "./result.js";

interface Try {
  result: ProcessResult;
  isVoid?: boolean;
}

/** One run from launch to result: the way to its sites, the faults, the rest of the run, and the verdict. */
async function makeRun<T extends ProcessShapes>(sites: Sites<T>, job: Job<T>, mode: RunMode): Promise<Try> {
  const trigger = sites.start(job, mode);
  using _run = trigger.run;
  trigger.reachSites();
  const { ended, miss, isVoid, ...notes } = trigger.conclude();
  const { faults, hasReached, flip } = trigger.injector;
  if (!ended) {
    const exitCode = sites.testbed.faultFreeExit;
    return {
      result: { ...notes, verdict: { outcome: "NO_EFFECT" }, injection: "injected", faults, files: [], exitCode },
    };
  }

  const judgement = await sites.judge.judge(ended);
  sites.testbed.clearFlood();
  const injection = faults.length > 0 ? "injected" : hasReached && !flip ? "flip_disabled" : miss;
  const reason = hasReached && flip ? "the site was reached, but the model found nothing to change" : injection;
  const verdict = faults.length > 0 ? judgement.verdict : uninjectedVerdict(judgement.verdict, reason);
  const { end, earlierCrash, served } = ended;
  const isKilled = end.kind === "signal" && !(served && wasStopped(served, undefined));
  const result: ProcessResult = {
    ...{ ...notes, ...judgement, verdict, injection, faults },
    exitCode: end.kind === "exited" ? end.code : undefined,
    crash: isKilled ? end : verdict.outcome === "CRASH" ? earlierCrash : undefined,
    isStoppedEarly: end.kind === "stopped",
    damage: verdict.outcome === "SDC" ? judgement.damage : undefined,
  };
  return { result, isVoid };
}

/** A failure of the harness becomes an ERROR. Only one of the host stops the campaign. */
async function tryRun<T extends ProcessShapes>(sites: Sites<T>, job: Job<T>, mode: RunMode): Promise<Try> {
  try {
    return await sites.testbed.withRoom(() => makeRun(sites, job, mode).finally(() => sites.testbed.endSession()));
  } catch (error) {
    // Where room comes back each time, this run takes it, in some way that cannot be measured.
    if (isOutOfRoom(error)) sites.testbed.makeRoom();
    else if (error instanceof HostError) throw error;
    return { result: errorResult(isOutOfRoom(error) ? ALWAYS_FULL : messageOf(error)) };
  }
}

async function resultOf<T extends ProcessShapes>(sites: Sites<T>, job: Job<T>, mode: RunMode): Promise<ProcessResult> {
  const { result, isVoid } = await tryRun(sites, job, mode);
  // upset kills only after a run has ended. Once may be the system's doing, so only a second time counts.
  const isInDoubt = isVoid || result.verdict.outcome === "ERROR" || result.crash?.signal === "SIGKILL";
  return isInDoubt && mode === "usual" ? (await tryRun(sites, job, "afresh")).result : result;
}

/** Makes the runs of one worker, whatever the program. */
export class ProcessRunner<T extends ProcessShapes> implements Runner<T> {
  readonly #source: SiteSource<T>;
  #opened: { baseline: T["baseline"]; sites: Sites<T> } | undefined;
  #warmState: Buffer | undefined;
  #logger: RunLogger<T> | undefined;

  constructor(source: SiteSource<T>) {
    this.#source = source;
  }

  profile(variant: T["variant"]): Promise<Profiled<T>> {
    return this.#source.profile(variant);
  }

  warmState(): Buffer | undefined {
    return this.#source.warmState?.();
  }

  warmUp(state: Buffer): void {
    this.#warmState = state;
  }

  async *run(baseline: T["baseline"], jobs: readonly Job<T>[]): AsyncGenerator<T["result"]> {
    const sites = await this.#sitesOf(baseline);
    yield* await sites.runBatch(jobs, (job, mode) => resultOf(sites, job, mode));
  }

  async debug(baseline: T["baseline"], job: Job<T>): Promise<void> {
    assertMet([GDB]);
    const trigger = (await this.#sitesOf(baseline)).start(job, "usual");
    using run = trigger.run;
    const thread = trigger.reachSites() ?? trigger.injector.crashed;
    if (!thread) {
      throw new UsageError("the run does not reach its site, or ends there, so there is nothing to stop after");
    }
    // A crash has ended the run, but its signal has not been delivered, so the process is all there.
    const signal = run.tracee.ending ? thread.signalInfo().readInt32LE() : thread.heldSignal;
    run.tracee.ending = undefined;
    run.leaveAtOnce();
    handToGdb(run.tracee, thread, signal);
  }

  async log(baseline: T["baseline"], job: Job<T>, role: unknown, fd: number): Promise<unknown> {
    const { RunLogger } = await import("../explain/recording/logged-run.js");
    this.#logger ??= new RunLogger(await this.#sitesOf(baseline), fd);
    return this.#logger.log(job, role as Role, async (sites, mode) => (await makeRun(sites, job, mode)).result);
  }

  async #sitesOf(baseline: T["baseline"]): Promise<Sites<T>> {
    if (!this.#opened || this.#opened.baseline !== baseline) {
      this.#opened = { baseline, sites: await this.#source.open(baseline, this.#warmState) };
      this.#warmState = undefined;
    }
    return this.#opened.sites;
  }
}
