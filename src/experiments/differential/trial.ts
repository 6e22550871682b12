import { codeOf } from "../../host/errors.js";
import type { Build, DiffBaseline, Difference } from "../../schemas/differential.js";
import type { Scenario } from "../../schemas/scenario.js";
import { fisherGreater } from "../../stats/fisher.js";
import { differencesOf, disputedKeys } from "./compare.js";
import { runsToConfirm, suspectedCosts } from "./cost.js";
import { judge, unexcused } from "./judge.js";
import type { Observation, Sample } from "./observation.js";
import { isRefusal, withWordsOf } from "./refusal.js";
import { STEP_LIMIT_MS } from "./scenario.js";
import {
  CONFIRMING_RUNS,
  confirmDifferences,
  costsIn,
  EXPLORING_RIGOUR,
  INTERMITTENT_RUNS,
  type Samples,
  SIGNIFICANCE,
  USUAL_RIGOUR,
} from "./significance.js";
import type { DiffVerdict, Outcome } from "./spec.js";
import type { Testbed } from "./testbed.js";

/** On each step of B. A may take this many times as long as B has, and this much more. */
const LIMITS = { ms: STEP_LIMIT_MS, factor: 20, spareMs: 10_000 };
const MORE_ROOM = ". A larger --workdir, or a lower -j on one, gives a run more room.";
const LONG_TEXT = 65_536;
/** Once A has taken this long in all, two runs are enough for a remark on its speed. */
const LONG_RUNS_MS = 10_000;

/** A text that an earlier run has too is held once. */
function sharing(sample: Sample, earlier: Sample | undefined): Sample {
  for (const [key, value] of sample.seen) {
    const same = typeof value === "string" && value.length > LONG_TEXT ? earlier?.seen.get(key) : undefined;
    if (same === value) sample.seen.set(key, same);
  }
  return sample;
}

/** One scenario, on B and on a build that is compared with it. */
export class Trial {
  readonly samples: Samples = { a: [], b: [] };
  readonly #testbed: Testbed;
  readonly #baseline: DiffBaseline;
  readonly #scenario: Scenario;
  readonly #a: Build;
  readonly #timeoutMs: number | undefined;
  readonly #isExplored: boolean;
  #start: Observation | undefined;

  constructor(
    testbed: Testbed,
    baseline: DiffBaseline,
    scenario: Scenario,
    timeoutMs: number | undefined,
    a = baseline.a,
  ) {
    this.#testbed = testbed;
    this.#baseline = baseline;
    this.#scenario = scenario;
    this.#timeoutMs = timeoutMs;
    this.#a = a;
    this.#isExplored = baseline.origin === "explored";
  }

