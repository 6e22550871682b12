import { type Basis, intervalOf } from "../campaign/basis.js";
import type { RunFilter } from "../campaign/run-filter.js";
import type { Rate, Summary } from "../campaign/summary.js";
import { figure } from "./text.js";

/** A number of runs. A page makes it a link to them. */
export interface Count {
  count: number;
  runs: RunFilter;
  remark?: string;
}

/** `runs` are those that it counts, and `among` those of its denominator. A share of anything else has neither. */
export interface Share extends Rate {
  runs?: RunFilter;
  among?: RunFilter;
}

export type Cell = string | number | Count | Share;

/** Words with counts among them. */
export type Phrase = readonly (string | Count)[];

export function phrase(literals: TemplateStringsArray, ...parts: (string | Count | Phrase)[]): Phrase {
  return literals.flatMap((literal, at) => [literal, ...[parts[at] ?? []].flat()]);
}

/** As in "1 run" and "2 runs". */
export function countOf(count: number, noun: string, runs: RunFilter): Phrase {
  return [{ count, runs }, ` ${noun}${count === 1 ? "" : "s"}`];
}

export function phraseText(words: Phrase | string): string {
  if (typeof words === "string") return words;
  return words.map((part) => (typeof part === "string" ? part : figure(part.count))).join("");
}

/** A table, before it is drawn in any format. Its first column is text, and the others figures. */
export interface Grid {
  title?: string;
  head: string[];
  rows: Cell[][];
  /** How many of the last rows sum up the others. */
  totals?: number;
  note?: Phrase | string;
  /** Its rows are ordered ranges, and each column a distribution over them. */
  isHistogram?: boolean;
}

export function share(count: number, of: number, basis: Basis | undefined): Rate {
  return { count, of, ...intervalOf(count, of, basis) };
}

/** Where it is not known which runs are behind a number, or they are no runs. */
export type Amount = Pick<Count, "count"> & Partial<Count>;

export function shareOfRuns(part: Amount, whole: Amount, basis: Basis | undefined): Share {
  return { ...share(part.count, whole.count, basis), runs: part.runs, among: whole.runs };
}

/** Only that of a sample has one. */
export function hasInterval({ low, high }: Rate): boolean {
  return low < high && high - low < 1;
}

export function intervalText(rate: Rate): string {
  if (hasInterval(rate)) return `${percent(rate.low)} to ${percent(rate.high)}`;
  return rate.low === rate.high ? "no sampling error" : "no interval";
}

export function percent(fraction: number): string {
  // A rare outcome must not be rounded to "never".
  const decimals = fraction === 0 || fraction >= 0.01 ? 1 : fraction >= 0.001 ? 2 : 3;
  return `${(fraction * 100).toFixed(decimals)}%`;
}

export function rateText(rate: Rate): string {
  return `${percent(rate.count / rate.of)} (${hasInterval(rate) ? "95% interval " : ""}${intervalText(rate)})`;
}

/** A rate takes two lines. */
export function cellText(cell: Cell): string {
  if (typeof cell !== "object") return String(cell);
  if (!("of" in cell)) return [cell.count, ...(cell.remark ? [cell.remark] : [])].join("\n");
  if (cell.of === 0) return "";
  return `${cell.count}/${cell.of} ${percent(cell.count / cell.of)}\n${intervalText(cell)}`;
}

function rateCells(rate: Rate | undefined): string[] {
  if (!rate || rate.of === 0) return ["", ""];
  return [`${percent(rate.count / rate.of)} of ${rate.of}`, intervalText(rate)];
}

export function outcomeGrid({ outcome_counts, rates }: Summary): Grid {
  if (Object.keys(rates).length === 0) return { head: ["outcome", "runs"], rows: Object.entries(outcome_counts) };
  const rows = Object.entries(outcome_counts).map(([outcome, count]) => [outcome, count, ...rateCells(rates[outcome])]);
  return { head: ["outcome", "runs", "rate", "95% interval"], rows };
}

const NAMES = new Intl.Collator("en", { numeric: true });

export function byName(a: string, b: string): number {
  return NAMES.compare(a, b);
}
