import type { FinishContext, PlannedRun, RecordedRun } from "../../campaign/experiment.js";
import { plural } from "../../host/plural.js";
import type { DiffBaseline, Difference } from "../../schemas/differential.js";
import type { Scenario } from "../../schemas/scenario.js";
import { isData, type Shrunk, shareCause } from "./kinship.js";
import { needsOf, optionOf, traitsOf } from "./needs.js";
import { OBSERVABLES } from "./observation.js";
import type { DiffShapes, DiffVerdict } from "./spec.js";

/** For one symptom. A build that breaks everything has no hundred causes, and the rest are grouped unshrunk. */
const MOST_SHRINKS = 12;
/** The commonest so many are shrunk. Each of the others is one finding, as it is. */
const MOST_SYMPTOMS = 100;
/** So many symptoms are shrunk at once. What they turn out to need can spare the later ones that. */
const WAVE = 8;

/** What can have a cause of its own, though it shows only beside another difference. */
const APART = ["symlink", "hardlinks", "mode", "owner", "acl", "xattrs", "mtime"];

/** A regression, with only what grouping needs: a long campaign can have very many. */
export interface Case {
  index: number;
  traits: string[];
  isOfData: boolean;
  /** Those of `APART` in which it differs. */
  observables: string[];
  /** Lower is simpler. */
  complexity: number;
}

export interface Cause extends Shrunk {
  symptom: string;
  cases: Case[];
  verdict: DiffVerdict;
  firstBad?: string;
  /** Those that were shrunk apart, and then turned out to be the same. */
  kin: Cause[];
}

type Context = FinishContext<DiffShapes<unknown>>;

function verdictOf({ outcome, record }: RecordedRun<DiffShapes<unknown>>): DiffVerdict {
  const { detail, differences, intermittent, runs_per_side, limit_ms } = record;
  return {
    outcome: outcome as DiffVerdict["outcome"],
    detail,
    differences,
    intermittent,
    runs: runs_per_side,
    limitMs: limit_ms,
    isRegression: true,
  };
}

function causeOf(symptom: string, scenario: Scenario, verdict: DiffVerdict, baseline: DiffBaseline): Cause {
  const needs = baseline.plainFindings
    ? needsOf(scenario, baseline.synonyms)
    : scenario.args.map((arg) => optionOf(arg));
  return { symptom, scenario, verdict, differences: verdict.differences, needs, cases: [], kin: [] };
}

async function shrunk(
  run: PlannedRun<DiffShapes<unknown>>,
  symptom: string,
  context: Context,
  focus?: string,
): Promise<Cause> {
  const verdict = verdictOf(run);
  const attempt = await context.attempt({ ...run.plan, shrink: verdict, focus });
  const result = attempt.kind === "finished" ? attempt.result : undefined;
  const { scenario = run.plan.scenario, firstBad } = result?.shrunk ?? {};
  return { ...causeOf(symptom, scenario, result ?? verdict, context.baseline), firstBad };
}

function meets({ traits }: Case, { needs }: Cause): boolean {
  return needs.every((need) => traits.includes(need));
}

/** Shrinks the simplest case. All that have what it still needs share its cause. Then the rest. */
async function causesOf(symptom: string, cases: Case[], context: Context): Promise<Cause[]> {
  const causes: Cause[] = [];
  for (let rest = cases; rest.length > 0; ) {
    const first = rest[0] as Case;
    const cause = await shrunk(context.run(first.index), symptom, context);
    const isExplained = (each: Case): boolean =>
      each === first || causes.length + 1 === MOST_SHRINKS || meets(each, cause);
    causes.push({ ...cause, cases: rest.filter(isExplained) });
    rest = rest.filter((each) => !isExplained(each));
  }
  return causes;
}

function unshrunk(symptom: string, cases: Case[], context: Context): Cause[] {
  return cases.slice(0, 1).map(({ index }) => {
    const run = context.run(index);
    return { ...causeOf(symptom, run.plan.scenario, verdictOf(run), context.baseline), cases };
  });
}

