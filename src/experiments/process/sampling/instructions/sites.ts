import { uptime } from "node:os";
import { isDeepStrictEqual } from "node:util";
import type { Job, RunnerContext } from "../../../../campaign/experiment.js";
import { isOutOfRoom } from "../../../../host/disk.js";
import { HostError, messageOf } from "../../../../host/errors.js";
import { isInSandbox } from "../../../../host/sandbox.js";
import type { Facts, ProgramBaseline, ProgramPlan, ProgramSpec, Usage } from "../../../../schemas/inject.js";
import type { Checkpoint } from "../../checkpoints/checkpoint.js";
import { RejoinBudget } from "../../checkpoints/rejoin-budget.js";
import { CheckpointSeries } from "../../checkpoints/series.js";
import type { Shortcut } from "../../models/model.js";
import { modelOf } from "../../models/models.js";
import { faultFreeProblem, outputsRecord } from "../../oracle/fault-free.js";
import { OutputJudge } from "../../oracle/output-judge.js";
import { outputsFrom } from "../../oracle/stored-outputs.js";
import { faultyLimits, prefixLimits, runLimits, virtualLimits } from "../../run/limits.js";
import { CheckpointDamaged, Testbed } from "../../run/testbed.js";
import { Server } from "../../server/server.js";
import { type CountSettings, CountTrigger } from "../../trigger/count.js";
import type { Trigger } from "../../trigger/trigger.js";
import { mnemonicAt } from "../../x86/mnemonics.js";
import type { MakeRun, RunMode, SiteSource, Sites } from "../sites.js";
import { checkpointAtAlarms, checkpointBetweenTurns, checkpointWhenReady } from "./checkpointing.js";
import { type CountingOptions, countRun } from "./counting-run.js";
import { Profiler, TRIES_WHILE_TRANSLATING } from "./profiler.js";
import type { ProgramShapes } from "./shapes.js";

/** A replay, or a handful of runs, is quicker without checkpoints. */
const RUNS_BEFORE_CHECKPOINTS = 3;
/** After runs have damaged the checkpoints, so that making them again never costs more than it saves. */
const RUNS_BETWEEN_CHECKPOINTS = 20;
/** In fault-free runs: how old their timing may be when a run is called a hang. */
const CALIBRATION_AGE = 40;
const CLOCK_STEP_S = 10;
const NOTABLY_SLOWER = 1.25;
/** What each repeat of a lasting fault may add. */
const REPEAT_MS = 30e-6;
/** Of each schedule, where threads take turns: at most so many in all, and so many for a millisecond of CPU time. */
const CHECKPOINTS = { most: 64, perMs: 0.5, least: 4 };
/** A worker translates fewer in about the time that the others would have to wait for them. */
const LEAST_SHARED_BLOCKS = 5000;
const LEFT_OUTSIDE =
  "\nThe run before it may have left something outside its folder. Remove that, and resume in the sandbox.";

/** Changes whenever a date or an uptime in the output may. The preflight has ruled out one that shows seconds. */
function clockSteps(): string {
  return [Date.now() / 1000, uptime()].map((seconds) => Math.floor(seconds / CLOCK_STEP_S)).join();
}

type Result = ProgramShapes["result"];

/** One worker's runs of any program, and the fault-free ones by which it checks itself and makes checkpoints. */
class InstructionSites implements Sites<ProgramShapes> {
  readonly testbed: Testbed;
  readonly judge: OutputJudge;
  readonly #baseline: ProgramBaseline;
  readonly #shortcuts: readonly Shortcut[];
  readonly #budget = new RejoinBudget();
  #native: Usage;
  #calibratedAt = -Infinity;
  #calibratedSteps = "";
  #runsToCheckpoints = RUNS_BEFORE_CHECKPOINTS;

  constructor(judge: OutputJudge, baseline: ProgramBaseline) {
    const { spec, native, handlesFaults, generated } = baseline;
    this.testbed = judge.testbed;
    this.judge = judge;
    this.#baseline = baseline;
    this.#native = native;
    // A program that takes faults on purpose has a handler that may read any register.
    // In one that changes its code, what follows a site may be other code by the time it runs.
    const isSound = (shortcut: Shortcut): boolean => !((handlesFaults || generated) && shortcut === "dead register");
    this.#shortcuts = spec.shortcuts ? modelOf(spec.fault).shortcuts.filter(isSound) : [];
  }

  /** Makes sure that the program still gives the baseline's output, and learns how fast this worker is. */
  async open(): Promise<this> {
    const { outputs, server } = this.#baseline;
    if (server) this.testbed.server?.adopt(server);
    if ("contents" in outputs) this.judge.expected = outputsFrom(outputs.contents);
    await this.#calibrate();
    if (isDeepStrictEqual(outputsRecord(this.judge), outputs)) return this.#warmUp();
    throw new HostError(
      "a fault-free run no longer gives the output that it gave in the preflight. " +
        "It may print the date or its working folder, which --ignore can cut out, or read a file that has changed.",
    );
  }

