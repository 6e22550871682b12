import { realpathSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DiskFull } from "../../../../host/disk.js";
import { UsageError } from "../../../../host/errors.js";
import { ROOM_HINT } from "../../../../host/inputs.js";
import { isInSandbox } from "../../../../host/sandbox.js";
import type { Facts, ProgramSpec, Usage } from "../../../../schemas/inject.js";
import type { Place } from "../../../../schemas/program.js";
import { modelOf } from "../../models/models.js";
import { faultFreeProblem, outputCaveats, outputsRecord } from "../../oracle/fault-free.js";
import type { OutputJudge } from "../../oracle/output-judge.js";
import { profileLimits } from "../../run/limits.js";
import type { Ended } from "../../run/run.js";
import { sanitizerCaveat } from "../../run/sanitizers.js";
import type { Testbed } from "../../run/testbed.js";
import { runtimeOf } from "../../runtimes/runtimes.js";
import type { Server } from "../../server/server.js";
import { GeneratedNames } from "../../symbols/generated-names.js";
import { isFile } from "../../symbols/place.js";
import type { TimeLimits } from "../../tracer/watchdog.js";
import { ClockSpan } from "./clock-span.js";
import { type CountingOptions, type CountingRun, countRun } from "./counting-run.js";
import { inProcesses } from "./processes.js";
import { PreflightProgress } from "./progress.js";
import { Scope } from "./scope.js";
import type { ProgramShapes } from "./shapes.js";
import { SpaceBuilder } from "./space-builder.js";

const MOST_LANDMARKS = 128;
/** Any closer, and making checkpoints costs more than they save. */
const LANDMARKS_PER_MS = 4;
/** Long enough for a time in whole seconds to change. */
const CLOCK_SPAN_MS = 1100;
/** A program that does not repeat its path gets up to this many runs, or this long, to show that its output varies. */
const MORE_RUNS = { count: 10, ms: 2000 };
/** No checkpoint in real time can lie between two readings of a clock. If that rules out this much, time is virtual. */
const NOTABLE_CLOCK_SPAN = 0.25;
const USUAL_SCHEDULES = 4;
/** Each gets further, as it keeps the translations of the last. */
export const TRIES_WHILE_TRANSLATING = 3;
/** A run in turns that takes longer has met a wait that the scheduler does not know. */
const TURN_LIMITS = { factor: 200, moreMs: 180_000, idleMs: 3000 };
const LEFT_RUNNING = "a run ends with its first process, and this one leaves others running. They are killed.";

function sharingCaveat(outside: string): string {
  return (
    `${outside}. Without the sandbox upset cannot undo that, and runs that go on at once share it, so pass -j 1. ` +
    "The campaign stops if what a run leaves there changes a fault-free one."
  );
}

type Profile = ProgramShapes["profile"];

/** Turns cannot make the program repeat. The message says why, in words that follow "as". */
class Unrepeatable extends Error {}

/** The counting runs from which a profile is made. */
interface Counts {
  scope: Scope;
  builder: SpaceBuilder;
  implementations: Facts["implementations"];
  /** One for each schedule, or in real time, one alone. */
  runs: [CountingRun, ...CountingRun[]];
  drift: number;
}

/** Makes the fault-free runs of the preflight, and from them the fault space. */
export class Profiler {
  readonly #judge: OutputJudge;
  readonly #testbed: Testbed;
  readonly #spec: ProgramSpec;
  readonly #natives: Usage[] = [];
  readonly #generated = new GeneratedNames();
  readonly #progress: PreflightProgress;
  #clockSpan = 0;

  constructor(judge: OutputJudge) {
    this.#judge = judge;
    this.#testbed = judge.testbed;
    this.#spec = judge.spec;
    this.#progress = new PreflightProgress(judge.testbed);
  }

