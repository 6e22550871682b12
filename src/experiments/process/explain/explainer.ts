// The coordinator's part in explaining a run. Two workers make it at once, with and without its fault.
import { setImmediate } from "node:timers/promises";
import type { Job, Shapes } from "../../../campaign/experiment.js";
import { pause } from "../../../host/pause.js";
import type { Fault, FaultSettings } from "../../../schemas/program.js";
import type { StoredRoute } from "../../../schemas/route.js";
import { modelOf } from "../models/models.js";
import { placeKey } from "../symbols/place.js";
import { mnemonicAt } from "../x86/mnemonics.js";
import { Code, type Op, SegmentTable } from "./following/code.js";
import { Follower } from "./following/follower.js";
import { Log } from "./following/logs.js";
import { Locator, type Names } from "./locator.js";
import type { Role } from "./log-format.js";
import { NoRoute } from "./no-route.js";
import type { CountedRun, LoggedRun } from "./recording/logged-run.js";
import type { Ring } from "./ring.js";
import { routeOf } from "./route.js";
import { trailOf } from "./trail.js";

/** How long the follower may keep the event loop waiting. */
const SLICE_MS = 50;
/** It waits for a worker's log for this long at first, and then for longer. */
const WAIT_MS = { least: 0.1, most: 2 };

/** A worker, and the ring that it logs into. */
export interface LoggingWorker {
  ring: Ring;
  log(job: Job<Shapes>, role: Role): Promise<unknown>;
}

export interface Subject {
  job: Job<Shapes>;
  outcome: string;
  fault: Fault;
}

export interface ExplainedCampaign {
  settings: Pick<FaultSettings, "model">;
  names: Names;
  isRepeatable: boolean;
  /** Its sites count from the start of its driver, and how it got there does not matter. */
  isServer?: boolean;
  /** The program finds its silent corruptions itself. */
  checksItself: boolean;
}

/** Which instructions a lasting fault is in. */
function defectOf({ settings }: ExplainedCampaign, { module = "", offset }: Fault): (op: Op) => boolean {
  const { isLasting, isUnit } = modelOf(settings);
  const place = { module, offset: Number(offset) };
  if (!isUnit) return (op) => isLasting === true && placeKey(op.place) === placeKey(place);
  const mnemonic = mnemonicAt(place);
  return (op) => op.results.length > 0 && op.mnemonic === mnemonic;
}

function whyUnlike({ outcome, fault }: Subject, faulty: LoggedRun, twin: LoggedRun): string | undefined {
  const { verdict, faults } = faulty.result;
  if (faults.length === 0) return `its replay makes no fault (${verdict.detail})`;
  if (fault.offset !== undefined && Number(fault.offset) !== faults[0]?.place.offset)
    return "its replay has another site";
  if (verdict.outcome !== outcome) return `it was ${outcome}, and its replay is ${verdict.outcome}`;
  const { injection, verdict: control } = twin.result;
  const isClean = injection === "flip_disabled" && control.outcome === "NO_INJECTION";
  return isClean ? undefined : `a replay without its fault goes another way (${control.detail})`;
}

export class Explainer implements Disposable {
  readonly #workers: { faulty: LoggingWorker; twin: LoggingWorker };
  readonly #campaign: ExplainedCampaign;
  readonly #code = new Code();
  readonly #tables = { faulty: new SegmentTable(this.#code), twin: new SegmentTable(this.#code) };
  readonly #locator: Locator;
  readonly #shortcuts: boolean;

  constructor(faulty: LoggingWorker, twin: LoggingWorker, campaign: ExplainedCampaign, shortcuts: boolean) {
    this.#shortcuts = shortcuts;
    this.#workers = { faulty, twin };
    this.#campaign = campaign;
    this.#locator = new Locator(campaign.names);
  }

  /** How often the job's run executes each instruction without its fault, by `placeKey`. */
  async executionsIn(job: Job<Shapes>): Promise<CountedRun["executions"]> {
    return ((await this.#workers.twin.log(job, { kind: "count" })) as CountedRun).executions;
  }

  async explain(subject: Subject): Promise<StoredRoute> {
    const { job, outcome, fault } = subject;
    const { settings, isRepeatable, checksItself } = this.#campaign;
    const { faulty: one, twin: other } = this.#workers;
    for (const { ring } of [one, other]) ring.clear();
    const countsBlocks = !isRepeatable && !this.#campaign.isServer;
    const runs = [one.log(job, { kind: "faulty", countsBlocks }), other.log(job, { kind: "twin", countsBlocks })] as [
      Promise<LoggedRun>,
      Promise<LoggedRun>,
    ];

    this.#code.prepare(defectOf(this.#campaign, fault));
    const logs = [new Log(one.ring, this.#tables.faulty), new Log(other.ring, this.#tables.twin)] as const;
    using follower = new Follower(this.#code, ...logs, {
      outcome,
      isLasting: modelOf(settings).isLasting === true,
      shortcuts: this.#shortcuts,
    });
    try {
      await drive(follower, runs);
    } finally {
      for (const { ring } of [one, other]) ring.sate();
      await Promise.allSettled(runs);
      // What is left unread can define segments that the next run uses.
      for (const log of logs) while (log.next());
    }

    const [faulty, twin] = await Promise.all(runs);
    const { sites, transfers, partsByItself } = follower;
    const hasStrayed = !isRepeatable && (partsByItself || sites.faulty?.blocksBefore !== sites.twin?.blocksBefore);
    const why = whyUnlike(subject, faulty, twin) ?? (hasStrayed ? "two replays of it take different paths" : undefined);
    if (why !== undefined) throw new NoRoute(`run ${job.index} does not repeat: ${why}. It has no route to follow.`);

    const { result } = faulty;
    const trail = trailOf(follower, {
      result,
      faulty: { writes: transfers.writes, files: faulty.files },
      twin: { writes: transfers.twinWrites, files: twin.files },
      checksItself,
      endsAlike: result.exitCode === twin.result.exitCode && result.crash === undefined,
    });
    return routeOf(job.index, trail, result, follower.contexts, this.#locator);
  }

  [Symbol.dispose](): void {
    this.#locator[Symbol.dispose]();
  }
}

/** Until the follower is done, or a worker has failed. */
async function drive(follower: Follower, runs: readonly Promise<unknown>[]): Promise<void> {
  let hasFailed = false;
  for (const run of runs) {
    run.catch(() => {
      hasFailed = true;
    });
  }
  let waitMs = WAIT_MS.least;
  for (let due = 0; !hasFailed; ) {
    const state = follower.advance();
    if (state === "done") return;
    if (state === "starved") pause(waitMs);
    waitMs = state === "starved" ? Math.min(WAIT_MS.most, 1.5 * waitMs) : WAIT_MS.least;
    if (waitMs < WAIT_MS.most && performance.now() < due) continue;
    await setImmediate();
    due = performance.now() + SLICE_MS;
  }
}
