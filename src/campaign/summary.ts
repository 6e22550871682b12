import type { Finding, Sampling } from "../schemas/campaign.js";
import { comparesBuilds, isRegression } from "../schemas/kinds.js";
import { sum } from "../stats/sum.js";
import { type Basis, basisOf, intervalOf } from "./basis.js";
import { caveatsOf, judgedScenarios } from "./caveats.js";
import { type JudgedGate, judgeGate } from "./gates.js";
import { secretsOf, shown } from "./secrets.js";
import { seedFields } from "./seeds.js";
import { runsBelow, shardText, WHOLE } from "./shard.js";
import type { Store } from "./store.js";

export interface Rate {
  count: number;
  /** The denominator. */
  of: number;
  /** Of a sample, the 95% Wilson interval. Of a census both are the rate itself, and of a part they are 0 and 1. */
  low: number;
  high: number;
}

export type Counts = Record<string, number>;

/** The fields of summary.json that every kind of campaign has. */
export interface Summary {
  kind: string;
  base_seed: number;
  /** Its digits, where it is above 2^53 - 1 and the number is rounded. */
  base_seed_text?: string;
  /** As in "2/4". The counts are then of this shard alone. */
  shard?: string;
  runs_planned: number;
  runs_stored: number;
  /** Fast runs finish first, so an unfinished campaign is counted only up to its first missing run. */
  runs_counted: number;
  /** Whether two fault-free runs agreed in everything that a replay depends on. */
  repeatable: boolean;
  /** Where a machine is why it is not repeatable. */
  why_inexact?: string;
  /** What the counted runs are of all that could be made. */
  basis?: Basis;
  /** What to know before trusting the figures, in sentences. */
  caveats?: string[];
  /** What the preflight had to say of the fault-free run. It can quote the program. */
  warnings?: string[];
  /** For the campaigns that know what their runs are drawn from. */
  fault_space?: Sampling;
  outcome_counts: Counts;
  rates: Record<string, Rate>;
  /** Outcome counts by facet, then by that facet's value. */
  spread: Record<string, Record<string, Counts>>;
  findings: Finding[];
  /** Those of `--fail-above`. A shard leaves them to the merged campaign. */
  gates?: JudgedGate[];
  /** Of a comparison of builds: among all stored runs, also before they are grouped into findings. */
  regressions?: number;
  /** Of a comparison of builds: no scenario came to a verdict, which fails it. A shard leaves this to the merge too. */
  tested_nothing?: boolean;
  /** Of a comparison of builds without `--cost`: the run in which A was seen to be the slowest, in milliseconds. */
  slowdown?: { run: number; observable: string; a: number; b: number };
}

function spreadOf(store: Store, end: number): Summary["spread"] {
  const zeros = store.counts(0);
  const facets = new Map<string, Map<string, Counts>>();
  for (const { facet, value, outcome, count } of store.spread(end)) {
    const values = facets.get(facet) ?? new Map<string, Counts>();
    facets.set(facet, values.set(value, { ...(values.get(value) ?? zeros), [outcome]: count }));
  }
  return Object.fromEntries([...facets].map(([facet, values]) => [facet, Object.fromEntries(values)]));
}

function regressionsIn(store: Store): number {
  const findings = store.findings();
  if (findings) return sum(findings.map(({ count }) => count));
  let regressions = 0;
  for (const run of store.records()) if (isRegression(run)) regressions++;
  return regressions;
}

function worstSlowdown(store: Store): Summary["slowdown"] {
  let worst: Summary["slowdown"];
  for (const run of store.records()) {
    const slowdown = comparesBuilds(run) ? run.record.slowdown : undefined;
    if (!slowdown) continue;
    const [a, b] = [Number(slowdown.a), Number(slowdown.b)];
    if (!worst || a / b > worst.a / worst.b) worst = { run: run.index, observable: slowdown.observable, a, b };
  }
  return worst;
}

export function summaryOf(store: Store): Summary {
  const { header } = store;
  const { kind, baseSeed, runs, unrated, repeatable, whyInexact, sampling, shard, gates } = header;
  const secrets = secretsOf(header);
  const end = store.firstMissing();
  const [planned, counted] = [runsBelow(shard ?? WHOLE, runs), runsBelow(shard ?? WHOLE, end)];
  const samplingBasis = basisOf(header, counted);
  const { basis } = samplingBasis;
  const counts = store.counts(end);
  const rated = Object.entries(counts).filter(([outcome]) => !unrated.includes(outcome));
  const of = sum(rated.map(([, count]) => count));
  const rates = Object.fromEntries(
    rated.map(([outcome, count]) => [outcome, { count, of, ...intervalOf(count, of, basis) }]),
  );
  const isWhole = (shard?.of ?? 1) === 1;
  const doubts = { errors: counts.ERROR, isPart: basis === "part", isUnfinished: counted < planned };
  const warnings = header.kind === "inject" ? header.baseline.caveats : [];

  const summary: Summary = {
    kind,
    ...seedFields("base_seed", baseSeed),
    ...(shard && { shard: shardText(shard) }),
    runs_planned: planned,
    runs_stored: store.runCount(),
    runs_counted: counted,
    repeatable,
    ...(whyInexact && { why_inexact: whyInexact }),
    basis,
    ...(warnings.length > 0 && { warnings: shown(warnings, secrets) }),
    ...(sampling && { fault_space: sampling }),
    outcome_counts: counts,
    rates,
    spread: spreadOf(store, end),
    // Other findings are named after the program's code alone.
    findings: (store.findings() ?? []).map(({ runs: _, ...each }) => (each.regression ? shown(each, secrets) : each)),
    ...(gates && isWhole && { gates: gates.map((gate) => judgeGate(gate, rates[gate.outcome], doubts)) }),
  };
  if (comparesBuilds(summary)) {
    summary.regressions = regressionsIn(store);
    const slowdown = worstSlowdown(store);
    if (slowdown) summary.slowdown = slowdown;
    if (isWhole) summary.tested_nothing = counted === planned && judgedScenarios(summary) === 0;
  }
  return { ...summary, caveats: caveatsOf(summary, samplingBasis, header) };
}

/** Whether what a campaign has counted fails it. */
export function hasFailed(summary: Summary): boolean {
  const { gates = [], regressions = 0, tested_nothing = false, outcome_counts, runs_planned } = summary;
  const { ERROR = 0 } = outcome_counts;
  // A comparison of builds is a gate that allows no regression, so one ERROR misses it.
  const hasTooManyErrors = ERROR > 0 && (comparesBuilds(summary) || ERROR === runs_planned);
  return hasTooManyErrors || tested_nothing || regressions > 0 || gates.some(({ passed }) => !passed);
}
