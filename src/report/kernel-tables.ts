// The tables of a kernel campaign, from the facets of its summary.

import { NONE, type RunFilter } from "../campaign/run-filter.js";
import type { Counts, Summary } from "../campaign/summary.js";
import type { Target } from "../schemas/kernel.js";
import {
  BUCKETS,
  bucketText,
  decodeLatentCount,
  decodePair,
  FACETS,
  type LatentCount,
} from "../schemas/kernel-facets.js";
import { DAMAGED_STATES, DISK_STATES } from "../schemas/kernel-outcomes.js";
import { sum } from "../stats/sum.js";
import { type Amount, byName, type Cell, type Count, type Grid, type Phrase, phrase, shareOfRuns } from "./grid.js";

const TARGETS: readonly Target[] = ["stack", "register", "data", "code"];
const LABELS: Record<string, string> = {
  NOT_MANIFESTED: "not manifested",
  FAIL_SILENCE_VIOLATION: "fail silence violation",
  CRASH: "crash",
  HANG: "hang",
};
export const ACTIVATED = Object.keys(LABELS);
export const FAILED = ACTIVATED.slice(1);
export const INJECTED = ["NOT_ACTIVATED", ...ACTIVATED];
const CRASHED = ["CRASH"];
const EMULATION_NOTE = "These are instructions executed under emulation, not cycles.";

/** `counts` are of the runs that match `filter`. */
export function runsWith(counts: Counts, outcomes: readonly string[], filter: RunFilter = {}): Count {
  return { count: sum(outcomes.map((outcome) => counts[outcome] ?? 0)), runs: { ...filter, outcome: outcomes } };
}

/** The runs that have one of these values in a facet. */
function runsBy({ spread }: Summary, facet: string, values: readonly string[], outcomes: readonly string[]): Count {
  const counts = values.map((value) => runsWith(spread[facet]?.[value] ?? {}, outcomes).count);
  return { count: sum(counts), runs: { [facet]: values, outcome: outcomes } };
}

function valuesOf({ spread }: Summary, facet: string): string[] {
  return Object.keys(spread[facet] ?? {}).sort(byName);
}

function crashesOf(summary: Summary, target?: string): Count {
  return target ? runsBy(summary, FACETS.target, [target], CRASHED) : runsWith(summary.outcome_counts, CRASHED);
}

/** Those of `crashes` that have no value in the facet. */
function crashesWithout(summary: Summary, facet: string, crashes: Count): Count {
  const known = runsBy(summary, facet, valuesOf(summary, facet), CRASHED);
  return { count: crashes.count - known.count, runs: { ...crashes.runs, [facet]: NONE } };
}

export function activatedRegisters(summary: Summary): Count {
  return runsBy(summary, FACETS.target, ["register"], ACTIVATED);
}

interface ActivationRow {
  name: string;
  target?: Target;
  runsOf(outcomes: readonly string[]): Count;
}

function activationGrid({ basis }: Summary, title: string, label: string, rows: ActivationRow[]): Grid {
  return {
    title,
    head: [label, "injected", "activated", ...Object.values(LABELS)],
    rows: rows.map(({ name, target, runsOf }) => {
      const [injected, activated] = [runsOf(INJECTED), runsOf(ACTIVATED)];
      return [
        name,
        injected,
        target === "register"
          ? { ...activated, remark: "rate not applicable" }
          : shareOfRuns(activated, injected, basis),
        ...ACTIVATED.map((outcome) => shareOfRuns(runsOf([outcome]), activated, basis)),
      ];
    }),
    totals: rows.filter(({ target }) => target === undefined).length,
    note:
      "Activated is a share of the injected, and the others of the activated." +
      (rows.some(({ target }) => target === "register")
        ? " The use of a register cannot be watched, so its faults all count as activated."
        : ""),
  };
}

function activation(summary: Summary): Grid {
  const present = valuesOf(summary, FACETS.target);
  const rows = TARGETS.filter((target) => present.includes(target)).map(
    (target): ActivationRow => ({
      ...{ name: target, target },
      runsOf: (outcomes) => runsBy(summary, FACETS.target, [target], outcomes),
    }),
  );
  if (rows.length > 1) rows.push({ name: "all", runsOf: (outcomes) => runsWith(summary.outcome_counts, outcomes) });
  return activationGrid(summary, "Activation and outcomes", "target", rows);
}

function faultyCores(summary: Summary): Grid {
  const rows = TARGETS.flatMap((target) =>
    valuesOf(summary, FACETS.faultyCores(target)).map(
      (cores): ActivationRow => ({
        ...{ name: `${target}, ${cores}`, target },
        runsOf: (outcomes) => runsBy(summary, FACETS.faultyCores(target), [cores], outcomes),
      }),
    ),
  );
  return activationGrid(summary, "By the number of faulty cores", "target, cores", rows);
}

