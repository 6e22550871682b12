import { EXAMPLES } from "../campaign/findings.js";
import type { Counts } from "../campaign/summary.js";

export interface Bin<Label> {
  label: Label;
  counts: Counts;
  total: number;
  /** A few runs of each outcome. */
  examples: Record<string, number[]>;
}

/** What programs print can vary without end, and memory must not. */
const MOST_BINS = 50_000;

/** Outcome counts by some key. */
export class Tally<Label = string> {
  readonly #bins = new Map<string, Bin<Label>>();

  add(key: string, label: Label, { outcome, index }: { outcome: string; index: number }): void {
    let bin = this.#bins.get(key);
    if (!bin) {
      if (this.#bins.size === MOST_BINS) return;
      bin = { label, counts: {}, total: 0, examples: {} };
      this.#bins.set(key, bin);
    }
    bin.counts[outcome] = (bin.counts[outcome] ?? 0) + 1;
    bin.total++;
    bin.examples[outcome] ??= [];
    if (bin.examples[outcome].length < EXAMPLES) bin.examples[outcome].push(index);
  }

  get bins(): Bin<Label>[] {
    return [...this.#bins.values()];
  }
}

export function failuresIn({ CORRUPTION = 0, CRASH = 0, HANG = 0 }: Counts): number {
  return CORRUPTION + CRASH + HANG;
}

/** For sorting: the most silent corruptions first, then the most other failures. */
export function byHarm({ counts: a }: { counts: Counts }, { counts: b }: { counts: Counts }): number {
  return (b.SDC ?? 0) - (a.SDC ?? 0) || failuresIn(b) - failuresIn(a);
}

export function sumOf(bins: readonly { counts: Counts }[]): Counts {
  const sum: Counts = {};
  for (const [outcome, count] of bins.flatMap(({ counts }) => Object.entries(counts)))
    sum[outcome] = (sum[outcome] ?? 0) + count;
  return sum;
}
