import type { Difference, Value } from "../../schemas/differential.js";
import { fisherGreater } from "../../stats/fisher.js";
import { differencesOf, disputedKeys } from "./compare.js";
import { runsToConfirm, suspectedCosts } from "./cost.js";
import { type Cost, isText, type Observation, partsOf, type Sample } from "./observation.js";
import type { DiffVerdict } from "./spec.js";

/** If a fair coin decided, seven runs a side would split cleanly between the sides once in 8,192 times. */
export const CONFIRMING_RUNS = 7;
export const INTERMITTENT_RUNS = 30;
export const SIGNIFICANCE = 0.001;

/** What it takes to confirm a difference. */
export interface Rigour {
  runs: number;
  significance: number;
  /** Once all that differs has varied in B too, it makes no more runs. */
  givesUpEarly: boolean;
}
export const USUAL_RIGOUR: Rigour = { runs: CONFIRMING_RUNS, significance: SIGNIFICANCE, givesUpEarly: false };
/** An exploration can toss thousands of coins. Ten runs a side split cleanly once in 524,288 times. */
export const EXPLORING_RIGOUR: Rigour = { runs: 10, significance: 0.00001, givesUpEarly: true };

export interface Samples {
  a: Sample[];
  b: Sample[];
}

export type Finding = Pick<DiffVerdict, "differences" | "intermittent"> & {
  /** What varied and proves nothing. */
  noise: Difference[];
};

function seenIn(samples: readonly Sample[]): Observation[] {
  return samples.map(({ seen }) => seen);
}

function commonest(values: readonly (Value | undefined)[]): Value | undefined {
  const countOf = (value: Value | undefined): number => values.filter((each) => each === value).length;
  return values.reduce((best, value) => (countOf(value) > countOf(best) ? value : best), values[0]);
}

export function costsIn({ a, b }: Samples): [Cost[], Cost[]] {
  return [a.map(({ cost }) => cost), b.map(({ cost }) => cost)];
}

function costsOf(samples: Samples, withCost: boolean): Difference[] {
  return withCost ? suspectedCosts(...costsIn(samples)) : [];
}

/** The disputed keys, by which side disagrees with itself. */
function sortOut({ a, b }: Samples): Record<"steady" | "onlyA" | "noisy", string[]> {
  const [inA, inB] = [new Set(disputedKeys(seenIn(a))), new Set(disputedKeys(seenIn(b)))];
  const steady = disputedKeys(seenIn([a[0], b[0]] as Sample[])).filter((key) => !inA.has(key) && !inB.has(key));
  return { steady, onlyA: [...inA].filter((key) => !inB.has(key)), noisy: [...inB] };
}

/** Two runs, of either side, that show how `keys` vary. */
function exampleOf({ a, b }: Samples, keys: readonly string[]): Difference[] {
  const [reference, ...others] = seenIn([...b, ...a]) as [Observation, ...Observation[]];
  const other = others.findLast((seen) => keys.some((key) => seen.get(key) !== reference.get(key)));
  return other ? differencesOf(other, reference, keys) : [];
}

/** In a text that varies, the lines that one side always has and the other never. */
function steadyLines({ a, b }: Samples, key: string): Difference[] {
  const [inA = [], inB = []] = [a, b].map((side) =>
    side.map(({ seen }) => new Set(String(seen.get(key) ?? "").split(/(?<=\n)/))),
  );
  const always = (own: Set<string>[], other: Set<string>[]): Observation => {
    const isOwn = (line: string): boolean =>
      own.every((lines) => lines.has(line)) && !other.some((lines) => lines.has(line));
    return new Map([[key, [...(own[0] ?? [])].filter(isOwn).join("")]]);
  };
  return isText(partsOf(key).observable) ? differencesOf(always(inA, inB), always(inB, inA), [key]) : [];
}

/** Whether A strays from what B usually does, on `keys`, more often than chance allows. */
function intermittentIn(
  { a, b }: Samples,
  keys: readonly string[],
  significance: number,
): Omit<Finding, "noise"> | undefined {
  const usual = new Map(keys.map((key) => [key, commonest(seenIn(b).map((seen) => seen.get(key)))]));
  const strays = (seen: Observation): boolean => keys.some((key) => seen.get(key) !== usual.get(key));
  const [strayA, strayB] = [seenIn(a).filter(strays), seenIn(b).filter(strays)];
  const p = fisherGreater(strayA.length, a.length, strayB.length, b.length);
  const typical = seenIn(b).find((seen) => !strays(seen));
  if (p >= significance || !typical) return undefined;
  return {
    differences: differencesOf(strayA[0] as Observation, typical, keys),
    intermittent: { runs: strayA.length, p },
  };
}

function isOnlyNoise(samples: Samples, withCost: boolean): boolean {
  const { steady, onlyA, noisy } = sortOut(samples);
  const suspects = [...steady, ...onlyA, ...noisy.flatMap((key) => steadyLines(samples, key))];
  return suspects.length + costsOf(samples, withCost).length === 0;
}

/**
 * Tells a difference between the builds from chance. `runUpTo` adds runs until each side has that many, and is false
 * if it could not.
 */
export function confirmDifferences(
  samples: Samples,
  runUpTo: (runs: number) => boolean,
  withCost: boolean,
  rigour = USUAL_RIGOUR,
): Finding | undefined {
  const isSuspect =
    disputedKeys(seenIn([...samples.a, ...samples.b])).length > 0 || costsOf(samples, withCost).length > 0;
  if (!isSuspect) return { differences: [], noise: [] };
  while (samples.a.length < rigour.runs && !(rigour.givesUpEarly && isOnlyNoise(samples, withCost))) {
    if (!runUpTo(samples.a.length + 1)) return undefined;
  }

  const { onlyA } = sortOut(samples);
  if (onlyA.length > 0 && !runUpTo(INTERMITTENT_RUNS)) return undefined;
  const sometimes = onlyA.length > 0 ? intermittentIn(samples, onlyA, rigour.significance) : undefined;

  while (withCost && samples.a.length < runsToConfirm(...costsIn(samples))) {
    if (!runUpTo(samples.a.length + 1)) return undefined;
  }

  const sorted = sortOut(samples);
  const [a, b] = seenIn([samples.a[0], samples.b[0]] as Sample[]) as [Observation, Observation];
  const steady = [...differencesOf(a, b, sorted.steady), ...sorted.noisy.flatMap((key) => steadyLines(samples, key))];
  return {
    differences: [...steady, ...(sometimes?.differences ?? []), ...costsOf(samples, withCost)],
    intermittent: steady.length === 0 ? sometimes?.intermittent : undefined,
    noise: exampleOf(samples, [...sorted.noisy, ...(sometimes ? [] : sorted.onlyA)]),
  };
}