interface CrashColumns {
  facetOf(target: string): string;
  /** It can add to the values that occur. */
  rowsFor?(values: string[]): string[];
  labelOf?(value: string): string;
  /** For the crashes that have no value. */
  unknown: string;
}

/** A column for each target that had a crash. Shares are of those that have a value, and the last rows count the rest. */
function perTarget(summary: Summary, label: string, columns: CrashColumns): Pick<Grid, "head" | "rows" | "totals"> {
  const { facetOf, rowsFor = (values) => values, labelOf = String, unknown } = columns;
  const targets = TARGETS.filter((target) => crashesOf(summary, target).count > 0);
  const values = rowsFor([...new Set(targets.flatMap((target) => valuesOf(summary, facetOf(target))))].sort(byName));
  const rowOf = (value: string): Cell[] => [
    labelOf(value),
    ...targets.map(facetOf).map((facet) => {
      const known = runsBy(summary, facet, valuesOf(summary, facet), CRASHED);
      return shareOfRuns(runsBy(summary, facet, [value], CRASHED), known, summary.basis);
    }),
  ];
  const rest = targets.map((target) => crashesWithout(summary, facetOf(target), crashesOf(summary, target)));
  const totals = [
    ...(rest.some(({ count }) => count > 0) ? [[unknown, ...rest]] : []),
    ["all crashes", ...targets.map((target) => crashesOf(summary, target))],
  ];
  const rows = targets.length > 0 ? [...values.map(rowOf), ...totals] : [];
  return { head: [label, ...targets], rows, totals: totals.length };
}

function causes(summary: Summary): Grid {
  return {
    title: "Crash causes",
    ...perTarget(summary, "cause", { facetOf: FACETS.crashCause, unknown: "not known" }),
  };
}

/** A histogram has its empty bins too. Each is named by its least value: 0, 10, 100 and so on. */
function decadesUpTo(present: string[]): string[] {
  return Array.from({ length: present.at(-1)?.length ?? 0 }, (_, power) => String(power === 0 ? 0 : 10 ** power));
}

function latencies(summary: Summary, end: "crash handler" | "first exception"): Grid {
  const labelOf = (least: string): string =>
    `${Number(least).toLocaleString("en")} to ${(Math.max(1, Number(least)) * 10 - 1).toLocaleString("en")}`;
  const facetOf = (target: string): string => FACETS.latency(end, target);
  return {
    title: `Latency from activation to the ${end}`,
    ...perTarget(summary, "instructions", { facetOf, rowsFor: decadesUpTo, labelOf, unknown: "not measured" }),
    note: `${EMULATION_NOTE} Shares are of the crashes in which the ${end} was seen.`,
    isHistogram: true,
  };
}

/** In the buckets of the paper's figures, so that the two can be set side by side. */
function detections(summary: Summary): Grid {
  const facetOf = (target: string): string => FACETS.latency("detection", target);
  const rowsFor = (present: string[]): string[] =>
    BUCKETS.filter((least) => least <= Number(present.at(-1))).map(String);
  const labelOf = (least: string): string => bucketText(Number(least));
  const grid = perTarget(summary, "instructions", { facetOf, rowsFor, labelOf, unknown: "not measured" });
  return {
    title: "Latency from activation to the detection",
    ...grid,
    // The first release did not measure it.
    rows: TARGETS.some((target) => facetOf(target) in summary.spread) ? grid.rows : [],
    note: `${EMULATION_NOTE} The detection is where the kernel has decided on the crash, and begins to print.`,
    isHistogram: true,
  };
}

function registers(summary: Summary): Grid {
  const runsIn = (name: string, outcomes: readonly string[]): Count =>
    runsBy(summary, FACETS.register, [name], outcomes);
  const names = valuesOf(summary, FACETS.register);
  const harmful = names.filter((name) => runsIn(name, FAILED).count > 0);
  const harmless = names
    .filter((name) => !harmful.includes(name))
    .flatMap((name, at): Phrase => phrase`${at > 0 ? ", " : ""}${name} (${runsIn(name, ACTIVATED)})`);
  const rowOf = (name: string): Cell[] => [
    name,
    runsIn(name, ACTIVATED),
    ...FAILED.map((outcome) => shareOfRuns(runsIn(name, [outcome]), runsIn(name, ACTIVATED), summary.basis)),
  ];
  const hasHarm = harmful.length > 0;
  return {
    title: "System registers",
    head: ["register", "injected", ...Object.values(LABELS).slice(1)],
    rows: (hasHarm ? harmful : names).map(rowOf),
    note:
      hasHarm && harmless.length > 0 ? phrase`No fault showed in, with the number injected: ${harmless}.` : undefined,
  };
}