  /** A client can time out while its server's code is translated, which must not be taken for a fault's doing. */
  async #warmUp(): Promise<this> {
    const { spec, counted, schedules } = this.#baseline;
    if (!spec.server || this.testbed.cache.table.places.length > 0) return this;
    for (let tries = 0; tries < TRIES_WHILE_TRANSLATING; tries++) {
      const ended = countRun(this.testbed, spec, prefixLimits(counted), { schedule: schedules && 0 });
      if ((await faultFreeProblem(this.judge, ended)) === undefined) break;
    }
    return this;
  }

  start({ plan }: Job<ProgramShapes>, mode: RunMode): Trigger {
    const { counted, native, schedules } = this.#baseline;
    const spec = mode === "control" ? { ...this.#baseline.spec, flip: false } : this.#baseline.spec;
    const { schedule = 0 } = plan;
    const faultFree = schedules?.[schedule];
    const { timeoutMs } = this.testbed.context;
    const repeatsMs = REPEAT_MS * this.#repeatsOf(plan);
    const cachedMs = Math.max(counted.cpuMs, this.#native.cpuMs) * (this.#native.cpuMs / native.cpuMs);
    const settings: CountSettings = {
      limits: {
        prefix: prefixLimits(counted),
        cached: faultyLimits({ ...this.#native, cpuMs: cachedMs + repeatsMs }, timeoutMs),
        native: faultyLimits(this.#native, timeoutMs),
      },
      nativeMs: this.#native.wallMs,
      shortcuts: mode === "usual" ? this.#shortcuts : [],
      budget: this.#budget,
      schedule,
      opensNoFifo: this.#baseline.opensNoFifo,
      virtualLimits: faultFree && virtualLimits(faultFree, timeoutMs),
    };
    try {
      return new CountTrigger(this.testbed, spec, plan.sites, settings);
    } catch (error) {
      if (!(error instanceof CheckpointDamaged)) throw error;
      this.testbed.dropCheckpoints();
      return new CountTrigger(this.testbed, spec, plan.sites, settings);
    }
  }

  /** How often a fault-free run executes what a lasting fault is in. */
  #repeatsOf({ sites: [site], executions }: ProgramPlan): number {
    const { spec, mnemonics } = this.#baseline;
    if (mnemonics && site) return mnemonics[mnemonicAt({ ...site.block, offset: site.offset })] ?? 0;
    return modelOf(spec.fault).isLasting ? executions : 0;
  }

  /** No result is given out before the doubts about its batch are settled. */
  async runBatch(jobs: readonly Job<ProgramShapes>[], make: MakeRun<ProgramShapes>): Promise<Result[]> {
    const makeAndCheck: MakeRun<ProgramShapes> = async (job, mode) => {
      const result = await make(job, mode);
      const mayHaveLeftState = this.#baseline.outside !== undefined && !isInSandbox();
      if (mayHaveLeftState) await this.#calibrate(LEFT_OUTSIDE);
      return result;
    };
    const results: Result[] = [];
    for (const [index, job] of jobs.entries()) {
      await this.#considerCheckpoints(job.plan.schedule ?? 0, jobs.length - index);
      results.push(await makeAndCheck(job, "usual"));
    }
    if (!(await this.#hasSlowedDuring(results))) return results;
    for (const [index, job] of jobs.entries()) {
      if (results[index]?.verdict.outcome === "HANG") results[index] = await makeAndCheck(job, "afresh");
    }
    return results;
  }

  async #considerCheckpoints(schedule: number, runsAhead: number): Promise<void> {
    const { testbed } = this;
    const { spec, counted, schedules = [undefined] } = this.#baseline;
    if (testbed.checkpoints.has(schedule) || !this.#shortcuts.includes("checkpoint")) return;
    // Without the sandbox, a client could signal whoever has the id that the server has written down.
    if (spec.server && (this.#baseline.barrier !== undefined || !isInSandbox())) return;
    // Once one schedule has its checkpoints, the others get theirs as they come up.
    if (testbed.checkpoints.size === 0) {
      const isWorthwhile = this.#runsToCheckpoints <= RUNS_BEFORE_CHECKPOINTS && runsAhead >= RUNS_BEFORE_CHECKPOINTS;
      if (--this.#runsToCheckpoints > 0 && !isWorthwhile) return;
      this.#runsToCheckpoints = RUNS_BETWEEN_CHECKPOINTS;
    }

    const series = new CheckpointSeries(testbed.workspace.snapshots, testbed.workspace.root, 1 / schedules.length);
    try {
      const { soundness } = countRun(testbed, spec, prefixLimits(counted), this.#checkpointing(schedule, series));
      series.settle(soundness, spec.server !== undefined);
    } catch (error) {
      if (error instanceof HostError && !isOutOfRoom(error)) throw error;
      series.keep(() => false, `checkpoints failed: ${messageOf(error)}`);
    }
    testbed.checkpoints.set(schedule, series);
    // What the rules have missed, a fault-free run from a checkpoint may show.
    for (const checkpoint of new Set([series.list.at(-1), series.list[series.list.length >> 1]])) {
      if (checkpoint && series.list.includes(checkpoint) && !(await this.#isCleanFrom(checkpoint))) {
        series.keep(() => false, "a copy of it does not behave as it does");
      }
    }
  }

  #checkpointing(schedule: number, series: CheckpointSeries): CountingOptions {
    const { landmarks, schedules, native } = this.#baseline;
    const faultFree = schedules?.[schedule];
    if (this.testbed.server) return { schedule, onReady: checkpointWhenReady(series) };
    if (faultFree) {
      const wanted = Math.max(CHECKPOINTS.least, Math.min(CHECKPOINTS.most, CHECKPOINTS.perMs * native.cpuMs));
      return { schedule, onTurnEnd: checkpointBetweenTurns(series, wanted, faultFree.busyNs) };
    }
    const { table } = this.testbed.cache;
    const alarms = landmarks.map(({ block, hit, isWithin }) => ({
      counter: table.countersOf(table.numberOf(block))[isWithin ? "within" : "all"],
      count: hit,
    }));
    return { alarms, atAlarms: (counting) => checkpointAtAlarms(counting, series, alarms.length) };
  }

  /** A void copy shows nothing wrong, as such runs are made again. */
  async #isCleanFrom(checkpoint: Checkpoint): Promise<boolean> {
    try {
      const { counted } = this.#baseline;
      const { idleMs } = runLimits(counted, undefined);
      const ended = this.testbed.runNatively(checkpoint, { ...prefixLimits(counted), idleMs });
      return ended.isVoid || (await faultFreeProblem(this.judge, ended)) === undefined;
    } catch (error) {
      if (error instanceof CheckpointDamaged || isOutOfRoom(error)) return false;
      throw error;
    }
  }

  /** Makes a fault-free run if a slower machine, or a new date in the output, could explain a result. */
  async #hasSlowedDuring(results: readonly Result[]): Promise<boolean> {
    const has = (outcome: string): boolean => results.some(({ verdict }) => verdict.outcome === outcome);
    const before = this.#native.cpuMs;
    const isStale = performance.now() - this.#calibratedAt > CALIBRATION_AGE * this.#native.wallMs;
    const mayPrintNewDate = this.#baseline.readsClock && clockSteps() !== this.#calibratedSteps;
    if ((isStale && has("HANG")) || (mayPrintNewDate && has("SDC"))) await this.#calibrate();
    return this.#native.cpuMs > NOTABLY_SLOWER * before;
  }

  async #calibrate(remark = ""): Promise<void> {
    const { spec, native, counted } = this.#baseline;
    this.#calibratedSteps = clockSteps();
    const ended = await this.testbed.withRoom(() => this.testbed.runNatively(spec, prefixLimits(counted)));
    const problem = await faultFreeProblem(this.judge, ended);
    if (problem !== undefined) throw new HostError(problem + remark);
    const { cpuMs, idleMs } = ended.usage;
    this.#native = { ...native, cpuMs: Math.max(native.cpuMs, cpuMs), idleMs: Math.max(native.idleMs, idleMs) };
    this.#calibratedAt = performance.now();
  }
}

/** Every execution of an eligible instruction is a site. It is reached by count, and the run's output is compared. */
export function instructionSites(context: RunnerContext): SiteSource<ProgramShapes> {
  const judgeOf = (spec: ProgramSpec, { within, followsStacks, schedules }: Partial<Facts> = {}): OutputJudge => {
    const translation = { within, followsStacks, hasHooks: modelOf(spec.fault).isLasting, takesTurns: !!schedules };
    const testbed = new Testbed(context, spec, translation);
    testbed.server = spec.server && new Server(spec, spec.server, testbed.workspace, context.timeoutMs);
    return new OutputJudge(testbed, spec);
  };
  // A worker that has made the profile goes on with the translations that it holds.
  let judge: OutputJudge | undefined;
  return {
    async profile(spec) {
      const own = judgeOf(spec);
      const profile = await new Profiler(own).run();
      judge = own;
      return { profile, timing: profile.facts.native };
    },
    warmState() {
      const cache = judge?.testbed.cache;
      return cache && cache.table.places.length >= LEAST_SHARED_BLOCKS ? cache.save() : undefined;
    },
    open(baseline, warmState) {
      if (!judge) {
        judge = judgeOf(baseline.spec, baseline);
        if (warmState) judge.testbed.cache.load(warmState);
      }
      return new InstructionSites(judge, baseline).open();
    },
  };
}
