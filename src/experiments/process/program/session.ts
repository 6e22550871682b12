import { isDeepStrictEqual } from "node:util";
import type { RunFile } from "../../../campaign/experiment.js";
import { HostError, messageOf } from "../../../host/errors.js";
import { Ladder, type Rung } from "../checkpoints/ladder.js";
import { Patience } from "../checkpoints/patience.js";
import type { Verdict } from "../judge.js";
import { STREAMS } from "../oracle/compare.js";
import type { Examination } from "../oracle/examiner.js";
import { takeCensus } from "./census.js";
import { faultFreeProblem, outputsRecord } from "./fault-free.js";
import { faultyLimits, prefixLimits } from "./limits.js";
import { type Finished, LadderBroken, type Rig } from "./rig.js";
import type { Appetite, ProgramBaseline, ProgramPlan, ProgramResult } from "./spec.js";
import { Trial, type TrialSettings } from "./trial.js";

/** A replay, or a handful of runs, is quicker without checkpoints. */
const RUNS_BEFORE_LADDER = 3;
/** After runs have damaged a ladder, so that rebuilding never costs more than it saves. */
const RUNS_BETWEEN_LADDERS = 20;
/** In fault-free runs: how old their timing may be when a run is called a hang. */
const CALIBRATION_AGE = 40;
const NOTABLY_SLOWER = 1.25;
/** What each strike of a defect may add. */
const STRIKE_MS = 30e-6;
const KEPT_FILE_BYTES = 256 * 1024;
const KEPT_FILES = 8;

interface Attempted {
  plan: ProgramPlan;
  result: ProgramResult;
  /** The reading of the clock that its checkpoint follows; 0 if none does. */
  clockReadings: number;
  isVoid?: boolean;
}