/** From a facet whose values are pairs. */
function matrix(summary: Summary, facet: string, what: string, target?: Target): Grid {
  const pairs = valuesOf(summary, facet).map((value) => ({ value, ...decodePair(value) }));
  const from = [...new Set(pairs.map(({ fault }) => fault))].sort(byName);
  const to = [...new Set(pairs.map(({ crash }) => crash))].sort(byName);
  const total = (chosen: typeof pairs): Count =>
    runsBy(
      summary,
      facet,
      chosen.map(({ value }) => value),
      CRASHED,
    );
  const rowOf = (name: string, chosen = pairs.filter(({ fault }) => fault === name)): Cell[] => [
    name,
    ...to.map((column) => total(chosen.filter(({ crash }) => crash === column))),
    shareOfRuns(total(chosen.filter(({ fault, crash }) => fault !== crash)), total(chosen), summary.basis),
  ];
  const totals = from.length > 1 ? [rowOf("all", pairs)] : [];
  const crashes = crashesOf(summary, target);
  const leftOut = crashesWithout(summary, facet, crashes);
  const rest = leftOut.count > 0 ? phrase` That leaves out ${leftOut} of ${crashes}.` : "";
  return {
    title: `Crashes by the ${what} of the fault (rows) and of the crash (columns)${target ? `, ${target}` : ""}`,
    head: [what, ...to, "crossed"],
    rows: [...from.map((name) => rowOf(name)), ...totals],
    totals: totals.length,
    note: phrase`Only crashes with a single activated fault, and a known ${what}, are counted.${rest}`,
  };
}

function latentRow(summary: Summary, target: string): Grid["rows"] {
  const all = Object.keys(summary.outcome_counts);
  const [tallies, passes] = [FACETS.latentFaults(target), FACETS.secondPass(target)];
  if (!(tallies in summary.spread)) return [];
  /** They are runs too, where no run has several. */
  const faults = (part: keyof LatentCount): Amount => {
    const having = valuesOf(summary, tallies).filter((tally) => decodeLatentCount(tally)[part] > 0);
    const count = sum(
      having.map((tally) => decodeLatentCount(tally)[part] * runsBy(summary, tallies, [tally], all).count),
    );
    return { count, runs: count === runsBy(summary, tallies, having, all).count ? { [tallies]: having } : undefined };
  };
  const passed = (outcomes: string[]): Count => ({
    count: runsBy(summary, passes, outcomes, all).count,
    runs: { [passes]: outcomes },
  });
  const outcomes = ACTIVATED.map((outcome) =>
    shareOfRuns(passed([outcome]), passed(valuesOf(summary, passes)), summary.basis),
  );
  return [[target, shareOfRuns(faults("latent"), faults("made"), summary.basis), ...outcomes]];
}

function latentFaults(summary: Summary): Grid {
  return {
    title: "Latent faults, and the second pass of the workload",
    head: ["target", "latent", ...Object.values(LABELS)],
    rows: TARGETS.flatMap((target) => latentRow(summary, target)),
    note: "Latent is a share of the faults made in runs that ended well; the others, of the runs that had one.",
  };
}

/** Undefined for a campaign with no disk. */
export function damagedDisks(summary: Summary): Count | undefined {
  return FACETS.disk in summary.spread ? runsBy(summary, FACETS.disk, DAMAGED_STATES, ACTIVATED) : undefined;
}

function disks(summary: Summary): Grid {
  const rowOf = (label: string, outcomes: readonly string[]): Grid["rows"] => {
    const runsIn = (states: readonly string[]): Count => runsBy(summary, FACETS.disk, states, outcomes);
    const damaged = shareOfRuns(runsIn(DAMAGED_STATES), runsIn(DISK_STATES), summary.basis);
    return damaged.of === 0 ? [] : [[label, ...DISK_STATES.map((state) => runsIn([state])), damaged]];
  };
  return {
    title: "The disk after an activated fault",
    head: ["outcome", ...DISK_STATES, "damaged"],
    rows: [
      ...Object.entries(LABELS).flatMap(([outcome, label]) => rowOf(label, [outcome])),
      ...rowOf("all", ACTIVATED),
    ],
    totals: 1,
    note:
      "Damaged is wrong files or corrupt, which no power cut would cause. After a crash or a hang, files are not " +
      "compared, and a sound disk is consistent. Unfinished is one whose workload failed and left other files than usual.",
  };
}

/** By topic. A topic that the campaign has nothing on has no grids. */
export function kernelTopics(summary: Summary): [topic: string, grids: Grid[]][] {
  const topics = {
    Activation: [activation(summary), faultyCores(summary)],
    Disk: [disks(summary)],
    Crashes: [causes(summary), registers(summary)],
    Latency: [detections(summary), latencies(summary, "first exception"), latencies(summary, "crash handler")],
    Propagation: [
      matrix(summary, FACETS.subsystems, "subsystem"),
      ...TARGETS.map((target) => matrix(summary, FACETS.cores(target), "core", target)),
      latentFaults(summary),
    ],
  };
  return Object.entries(topics).map(([topic, grids]) => [topic, grids.filter(({ rows }) => rows.length > 0)]);
}

export function kernelGrids(summary: Summary): Grid[] {
  return kernelTopics(summary).flatMap(([, grids]) => grids);
}
