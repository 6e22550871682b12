import { isDeepStrictEqual } from "node:util";
import { UsageError } from "../host/errors.js";
import type { StoredRun } from "../schemas/kinds.js";
import { type Contrast, Contraster, type Observation } from "../stats/contrast.js";
import { zFor } from "../stats/difference.js";
import { basisOf } from "./basis.js";
import { type Breakdown, BreakdownComparer, type ComparedBreakdown } from "./breakdowns.js";
import { type ComparedPlaces, PlaceComparer, type Sighting } from "./compared-places.js";
import type { Experiment, RecordedRun, Shapes } from "./experiment.js";
import { ratedOutcome } from "./gates.js";
import type { RunFilter } from "./run-filter.js";
import { secretsOf, shown } from "./secrets.js";
import { runsBetween } from "./seeds.js";
import type { Store } from "./store.js";
import { type Summary, summaryOf } from "./summary.js";

/** One rate by which campaigns are compared. */
export interface Measure<T extends Shapes = Shapes> {
  name: string;
  /** The outcome that it counts, if it is one. */
  outcome?: string;
  /** Undefined for a run that is not in its denominator. */
  counts(run: RecordedRun<T>): boolean | undefined;
  /** The same for a campaign's report: the runs that it counts, and those of its denominator. */
  filters?: { count: RunFilter; of: RunFilter };
}

/** What a comparison must know of a campaign. Settings are named by their flags. */
export interface ComparisonSettings<T extends Shapes = Shapes> {
  /** Campaigns that differ in one of these answer different questions. */
  essential: Record<string, unknown>;
  /** A difference in these may be the very point, and is only mentioned. */
  incidental: Record<string, unknown>;
  /** The same, but a comparison does not show their values. */
  variables?: Record<string, string>;
  /** The outcomes of which more is a regression, unless the user names others. */
  harmful: string[];
  /** By default, the rate of each outcome. */
  measures?: Measure<T>[];
  breakdowns?: Breakdown<T>[];
  /** The outcomes whose faults can be counted by the `weight` of records, or the reason that none can. */
  weighing: { outcomes: string[] } | { obstacle: string };
  /** Every fault was made once, so nothing is left to chance. */
  isExhaustive?: boolean;
}

/** For a kind that samples, and so has rates for `upset compare`. */
export interface Comparing<T extends Shapes> {
  settings(spec: T["spec"]): ComparisonSettings<T>;
}

interface ComparedKind {
  experiment: Experiment;
  comparing?: Comparing<Shapes>;
}

export interface ComparedRow extends Contrast, Pick<Measure, "outcome" | "filters"> {
  name: string;
  /** Whether a difference in this row makes B a regression, or an improvement. */
  judged: boolean;
  /** Of a judged row, where runs ended in ERROR: with each of B's counted as this outcome, and none of A's. */
  worst_case?: Contrast;
}

export interface ComparedCampaign
  extends Pick<Summary, "base_seed" | "base_seed_text" | "runs_counted" | "runs_planned" | "fault_space"> {
  dir: string;
  /** Counted runs that ended in ERROR. */
  errors?: number;
  /** As in its summary. */
  caveats?: string[];
}

export interface Comparison {
  kind: string;
  a: ComparedCampaign;
  b: ComparedCampaign;
  /** Shares of runs. */
  rates: ComparedRow[];
  /** Numbers of faults in the whole fault space. Where there are any, these are judged, and not the rates. */
  weighted: ComparedRow[];
  /** Why there are none. */
  unweighted_because?: string;
  /** The judged rows, by where the faults were. */
  places?: ComparedPlaces;
  /** Of kernels: the causes and latencies of crashes. */
  breakdowns?: ComparedBreakdown[];
  /** Runs of A that have the seed of a run of B. */
  shared_seeds: number;
  /** Both have made every fault, so that nothing is left to chance. */
  exact: boolean;
  /** The settings in which the campaigns differ. */
  differences: { setting: string; a: unknown; b: unknown }[];
  regression: boolean;
  /** The gate: both are finished, and B is no regression even in the worst case of the runs that ended in ERROR. */
  passed?: boolean;
}

