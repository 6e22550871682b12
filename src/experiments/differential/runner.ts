import type { Job, Profiled, Runner, RunnerContext } from "../../campaign/experiment.js";
import { UsageError } from "../../host/errors.js";
import { lastAtMost } from "../../host/sorted.js";
import type { Build, DiffBaseline, Difference } from "../../schemas/differential.js";
import type { Scenario } from "../../schemas/scenario.js";
import { type Inspection, inspect } from "./inspection.js";
import { isData } from "./kinship.js";
import { isText, type Sample } from "./observation.js";
import { shrink } from "./shrink.js";
import type { DiffRequest, DiffResult, DiffShapes, DiffVerdict, Explorer } from "./spec.js";
import { symptomOf } from "./symptom.js";
import { Testbed } from "./testbed.js";
import { Trial } from "./trial.js";

/** After this, a finding stays as small as it has got. */
const SHRINK_MS = 30_000;
/** A difference that shows in a third of the runs is missed by this many once in 130 times. */
const INTERMITTENT_TRIES = 12;
/** Confirming a slowdown takes runs that nobody has asked for, and a few make the point. */
const MOST_SLOWDOWNS = 3;
/** Of each text, once it has been judged. The coordinator keeps less. */
const SENT_CHARACTERS = 1024 ** 2;

function listing(sample: Sample | undefined): string {
  return [...(sample?.seen ?? [])].map(([key, value]) => `${key}: ${shortened(value)}\n`).join("");
}

function shortened<V>(value: V): V | string {
  return typeof value === "string" && value.length > SENT_CHARACTERS ? `${value.slice(0, SENT_CHARACTERS)}...` : value;
}

function withShortTexts<D extends Difference>(difference: D): D {
  return { ...difference, a: shortened(difference.a), b: shortened(difference.b) };
}

/** Performs the scenarios of one worker. */
export class DiffRunner<Spec> implements Runner<DiffShapes<Spec>> {
  readonly #context: RunnerContext;
  readonly #explorer: Explorer | undefined;
  #testbed: Testbed | undefined;
  #slowdowns = 0;

  constructor(context: RunnerContext, explorer?: Explorer) {
    this.#context = context;
    this.#explorer = explorer;
  }

  profile(inspection: Inspection): Profiled<DiffShapes<Spec>> {
    return { profile: inspect(inspection, this.#context), timing: { cpuMs: 0, idleMs: 0, wallMs: 0 } };
  }

  *run(baseline: DiffBaseline, jobs: readonly Job<DiffShapes<Spec>>[]): Generator<DiffResult> {
    for (const { plan } of jobs) {
      const { scenario, shrink: found } = plan;
      const result = found ? this.#shrink(baseline, plan, found) : this.#compare(baseline, scenario);
      yield {
        ...result,
        differences: result.differences.map(withShortTexts),
        allowed: result.allowed?.map(withShortTexts),
      };
    }
  }

  debug(): never {
    throw new UsageError("--gdb is for campaigns that inject. The run's folder has a script that repeats it.");
  }

  #trial(baseline: DiffBaseline, scenario: Scenario, a?: Build): Trial {
    this.#testbed ??= new Testbed(baseline, this.#context);
    return new Trial(this.#testbed, baseline, scenario, this.#context.timeoutMs, a);
  }

  #compare(baseline: DiffBaseline, scenario: Scenario): DiffResult {
    const trial = this.#trial(baseline, scenario);
    const verdict = trial.verdict();
    const isTimed = !baseline.cost && ["OK", "ALLOW"].includes(verdict.outcome) && this.#slowdowns < MOST_SLOWDOWNS;
    verdict.slowdown = isTimed ? trial.slowdown() : undefined;
    if (verdict.slowdown) this.#slowdowns++;
    const { a, b } = trial.samples;
    const isKept = a.length > 0 && (baseline.keep || !["OK", "SKIP"].includes(verdict.outcome));
    return isKept ? { ...verdict, observations: { a: listing(a[0]), b: listing(b[0]) } } : verdict;
  }

  #shrink(baseline: DiffBaseline, { scenario, recipe, focus }: DiffRequest, whole: DiffVerdict): DiffResult {
    const inFocus = (all: Difference[]): Difference[] =>
      all.filter(({ observable }) => (focus ?? observable) === observable);
    const found = { ...whole, differences: inFocus(whole.differences) };
    // An explorer's options and data change the wording of an output and where it goes, and leave its cause as it is.
    const signOf = (differences: Difference[]): string => {
      const main = differences[0] as Difference;
      if (recipe && isData(main)) return "data";
      return recipe && isText(main.observable) ? main.observable : symptomOf(differences);
    };
    const sign = signOf(found.differences);
    const shows = (candidate: Scenario, a?: Build): boolean => {
      const trial = this.#trial(baseline, candidate, a);
      for (let tries = found.intermittent ? INTERMITTENT_TRIES : 1; tries > 0; tries--) {
        const differences = inFocus(trial.compareOnce());
        if (differences.length > 0 && signOf(differences) === sign) return true;
      }
      return false;
    };
    const until = performance.now() + SHRINK_MS;
    const holds = (candidate: Scenario): boolean => performance.now() < until && shows(candidate);
    const { exploration } = baseline;
    const plainer = recipe && exploration && this.#explorer?.plainest(exploration, recipe, holds);
    const smaller = shrink(plainer ?? scenario, holds);

    // Shrinking looks once at each candidate, and what it ends with has to be confirmed like any other difference.
    const sizeOf = ({ args, tree }: Scenario): number => args.length + tree.length;
    const isSmaller = smaller.name !== scenario.name || sizeOf(smaller) < sizeOf(scenario);
    const confirmed = isSmaller ? this.#trial(baseline, smaller).verdict() : undefined;
    const differences = confirmed?.isRegression ? inFocus(confirmed.differences) : [];
    const [least, verdict] =
      confirmed && differences.length > 0 ? [smaller, { ...confirmed, differences }] : [scenario, found];

    const { builds } = baseline;
    const lastGood = lastAtMost(builds.length, (index) => Number(shows(least, builds[index])), 0);
    return { ...verdict, shrunk: { scenario: least, firstBad: builds[lastGood + 1]?.path } };
  }
}