function keptFiles({ outputs }: Finished, { verdict, differences }: Examination): RunFile[] {
  if (verdict.outcome === "NO_EFFECT") return [];
  const wrongFiles = differences.map(({ name }) => name).filter((name) => /^\.\/.*[^/]$/.test(name));
  return [...STREAMS, ...wrongFiles.slice(0, KEPT_FILES)].flatMap((name) => {
    const data = outputs.get(name)?.subarray(0, KEPT_FILE_BYTES);
    return data?.length ? { path: name.replace(/^\.\//, "output/"), data: Uint8Array.from(data) } : [];
  });
}

/** One worker's part in a campaign: its runs, and the fault-free ones by which it checks itself. */
export class Session {
  readonly #rig: Rig;
  readonly #baseline: ProgramBaseline;
  readonly #patience = new Patience();
  #native: Appetite;
  #calibratedAt = -Infinity;
  #runsToLadder = RUNS_BEFORE_LADDER;

  constructor(rig: Rig, baseline: ProgramBaseline) {
    this.#rig = rig;
    this.#baseline = baseline;
    this.#native = baseline.native;
  }

  /** Makes sure that the program still gives the baseline's output, and learns how fast this worker is. */
  async open(): Promise<void> {
    const { outputs } = this.#baseline;
    if ("contents" in outputs) {
      this.#rig.expected = new Map(outputs.contents.map(([name, text]) => [name, Buffer.from(text, "base64")]));
    }
    await this.#calibrate();
    if (isDeepStrictEqual(outputsRecord(this.#rig), outputs)) return;
    throw new HostError(
      "a fault-free run no longer gives the output that it gave in the preflight. " +
        "It may print the date or its working folder, which --ignore can cut out, or read a file that has changed.",
    );
  }

  /** No result is given out before the doubts about its batch are settled. */
  async runBatch(plans: readonly ProgramPlan[]): Promise<ProgramResult[]> {
    const attempts: Attempted[] = [];
    for (const [index, plan] of plans.entries()) {
      await this.#considerLadder(plans.length - index);
      attempts.push(await this.#attempt(plan));
    }
    const doubtful = await this.#doubtful(attempts);
    const results: ProgramResult[] = [];
    for (const attempt of attempts)
      results.push((doubtful(attempt) ? await this.#attempt(attempt.plan) : attempt).result);
    return results;
  }

  startTrial(plan: ProgramPlan, isAfresh = false): Trial {
    const { counted, spec } = this.#baseline;
    const { timeoutMs } = this.#rig.context;
    const strikesMs = spec.fault.model === "stuck" ? STRIKE_MS * plan.executions : 0;
    const cachedMs = Math.max(counted.cpuMs, this.#native.cpuMs) * (this.#native.cpuMs / this.#baseline.native.cpuMs);
    const settings: TrialSettings = {
      limits: {
        prefix: prefixLimits(counted),
        cached: faultyLimits({ ...this.#native, cpuMs: cachedMs + strikesMs }, timeoutMs),
        native: faultyLimits(this.#native, timeoutMs),
      },
      nativeMs: this.#native.wallMs,
      isAfresh,
      patience: spec.shortcuts ? this.#patience : undefined,
    };
    try {
      return new Trial(this.#rig, plan.sites, settings);
    } catch (error) {
      if (!(error instanceof LadderBroken)) throw error;
      this.#rig.dropLadder();
      return new Trial(this.#rig, plan.sites, settings);
    }
  }

  async #attempt(plan: ProgramPlan): Promise<Attempted> {
    const first = await this.#attemptOnce(plan, false);
    const { verdict, crash } = first.result;
    // upset kills only after a run has ended. Once may be the system's doing; twice, it is the program's own.
    const isInDoubt = first.isVoid || verdict.outcome === "ERROR" || crash?.signal === "SIGKILL";
    return isInDoubt ? this.#attemptOnce(plan, true) : first;
  }

  async #attemptOnce(plan: ProgramPlan, isAfresh: boolean): Promise<Attempted> {
    try {
      using trial = this.startTrial(plan, isAfresh);
      trial.inject();
      const result = await this.#resultOf(trial);
      const start = trial.rung ? "from a checkpoint" : `afresh${this.#whyAfresh()}`;
      result.shortcuts.unshift(start);
      return { plan, result, clockReadings: trial.rung?.clockReadings ?? 0, isVoid: trial.run.isVoid };
    } catch (error) {
      if (error instanceof HostError) throw error;
      const verdict: Verdict = { outcome: "ERROR", detail: messageOf(error) };
      const result: ProgramResult = { verdict, injection: "error", faults: [], files: [], shortcuts: [] };
      return { plan, result, clockReadings: 0 };
    }
  }

  #whyAfresh(): string {
    const { ladder } = this.#rig;
    return ladder?.rungs.length === 0 && ladder.obstacle ? `, as ${ladder.obstacle}` : "";
  }

  async #resultOf(trial: Trial): Promise<ProgramResult> {
    const conclusion = trial.conclude();
    const { faults, reached } = trial.striker;
    if (typeof conclusion === "string") {
      const exitCode = this.#baseline.spec.oracle.expectExit;
      return {
        verdict: { outcome: "NO_EFFECT" },
        injection: "injected",
        faults,
        exitCode,
        files: [],
        shortcuts: [conclusion],
      };
    }

    const examination = await this.#rig.examine(conclusion);
    const { end, mishap } = conclusion;
    let { verdict } = examination;
    const isControl = reached > 0 && !this.#baseline.spec.flip;
    const injection = faults.length > 0 ? "injected" : isControl ? "flip_disabled" : "site_not_reached";
    if (injection !== "injected") {
      const failure = `the run failed with no fault in it: ${verdict.detail}`;
      verdict =
        verdict.outcome === "NO_EFFECT"
          ? { outcome: "NO_INJECTION", detail: injection }
          : { outcome: "ERROR", detail: failure };
    }
    const crash = end.kind === "signal" ? end : verdict.outcome === "CRASH" ? mishap : undefined;
    const exitCode = end.kind === "exited" ? end.code : undefined;
    return { verdict, injection, faults, exitCode, crash, files: keptFiles(conclusion, examination), shortcuts: [] };
  }

  async #considerLadder(runsAhead: number): Promise<void> {
    const rig = this.#rig;
    const { spec, landmarks, counted } = this.#baseline;
    if (rig.ladder || !spec.shortcuts || spec.fault.model === "stuck") return;
    const isWorthwhile = this.#runsToLadder <= RUNS_BEFORE_LADDER && runsAhead >= RUNS_BEFORE_LADDER;
    if (--this.#runsToLadder > 0 && !isWorthwhile) return;
    this.#runsToLadder = RUNS_BETWEEN_LADDERS;

    const ladder = new Ladder(rig.workspace.keeper, rig.workspace.root);
    try {
      const census = takeCensus(rig, prefixLimits(counted), ladder, landmarks);
      ladder.settle(census.soundness);
    } catch (error) {
      if (error instanceof HostError) throw error;
      ladder.keep(() => false, `checkpoints failed: ${messageOf(error)}`);
    }
    rig.ladder = ladder;
    // What the rules have missed, a fault-free run from a checkpoint may show.
    for (const rung of new Set([ladder.rungs.at(-1), ladder.rungs[ladder.rungs.length >> 1]])) {
      if (rung && ladder.rungs.includes(rung) && !(await this.#isCleanFrom(rung))) {
        ladder.keep(() => false, "a copy of it does not behave as it does");
      }
    }
  }

  async #isCleanFrom(rung: Rung): Promise<boolean> {
    try {
      const finished = this.#rig.runNatively(prefixLimits(this.#baseline.counted), rung);
      return (await faultFreeProblem(this.#rig, finished)) === undefined;
    } catch (error) {
      if (error instanceof LadderBroken) return false;
      throw error;
    }
  }

  /** Makes the fault-free runs that a batch calls for, and tells which of its runs have to be made again. */
  async #doubtful(attempts: readonly Attempted[]): Promise<(attempt: Attempted) => boolean> {
    const suspects = attempts.filter(({ result }) => !["NO_EFFECT", "NO_INJECTION"].includes(result.verdict.outcome));
    const isHang = ({ result }: Attempted): boolean => result.verdict.outcome === "HANG";

    const spoiled = new Set<number>();
    for (const readings of new Set(suspects.map(({ clockReadings }) => clockReadings).filter((each) => each > 0))) {
      const rung = this.#rig.ladder?.rungs.findLast(({ clockReadings }) => clockReadings === readings);
      if (rung && (await this.#isCleanFrom(rung))) continue;
      this.#rig.ladder?.keep(({ clockReadings }) => clockReadings !== readings, "it notices the time that has passed");
      spoiled.add(readings);
    }

    const before = this.#native.cpuMs;
    const isStale = performance.now() - this.#calibratedAt > CALIBRATION_AGE * this.#native.wallMs;
    const mayShowDate = ({ result, clockReadings }: Attempted): boolean =>
      this.#baseline.readsClock && result.verdict.outcome === "SDC" && (clockReadings === 0 || spoiled.size > 0);
    if ((isStale && suspects.some(isHang)) || suspects.some(mayShowDate)) await this.#calibrate();
    const hasSlowed = this.#native.cpuMs > NOTABLY_SLOWER * before;
    return (attempt) => spoiled.has(attempt.clockReadings) || (hasSlowed && isHang(attempt));
  }

  async #calibrate(): Promise<void> {
    const { native, counted } = this.#baseline;
    const finished = this.#rig.runNatively(prefixLimits(counted));
    const problem = await faultFreeProblem(this.#rig, finished);
    if (problem !== undefined) throw new HostError(problem);
    const { cpuMs, idleMs } = finished.appetite;
    this.#native = { ...native, cpuMs: Math.max(native.cpuMs, cpuMs), idleMs: Math.max(native.idleMs, idleMs) };
    this.#calibratedAt = performance.now();
  }
}