export interface Side {
  dir: string;
  store: Store;
}

interface Line {
  measure: Measure;
  isWeighted: boolean;
  contraster: Contraster;
  worstCase: Contraster;
}

interface Observer {
  campaign: ComparedCampaign;
  asItWas(line: Line, run: StoredRun | undefined): Observation | undefined;
  atWorst(line: Line, run: StoredRun | undefined): Observation | undefined;
}

function differing(a: Record<string, unknown>, b: Record<string, unknown>): Comparison["differences"] {
  const all = Object.keys(a).map((setting) => ({ setting, a: a[setting] ?? null, b: b[setting] ?? null }));
  return all.filter((each) => !isDeepStrictEqual(each.a, each.b));
}

function incidental(settings: ComparisonSettings, { store }: Side): Record<string, unknown> {
  return { ...settings.incidental, "--timeout": store.header.timeoutSeconds };
}

/** Even a hash would let a short value be guessed, and a comparison gets posted. */
function differingVariables(
  { variables: a = {} }: ComparisonSettings,
  { variables: b = {} }: ComparisonSettings,
): Comparison["differences"] {
  const names = [...new Set([...Object.keys(a), ...Object.keys(b)])].filter((name) => a[name] !== b[name]);
  return names.map((name) => ({
    setting: `the variable ${name}`,
    a: name in a ? "set" : null,
    b: name in b ? (name in a ? "set to another value" : "set") : null,
  }));
}

function differingSettings(
  ofA: ComparisonSettings,
  ofB: ComparisonSettings,
  a: Side,
  b: Side,
): Comparison["differences"] {
  const hidden = (value: unknown): unknown => shown(shown(value, secretsOf(a.store.header)), secretsOf(b.store.header));
  const settings = differing(incidental(ofA, a), incidental(ofB, b));
  return [
    ...settings.map((each) => ({ ...each, a: hidden(each.a), b: hidden(each.b) })),
    ...differingVariables(ofA, ofB),
  ];
}

function settingsOfBoth({ comparing }: ComparedKind, a: Side, b: Side): [ComparisonSettings, ComparisonSettings] {
  const refuse = (reason: string): never => {
    throw new UsageError(`${a.dir} and ${b.dir} cannot be compared: ${reason}`);
  };
  const [kindA, kindB] = [a.store.header.kind, b.store.header.kind];
  if (kindA !== kindB) refuse(`one is a campaign of upset ${kindA}, and the other of upset ${kindB}`);
  const [ofA, ofB] = [a, b].map(
    ({ store }) =>
      comparing?.settings(store.header.spec) ??
      refuse(`upset ${kindA} makes a sweep and no sample, so it has no rates. It compares two builds itself.`),
  ) as [ComparisonSettings, ComparisonSettings];
  const [unlike] = differing(ofA.essential, ofB.essential);
  if (unlike)
    refuse(`${unlike.setting} is ${JSON.stringify(unlike.a)} in one, and ${JSON.stringify(unlike.b)} in the other`);
  if (ofA.measures && !ofA.measures.some(({ name }) => ofB.measures?.some((other) => other.name === name))) {
    refuse("they have no target in common");
  }
  return [ofA, ofB];
}

function linesOf({ outcomes, unrated }: Experiment, ofA: ComparisonSettings, ofB: ComparisonSettings): Line[] {
  const rated = outcomes.filter((outcome) => !unrated.includes(outcome));
  const rateOf = (outcome: string): Measure => ({
    name: outcome,
    outcome,
    counts: (run) => run.outcome === outcome,
    filters: { count: { outcome }, of: { outcome: rated } },
  });
  const measures =
    ofA.measures?.filter(({ name }) => ofB.measures?.some((other) => other.name === name)) ?? rated.map(rateOf);
  const weighted = "outcomes" in ofA.weighing ? ofA.weighing.outcomes.map(rateOf) : [];
  return [...measures, ...weighted].map((measure) => ({
    measure,
    isWeighted: weighted.includes(measure),
    contraster: new Contraster(),
    worstCase: new Contraster(),
  }));
}