  verdict(): DiffVerdict {
    const { samples } = this;
    const { allow, repeat, cost } = this.#baseline;
    if (this.#scenario.skip !== undefined) return this.#plain("SKIP", this.#scenario.skip);
    try {
      if (!this.#runUpTo(1)) return this.#timeout();
    } catch (error) {
      if (codeOf(error) !== "ENOTSUP" && codeOf(error) !== "EOPNOTSUPP") throw error;
      return this.#plain(
        "SKIP",
        "the file system cannot hold its attributes or ACLs; --workdir can name one that does",
      );
    }
    const lacking = (["a", "b"] as const).find((side) => samples[side][0]?.lacks !== undefined);
    if (lacking) return this.#plain("SKIP", `${lacking.toUpperCase()} lacks a feature: ${samples[lacking][0]?.lacks}`);

    const isRefused = this.#isExplored && [...samples.a, ...samples.b].every(isRefusal);
    const rigour = this.#isExplored ? EXPLORING_RIGOUR : USUAL_RIGOUR;
    const finding = this.#runUpTo(isRefused ? 1 : repeat)
      ? confirmDifferences(samples, (runs) => this.#runUpTo(runs), cost && !isRefused, rigour)
      : undefined;
    if (!finding) return this.#timeout();
    const start = (): Observation => {
      this.#start ??= this.#testbed.start(this.#scenario);
      return this.#start;
    };
    return judge({ scenario: this.#scenario, samples, finding, allow, start });
  }

  /** Where costs are not compared: how A is slower all the same, if it is. Call it after `verdict`. */
  slowdown(): Difference | undefined {
    const { a } = this.samples;
    for (;;) {
      const needed = runsToConfirm(...costsIn(this.samples));
      const isLong = a.length > 1 && a.every(({ cost }) => a.length * cost.wall > LONG_RUNS_MS);
      if (needed === 0 || isLong || a.length >= Math.max(needed, CONFIRMING_RUNS)) {
        return suspectedCosts(...costsIn(this.samples))[0];
      }
      if (!this.#runUpTo(a.length + 1)) return undefined;
    }
  }

  /** What one more run of each side shows, with no test of significance. */
  compareOnce(): Difference[] {
    if (!this.#runUpTo(this.samples.a.length + 1)) return this.#hang();
    const [a, b] = [this.samples.a.at(-1), this.samples.b.at(-1)] as [Sample, Sample];
    const costs = this.#baseline.cost ? suspectedCosts([a.cost], [b.cost]) : [];
    const differences = [...differencesOf(a.seen, b.seen, disputedKeys([a.seen, b.seen])), ...costs];
    return unexcused(differences, this.#scenario, this.#baseline.allow);
  }

  /** The sides take turns, so that a passing state of the machine falls on both. False if one timed out. */
  #runUpTo(runs: number): boolean {
    const usualMs = this.#baseline.limitMs ?? LIMITS.ms;
    while (this.samples.a.length < runs) {
      const b = this.#testbed.perform(this.#scenario, this.#baseline.b, this.#timeoutMs ?? usualMs);
      const limitMs = this.#timeoutMs ?? (b.timedOut ? usualMs : LIMITS.factor * b.cost.wall + LIMITS.spareMs);
      const own = this.#testbed.perform(this.#scenario, this.#a, limitMs);
      const a = this.#isExplored && isRefusal(own) && isRefusal(b) ? withWordsOf(b, own) : own;
      this.samples.a.push(sharing(a, this.samples.a[0] ?? b));
      this.samples.b.push(sharing(b, this.samples.b[0]));
      if (a.timedOut || b.timedOut) return false;
    }
    return true;
  }

  /** Where A alone has timed out in the last runs. */
  #hang(): Difference[] {
    const [a, b] = [this.samples.a.at(-1), this.samples.b.at(-1)] as [Sample, Sample];
    const exits = [...a.seen.keys(), ...b.seen.keys()].filter((key) => key.startsWith("exit "));
    const differences = a.timedOut && !b.timedOut ? differencesOf(a.seen, b.seen, [...new Set(exits)]) : [];
    return unexcused(differences, this.#scenario, this.#baseline.allow);
  }

  /** A hang of A alone is a regression if it comes every time, or too often for chance. */
  #timeout(): DiffVerdict {
    const { a, b } = this.samples;
    const differences = this.#hang();
    const hangs = (): number => a.filter(({ timedOut }) => timedOut).length;
    const chance = (): number => fisherGreater(hangs(), a.length, 0, b.length);
    const isProven = (): boolean => (hangs() > 1 && hangs() === a.length) || chance() < SIGNIFICANCE;
    while (!b.at(-1)?.timedOut && !isProven() && a.length < INTERMITTENT_RUNS) this.#runUpTo(a.length + 1);

    const isFlood = [...a, ...b].some(({ flooded }) => flooded);
    const [deed, cure] = isFlood ? ["flooded the disk", MORE_ROOM] : ["timed out", ""];
    if (b.at(-1)?.timedOut) return this.#plain("TIMEOUT", `${hangs() > 0 ? "both sides" : "B"} ${deed}${cure}`);
    const isRegression = isProven() && differences.length > 0;
    const intermittent = hangs() < a.length ? { runs: hangs(), p: chance() } : undefined;
    const verdict = this.#plain("TIMEOUT", `A ${deed} in ${hangs()} of ${a.length} runs, and B in none${cure}`);
    // A reproducer holds both sides to this, so B must fit in it. Whole seconds keep the record the same between runs.
    const roomForB = 1000 * Math.floor(Math.max(...b.map(({ cost }) => cost.wall)) / 500);
    const limitMs = this.#timeoutMs ?? LIMITS.spareMs + roomForB;
    return { ...verdict, differences, isRegression, intermittent, limitMs };
  }

  #plain(outcome: Outcome, detail: string): DiffVerdict {
    return { outcome, detail, differences: [], runs: this.samples.a.length, isRegression: false };
  }
}
