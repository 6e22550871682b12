// Newcombe's score intervals for a difference of proportions: Statistics in Medicine 17 (1998), 873 and 2635.
import jStat from "jstat";
import { type Interval, wilsonInterval } from "./wilson.js";

const POWER = 0.8;

export interface Estimate extends Interval {
  value: number;
}

/** Sums over the runs that two campaigns share, of the value `a` in one and `b` in the other. */
export interface PairSums {
  pairs: number;
  a: number;
  b: number;
  aa: number;
  bb: number;
  ab: number;
}

/** Bonferroni: with intervals this wide, the chance that any of `comparisons` misses its truth is at most `alpha`. */
export function zFor(comparisons: number, alpha = 0.05): number {
  return jStat.normal.inv(1 - alpha / (2 * comparisons), 0, 1);
}

/** `scale` times a proportion. */
export function estimateOf(successes: number, trials: number, z: number, scale = 1): Estimate {
  const { low, high } = wilsonInterval(successes, trials, z);
  return { value: trials === 0 ? 0 : (scale * successes) / trials, low: scale * low, high: scale * high };
}

/** Of values that are about 0 or 1. A positive one gets Newcombe's continuity correction, which keeps it below 1. */
export function correlation({ pairs, a, b, aa, bb, ab }: PairSums): number {
  const spread = Math.sqrt((pairs * aa - a * a) * (pairs * bb - b * b));
  if (!(spread > 0)) return 0;
  const together = pairs * ab - a * b;
  return Math.min(1, (together > 0 ? Math.max(0, together - pairs / 2) : together) / spread);
}

/** `b` less `a`, where the two estimates have the correlation `r`. */
export function difference(a: Estimate, b: Estimate, r = 0): Estimate {
  const reach = (x: number, y: number): number => Math.sqrt(Math.max(0, x * x + y * y - 2 * r * x * y));
  const value = b.value - a.value;
  return {
    value,
    low: value - reach(b.value - b.low, a.high - a.value),
    high: value + reach(b.high - b.value, a.value - a.low),
  };
}

/** Runs of each side with which a true difference of `gap` shows four times in five. The variances are of one run. */
export function runsToTell(gap: number, varianceA: number, varianceB: number, z: number, r = 0): number {
  const variance = varianceA + varianceB - 2 * r * Math.sqrt(varianceA * varianceB);
  return Math.ceil(((z + jStat.normal.inv(POWER, 0, 1)) ** 2 * variance) / gap ** 2);
}