/** The counted runs of both in the order of their seeds, side by side where they share one. */
function* bySeed(a: Store, b: Store): Generator<[StoredRun | undefined, StoredRun | undefined]> {
  const [left, right] = [a.records(a.firstMissing()), b.records(b.firstMissing())];
  const lead = runsBetween(a.header.baseSeed, b.header.baseSeed);
  let [x, y]: (StoredRun | undefined)[] = [left.next().value, right.next().value];
  while (x || y) {
    const [atX, atY] = [x?.index ?? Infinity, (y?.index ?? Infinity) + lead];
    yield [atX <= atY ? x : undefined, atY <= atX ? y : undefined];
    if (atX <= atY) x = left.next().value;
    if (atY <= atX) y = right.next().value;
  }
}

function described({ dir, store }: Side): ComparedCampaign & { errors: number; rated: number } {
  const summary = summaryOf(store);
  const { base_seed, base_seed_text, runs_counted, runs_planned, fault_space, caveats } = summary;
  const rated = Object.values(summary.rates)[0]?.of ?? 0;
  if (rated === 0) throw new UsageError(`${dir} has no run that made a fault, so it has no rates to compare`);
  const { whyNoSample } = basisOf(store.header, runs_counted);
  if (whyNoSample !== undefined) {
    throw new UsageError(`${dir} is no fair sample. ${whyNoSample} Complete it with upset resume or upset merge.`);
  }
  const errors = summary.outcome_counts.ERROR ?? 0;
  return { dir, base_seed, base_seed_text, runs_counted, runs_planned, fault_space, errors, caveats, rated };
}

/** How many faults of the whole space a run stands for. Only `upset inject` draws them so that it can tell. */
function weightOf(run: StoredRun): number {
  return run.kind === "inject" ? run.record.weight : 1;
}

/** A fault in memory weighs as much as there was memory, which a failed run may never have learnt. */
function leastWeightOfError({ store }: Side): number {
  if (store.header.sampling?.faults !== null) return 0;
  let heaviest = 0;
  for (const run of store.records()) heaviest = Math.max(heaviest, weightOf(run));
  return heaviest;
}

/** `weight` is the run's part in the mean of a weighted line. */
function observed({ measure, isWeighted }: Line, run: StoredRun, weight: number): Observation | undefined {
  const isHit = measure.counts(run);
  return isHit === undefined ? undefined : { isHit, weight: isWeighted ? weight : 1 };
}

/** A regression can hide in harmful runs of B that ended in ERROR, and in harmless ones of A. */
function observer(experiment: Experiment, side: Side, isExhaustive: boolean, isErrorHarmful: boolean): Observer {
  const { rated, errors, ...campaign } = described(side);
  const leastWeight = errors > 0 ? leastWeightOfError(side) : 0;
  // The mean of a sample's weights estimates the number of faults. A census has the number itself.
  const scaleFor = (runs: number): number => (isExhaustive ? runs : 1);
  const isRated = (run: StoredRun): boolean => !experiment.unrated.includes(run.outcome);
  return {
    campaign: { ...campaign, errors },
    asItWas: (line, run) => (run && isRated(run) ? observed(line, run, weightOf(run) * scaleFor(rated)) : undefined),
    atWorst(line: Line, run: StoredRun | undefined): Observation | undefined {
      if (run?.outcome !== "ERROR")
        return run && isRated(run) ? observed(line, run, weightOf(run) * scaleFor(rated + errors)) : undefined;
      const weight = Math.max(weightOf(run), leastWeight) * scaleFor(rated + errors);
      const harmful = observed(line, { ...run, outcome: line.measure.outcome ?? "" }, weight);
      return harmful && { ...harmful, isHit: isErrorHarmful };
    },
  };
}