/** The commonest symptom first, and of each the simplest case. */
function casesBySymptom(runs: Iterable<RecordedRun<DiffShapes<unknown>>>, context: Context): [string, Case[]][] {
  const bySymptom = new Map<string, Case[]>();
  for (const { index, record } of runs) {
    if (record.symptom === undefined) continue;
    const { scenario } = context.run(index).plan;
    const traits = traitsOf(scenario, context.baseline.synonyms);
    const complexity = 1000 * Number(scenario.lane !== "local") + 10 * traits.length + scenario.steps.length;
    const cases = bySymptom.get(record.symptom) ?? [];
    const observables = APART.filter((name) => record.differences.some(({ observable }) => observable === name));
    cases.push({ index, traits, observables, complexity, isOfData: isData(record.differences[0] as Difference) });
    bySymptom.set(record.symptom, cases);
  }
  for (const cases of bySymptom.values()) cases.sort((x, y) => x.complexity - y.complexity);
  return [...bySymptom].sort(([, x], [, y]) => y.length - x.length);
}

/** Wrong data has a symptom for each input. Gives the cases that no known cause of wrong data takes. */
function notTakenBy(causes: readonly Cause[], cases: Case[], takesAny: boolean): Case[] {
  const takers = causes
    .filter(({ differences, needs }) => isData(differences[0] as Difference) && (takesAny || needs.length > 0))
    .sort((x, y) => y.needs.length - x.needs.length);
  return cases.filter((each) => {
    const taker = each.isOfData ? takers.find((cause) => meets(each, cause)) : undefined;
    taker?.cases.push(each);
    return !taker;
  });
}

/** Of those that are one, the one that needs the least and has the most telling symptom stands for all. */
function joined(causes: readonly Cause[], isMachineMade: boolean): Cause[] {
  const rank = ({ differences }: Cause): number => OBSERVABLES.indexOf(differences[0]?.observable ?? "");
  const heads: Cause[] = [];
  for (const cause of causes.toSorted((x, y) => x.needs.length - y.needs.length || rank(x) - rank(y))) {
    const head = heads.find((each) => [each, ...each.kin].some((other) => shareCause(other, cause, isMachineMade)));
    if (head) Object.assign(head, { cases: head.cases.concat(cause.cases), kin: [...head.kin, cause] });
    else heads.push(cause);
  }
  return heads;
}

/**
 * A cause that shows nearly everywhere can cover one that needs more, such as a lost owner beside a lost time. Moves
 * such cases to causes of their own, and gives those.
 */
async function coveredBy(cause: Cause, all: readonly Cause[], context: Context): Promise<Cause[]> {
  const mainOf = ({ differences }: Cause): string => differences[0]?.observable ?? "";
  // Much else follows from these.
  if (["exit", "type"].includes(mainOf(cause))) return [];
  const known = [...all.map(mainOf), ...cause.differences.map(({ observable }) => observable)];
  const covered: Cause[] = [];
  for (const name of APART.filter((each) => !known.includes(each))) {
    const cases = cause.cases.filter(({ observables }) => observables.includes(name));
    const [first] = cases;
    if (!first || cases.length === cause.cases.length) continue;
    const own = await shrunk(context.run(first.index), `${name} differs`, context, name);
    if (own.needs.every((need) => cause.needs.includes(need))) continue;
    cause.cases = cause.cases.filter(({ observables }) => !observables.includes(name));
    covered.push({ ...own, cases });
  }
  return covered;
}

/** Groups the regressions by cause, the commonest first, and shrinks a scenario for each. */
export async function findCauses(runs: Iterable<RecordedRun<DiffShapes<unknown>>>, context: Context): Promise<Cause[]> {
  const { plainFindings, origin } = context.baseline;
  const symptoms = casesBySymptom(runs, context);
  if (symptoms.length > 0) context.log(`shrinking the findings, which have ${plural(symptoms.length, "symptom")}`);

  const found: Cause[] = [];
  const width = origin === undefined ? MOST_SYMPTOMS : WAVE;
  for (let at = 0; at < symptoms.length; at += width) {
    const wave = symptoms.slice(at, at + width).map(([symptom, all], offset) => {
      const isShrunk = at + offset < MOST_SYMPTOMS;
      const cases = plainFindings ? notTakenBy(found, all, !isShrunk) : all;
      return isShrunk ? causesOf(symptom, cases, context) : unshrunk(symptom, cases, context);
    });
    found.push(...(await Promise.all(wave)).flat());
  }
  const causes = plainFindings ? joined(found, origin !== undefined) : found;
  if (origin !== undefined) for (const cause of [...causes]) causes.push(...(await coveredBy(cause, causes, context)));
  return causes.sort((x, y) => y.cases.length - x.cases.length || (x.cases[0]?.index ?? 0) - (y.cases[0]?.index ?? 0));
}
