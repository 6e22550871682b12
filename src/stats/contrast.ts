import { correlation, difference, type Estimate, estimateOf, type PairSums, runsToTell } from "./difference.js";

/** One run's part in a measure. */
export interface Observation {
  isHit: boolean;
  /** 1 for a plain rate. */
  weight: number;
}

export interface SideEstimate extends Estimate {
  count: number;
  of: number;
}

export interface Contrast {
  a: SideEstimate;
  b: SideEstimate;
  /** B less A. */
  difference: Estimate;
  /** `same` is only for two censuses. */
  verdict: "higher" | "lower" | "same" | "undecided";
  /** For an undecided one: runs in the denominator of each side that would show the difference seen. Null if none is. */
  runs_needed?: number | null;
}

/** Equal counts in censuses of different sizes can come out this far apart. */
const ROUNDING = 1e-12;

class Side {
  runs = 0;
  hits = 0;
  readonly #ofHits = { sum: 0, squares: 0 };
  readonly #ofAll = { sum: 0, squares: 0 };

  add({ isHit, weight }: Observation): void {
    this.runs++;
    this.hits += Number(isHit);
    for (const sums of isHit ? [this.#ofHits, this.#ofAll] : [this.#ofAll]) {
      sums.sum += weight;
      sums.squares += weight * weight;
    }
  }

  /**
   * Hits of unequal weight have the mean and variance of fewer hits that all weigh the same. A few hits can all be
   * light by chance, so that weight is taken to be no less than it is over all runs.
   */
  get scale(): number {
    const scales = [this.#ofHits, this.#ofAll].map(({ sum, squares }) => (sum === 0 ? 0 : squares / sum));
    return Math.max(...scales) || 1;
  }

  get variance(): number {
    return this.#ofHits.squares / this.runs - (this.#ofHits.sum / this.runs) ** 2;
  }

  padTo(whole: Side): void {
    this.runs = whole.runs;
    Object.assign(this.#ofAll, whole.#ofAll);
  }

  estimate(z: number): SideEstimate {
    return { count: this.hits, of: this.runs, ...estimateOf(this.#ofHits.sum / this.scale, this.runs, z, this.scale) };
  }
}

/** Compares the mean of weight times hit in two campaigns, from a stream of their runs. */
export class Contraster {
  readonly #a = new Side();
  readonly #b = new Side();
  readonly #shared: PairSums = { pairs: 0, a: 0, b: 0, aa: 0, bb: 0, ab: 0 };

  /** Both are given where the runs share a seed. */
  add(a: Observation | undefined, b: Observation | undefined): void {
    if (a) this.#a.add(a);
    if (b) this.#b.add(b);
    if (!a || !b) return;
    const [x, y] = [a.isHit ? a.weight : 0, b.isHit ? b.weight : 0];
    const sums = this.#shared;
    sums.pairs++;
    sums.a += x;
    sums.b += y;
    sums.aa += x * x;
    sums.bb += y * y;
    sums.ab += x * y;
  }

  /** As if it had been given all other runs that `whole` has, as misses. So a rare hit costs nothing per run. */
  padTo(whole: Contraster): void {
    this.#a.padTo(whole.#a);
    this.#b.padTo(whole.#b);
    this.#shared.pairs = whole.#shared.pairs;
  }

  /** A census has made every fault once, so it has no sampling error, and `z` is 0. */
  contrast(z: number): Contrast {
    const [a, b] = [this.#a.estimate(z), this.#b.estimate(z)];
    const r = this.#correlation();
    const gap = difference(a, b, r);
    const sides = { a, b, difference: gap };
    if (a.of === 0 || b.of === 0) return { ...sides, verdict: "undecided", runs_needed: null };
    if (z === 0 && Math.abs(gap.value) <= ROUNDING * a.value) return { ...sides, verdict: "same" };
    if (gap.low > 0) return { ...sides, verdict: "higher" };
    if (gap.high < 0) return { ...sides, verdict: "lower" };
    const needed = runsToTell(gap.value, this.#a.variance, this.#b.variance, z, r);
    // With a handful of hits the normal approximation is too hopeful, and these runs have not sufficed.
    const runs_needed = gap.value === 0 ? null : Math.max(needed, 2 * Math.min(a.of, b.of));
    return { ...sides, verdict: "undecided", runs_needed };
  }

  /** Of the two means: only the shared runs tie them together. */
  #correlation(): number {
    const { pairs, a, b, aa, bb, ab } = this.#shared;
    if (pairs === 0) return 0;
    const [x, y] = [this.#a.scale, this.#b.scale];
    const scaled = { pairs, a: a / x, b: b / y, aa: aa / x ** 2, bb: bb / y ** 2, ab: ab / (x * y) };
    return (correlation(scaled) * pairs) / Math.sqrt(this.#a.runs * this.#b.runs);
  }
}