/** Only some of a campaign's runs are in a row's denominator, such as the activated ones of one target. */
function inRunsOfCampaigns(row: ComparedRow, a: ComparedCampaign, b: ComparedCampaign): ComparedRow {
  if (!row.runs_needed) return row;
  const runsForEach = Math.max(a.runs_counted / row.a.of, b.runs_counted / row.b.of);
  return { ...row, runs_needed: Math.ceil(row.runs_needed * runsForEach) };
}

/** How B differs from A. `harmful` are the outcomes, as typed, of which more is a regression. */
export function compareCampaigns(kind: ComparedKind, a: Side, b: Side, harmful?: readonly string[]): Comparison {
  const { experiment } = kind;
  const [ofA, ofB] = settingsOfBoth(kind, a, b);
  const { isExhaustive = false, weighing } = ofA;
  const harms = harmful?.map((name) => ratedOutcome("--harmful", name, experiment)) ?? ofA.harmful;
  const [inA, inB] = [observer(experiment, a, isExhaustive, false), observer(experiment, b, isExhaustive, true)];
  const [sideA, sideB] = [inA.campaign, inB.campaign];
  const hasErrors = Boolean(sideA.errors || sideB.errors);
  const lines = linesOf(experiment, ofA, ofB);

  const isJudged = ({ measure: { outcome = "" }, isWeighted }: Line): boolean =>
    harms.includes(outcome) && isWeighted === ("outcomes" in weighing && weighing.outcomes.includes(outcome));
  const places = new PlaceComparer(a.store, b.store);
  const breakdowns = new BreakdownComparer(ofA.breakdowns, ofB.breakdowns);

  let sharedSeeds = 0;
  for (const [x, y] of bySeed(a.store, b.store)) {
    if (x && y && !isExhaustive) sharedSeeds++;
    const sightings: Sighting[] = [];
    for (const line of lines) {
      const sighting = { row: line.measure.name, a: inA.asItWas(line, x), b: inB.asItWas(line, y) };
      line.contraster.add(sighting.a, sighting.b);
      if (isJudged(line)) sightings.push(sighting);
      if (hasErrors) line.worstCase.add(inA.atWorst(line, x), inB.atWorst(line, y));
    }
    places.add(x, y, sightings);
    breakdowns.add(x, y);
  }

  const z = isExhaustive ? 0 : zFor(lines.length);
  const rowsOf = (isWeighted: boolean): ComparedRow[] =>
    lines
      .filter((line) => line.isWeighted === isWeighted)
      .map((line) => ({
        name: line.measure.name,
        judged: isJudged(line),
        outcome: line.measure.outcome,
        filters: line.measure.filters,
        ...line.contraster.contrast(z),
        ...(hasErrors && isJudged(line) && { worst_case: line.worstCase.contrast(z) }),
      }))
      .map((row) => inRunsOfCampaigns(row, sideA, sideB));
  const [rates, weighted] = [rowsOf(false), rowsOf(true)];
  const judged = [...rates, ...weighted].filter((row) => row.judged);
  if (judged.length === 0) {
    throw new UsageError(`--harmful: ${harms.join(", ").toLowerCase()} is not among what is compared`);
  }
  const regression = judged.some(({ verdict }) => verdict === "higher");
  const mayBeHidden = judged.some(({ worst_case }) => worst_case?.verdict === "higher");
  const isFinished = [sideA, sideB].every(({ runs_counted, runs_planned }) => runs_counted === runs_planned);
  const wholes = new Map(lines.filter(isJudged).map(({ measure, contraster }) => [measure.name, contraster]));
  return {
    ...{ kind: experiment.kind, a: sideA, b: sideB, rates, weighted },
    unweighted_because: "obstacle" in weighing ? weighing.obstacle : undefined,
    ...{ shared_seeds: sharedSeeds, exact: isExhaustive, differences: differingSettings(ofA, ofB, a, b) },
    places: places.compared(wholes, isExhaustive),
    ...(ofA.breakdowns && {
      breakdowns: breakdowns
        .compared()
        .map((each) => ({ ...each, rows: each.rows.map((row) => inRunsOfCampaigns(row, sideA, sideB)) })),
    }),
    regression,
    passed: isFinished && !regression && !mayBeHidden,
  };
}