  /** Threads take turns, in virtual time, unless real time does the program no harm, or it does not repeat even so. */
  async run(): Promise<Profile> {
    this.#testbed.server?.setUp();
    await this.#runFirst();
    await this.#runNatively();
    const { realTime } = this.#spec;
    const isThreaded = this.#natives.some(({ threads }) => threads > 1);
    const isRuntime = runtimeOf(realpathSync(this.#spec.argv[0] ?? "")) !== undefined;
    const real = realTime || !(isThreaded || isRuntime) ? await this.#countInRealTime() : undefined;
    if (real && (realTime || !this.#needsTurns(real))) return this.#profileOf(real);

    const realProfile = real && (await this.#profileOf(real));
    try {
      this.#testbed.retranslate({ takesTurns: true });
      return await this.#profileOf(await this.#countInTurns());
    } catch (error) {
      if (!(error instanceof Unrepeatable)) throw error;
      this.#testbed.retranslate({ takesTurns: false });
      const profile = realProfile ?? (await this.#profileOf(await this.#countInsteadOfTurns(error.message)));
      return { ...profile, facts: { ...profile.facts, whyRealTime: error.message } };
    }
  }

  #needsTurns({ runs: [{ soundness, counts }], drift }: Counts): boolean {
    const isBoundToClock = soundness.readsClock && this.#clockSpan > NOTABLE_CLOCK_SPAN;
    const mayVary = counts.size > 1 || drift > 0;
    return mayVary || soundness.sleeps || isBoundToClock || this.#testbed.cache.table.hasChangingCode;
  }

  /** Finds the scope by a first count, and gives a count that has been made within it. */
  async #findScope(count: (options: CountingOptions) => Promise<CountingRun>): Promise<Counts> {
    const first = await count({ findsImplementations: true });
    const { implementations } = first;
    const executed = this.#executed(first);
    const scope = new Scope(
      this.#spec.scope,
      this.#namesFunctions() ? this.#instructionsOf(executed) : executed,
      implementations,
      this.#generated,
      first.links,
    );
    const needsGates = scope.within.length > 0 && !this.#testbed.cache.followsStacks;
    if (needsGates) this.#testbed.retranslate({ within: scope.within, followsStacks: true });
    const builder = new SpaceBuilder(this.#testbed.cache, scope, this.#spec.fault);
    return { scope, builder, implementations, runs: [needsGates ? await count({}) : first], drift: 0 };
  }

  async #countInRealTime(): Promise<Counts> {
    const counts = await this.#findScope((options) => this.#count(options));
    const { builder } = counts;
    const firstEndedAt = performance.now();
    // The first count waits for its translations, and threads that spin meanwhile would look busier than they are.
    const second = await this.#count({});
    const { readsClock } = second.soundness;
    const haveAgreed = builder.drift(counts.runs[0].counts, second.counts) === 0;
    if (!readsClock && haveAgreed) return { ...counts, runs: [second] };

    // A time in whole seconds can be printed, or seed a hash table.
    const passedMs = haveAgreed ? performance.now() - firstEndedAt : 0;
    if (readsClock) await sleep(Math.max(0, CLOCK_SPAN_MS - passedMs));
    const span = new ClockSpan(this.#testbed.cache.table, second);
    const third = await this.#count(span.options);
    this.#clockSpan = span.share;
    return { ...counts, runs: [third], drift: builder.drift(second.counts, third.counts) };
  }

  async #countInsteadOfTurns(why: string): Promise<Counts> {
    try {
      return await this.#countInRealTime();
    } catch (error) {
      if (!(error instanceof UsageError && this.#namesFunctions() && this.#testbed.cache.table.hasChangingCode))
        throw error;
      throw new UsageError(
        `${error.message}\nIts generated code has no names, since runs are in real time, as ${why}.`,
      );
    }
  }

  async #countInTurns(): Promise<Counts> {
    const counts = await this.#findScope((options) => this.#countBy(0, options));
    let again = await this.#countBy(0, {});
    let drift = counts.builder.drift(counts.runs[0].counts, again.counts);
    // A server keeps to turns however it varies, as it would vary far more in real time.
    if (this.#testbed.server && drift > 0) [again, drift] = await this.#tryFixedId(counts.builder, [again, drift]);
    else if (!this.#testbed.server && (drift > 0 || again.schedule?.busyNs !== counts.runs[0].schedule?.busyNs)) {
      throw new Unrepeatable("two fault-free runs with one schedule took different paths");
    }

    // Under each schedule a runtime compiles other code, and all of that has to be translated.
    const { schedules = this.#generated.functions.length > 0 ? 1 : USUAL_SCHEDULES, exhaustive } = this.#spec;
    if (schedules > 1 && counts.scope.within.some(({ version }) => version !== undefined)) {
      throw new UsageError(
        "--within can follow a function in generated code under one schedule only. Drop --schedules.",
      );
    }
    const runs: Counts["runs"] = [again];
    while (again.counts.size > 1 && !exhaustive && runs.length < schedules)
      runs.push(await this.#countBy(runs.length, {}));
    return { ...counts, runs, drift };
  }

  /** Many servers seed their random numbers with their process id. A false one is of no use to their clients, though. */
  async #tryFixedId(builder: SpaceBuilder, otherwise: [CountingRun, number]): Promise<[CountingRun, number]> {
    const { facts } = this.#testbed.server as Server;
    facts.hasFixedId = true;
    try {
      const [first, second] = [await this.#countBy(0, {}), await this.#countBy(0, {})];
      const drift = builder.drift(first.counts, second.counts);
      if (drift === 0) return [second, drift];
    } catch (error) {
      if (!(error instanceof Unrepeatable)) throw error;
    }
    facts.hasFixedId = undefined;
    return otherwise;
  }

  async #profileOf({ scope, builder, implementations, runs, drift }: Counts): Promise<Profile> {
    const [counted, ...others] = runs;
    if (drift > 0 || counted.counts.size > 1) await this.#runMore();
    const { readsClock } = counted.soundness;
    const modules = [...new Set(runs.flatMap((run) => this.#executed(run)).map(({ module }) => module))].filter(isFile);
    const schedules = runs.flatMap(({ schedule }) =>
      schedule ? [{ busyNs: schedule.busyNs, idleNs: schedule.idleNs }] : [],
    );

    const native = this.#natives.sort((a, b) => a.cpuMs - b.cpuMs)[Math.floor(this.#natives.length / 2)] as Usage;
    const landmarks = 2 * Math.ceil(Math.min(MOST_LANDMARKS, LANDMARKS_PER_MS * native.cpuMs) / 2);
    const facts: Facts = {
      native: { ...native, threads: Math.max(...this.#natives.map(({ threads }) => threads)) },
      counted: counted.usage,
      outputs: outputsRecord(this.#judge),
      modules,
      within: scope.within,
      followsStacks: true,
      suspendsCall: this.#testbed.cache.hasSuspendedCall,
      implementations,
      landmarks: counted.schedule ? [] : builder.landmarks(counted.counts, landmarks),
      schedules: counted.schedule && schedules,
      opensNoFifo: counted.schedule && !runs.some(({ hasOpenedFifo }) => hasOpenedFifo),
      barrier: this.#barrierOf(counted),
      links: counted.links.length > 0 ? counted.links : undefined,
      server: this.#testbed.server?.facts,
      outside: counted.soundness.outside,
      readsClock,
      drift,
      handlesFaults: counted.earlierCrash !== undefined,
      caveats: this.#caveats(modules, counted, builder),
      ...builder.unsited(counted.counts),
      mnemonics: builder.mnemonics(counted.counts),
      generated: counted.schedule && this.#generatedFacts(modules),
    };
    const otherSpaces = others.length > 0 ? others.map(({ counts }) => builder.spaceOf(counts)) : undefined;
    return { space: builder.spaceOf(counted.counts), otherSpaces, facts };
  }

  #barrierOf({ soundness, schedule, barrierAtReady }: CountingRun): string | undefined {
    const { server } = this.#spec;
    if (!server) return soundness.barrier;
    if (server.beside.length > 0) return "it has a process beside it";
    return schedule ? barrierAtReady : "it runs in real time";
  }

  #generatedFacts(modules: readonly string[]): Facts["generated"] {
    if (!this.#testbed.cache.table.hasChangingCode) return undefined;
    const flags: Record<string, string[]> = {};
    for (const module of modules) {
      const runtime = runtimeOf(module);
      if (runtime) flags[basename(module)] = [...runtime.flags];
    }
    return { flags, functions: this.#generated.functions };
  }

  #caveats(modules: readonly string[], counted: CountingRun, builder: SpaceBuilder): string[] {
    const { outside } = counted.soundness;
    return [
      sanitizerCaveat(modules),
      modelOf(this.#spec.fault).caveat?.(modules),
      ...outputCaveats(this.#judge),
      counted.leftRunning ? LEFT_RUNNING : undefined,
      ...builder.caveats(counted.counts),
      outside === undefined || isInSandbox() ? undefined : sharingCaveat(outside),
    ].filter((caveat) => caveat !== undefined);
  }

  #executed({ counts }: CountingRun): Place[] {
    const { table } = this.#testbed.cache;
    const counters = new Set([...counts.values()].flatMap((each) => [...each.keys()]));
    return [...counters].map((counter) => table.places[table.numberOfCounter(counter)] as Place);
  }

  #namesFunctions(): boolean {
    return this.#spec.scope.functions.length + this.#spec.scope.within.length > 0;
  }

  /** In assembly, one function can run on into the next. */
  #instructionsOf(blocks: readonly Place[]): Place[] {
    const { table } = this.#testbed.cache;
    return blocks.flatMap((place) => {
      const instructions = table.latest(table.numberOf(place))?.instructions ?? [];
      return instructions.map(({ offset }) => ({ ...place, offset: place.offset + offset }));
    });
  }

  /** A program may well carry on after a failed write. */
  async #runFirst(): Promise<void> {
    this.#testbed.workspace.reset();
    await this.#runNatively().catch((error: unknown) => {
      if (!(error instanceof DiskFull)) throw error;
      const program = basename(this.#spec.argv[0] ?? "");
      throw new UsageError(`a fault-free run of ${program} fills all the room that it has.${ROOM_HINT}`);
    });
  }

  async #runNatively(): Promise<void> {
    const ended = this.#testbed.runNatively(this.#spec, profileLimits(this.#testbed.context.timeoutMs));
    await this.#assertClean(ended, "");
    this.#natives.push(ended.usage);
  }

  async #runMore(): Promise<void> {
    const until = performance.now() + MORE_RUNS.ms;
    for (let count = 0; count < MORE_RUNS.count && performance.now() < until; count++) await this.#runNatively();
  }

  async #count(options: CountingOptions): Promise<CountingRun> {
    const limits = profileLimits(this.#testbed.context.timeoutMs);
    const counted = await this.#countWithin(limits, options);
    await this.#assertClean(counted, "\nThis showed in a slower run, in which upset counted its instructions.");
    return inProcesses(counted, this.#spec.scope.processes);
  }

  /** A client can time out while its server's code is being translated. */
  async #countWithin(limits: TimeLimits, options: CountingOptions): Promise<CountingRun> {
    const { table } = this.#testbed.cache;
    for (let tries = 1; ; tries++) {
      const blocks = table.places.length;
      const counted = this.#progress.during(() => countRun(this.#testbed, this.#spec, limits, options));
      const mayRetry =
        counted.served && !counted.obstacle && table.places.length > 1.1 * blocks && tries < TRIES_WHILE_TRANSLATING;
      if (!mayRetry || (await faultFreeProblem(this.#judge, counted)) === undefined) return counted;
    }
  }

  async #countBy(schedule: number, options: CountingOptions): Promise<CountingRun> {
    const { factor, moreMs, idleMs } = TURN_LIMITS;
    const nativeMs = Math.max(...this.#natives.map((usage) => usage.wallMs));
    const asleepMs = 4 * nativeMs + idleMs;
    // Only a server's clients make it wait in real time.
    const limits = {
      wallMs: factor * nativeMs + moreMs,
      idleMs: this.#spec.server ? asleepMs : idleMs,
      memoryBytes: Infinity,
    };
    const counted = await this.#countWithin(limits, { ...options, schedule, mostIdleNs: 1e6 * asleepMs });
    if (counted.obstacle !== undefined) throw new Unrepeatable(counted.obstacle);
    this.#generated.add(counted.generated);
    const { verdict } = await this.#judge.check(counted, this.#judge.read(counted.end), true);
    if (verdict.outcome === "NO_EFFECT") return inProcesses(counted, this.#spec.scope.processes);
    throw new Unrepeatable(
      verdict.outcome === "SDC"
        ? "a fault-free run in turns gives other output"
        : `a fault-free run in turns fails (${verdict.detail})`,
    );
  }

  async #assertClean(ended: Ended, remark: string): Promise<void> {
    const problem = await faultFreeProblem(this.#judge, ended);
    if (problem !== undefined) throw new UsageError(problem + remark);
  }
}
