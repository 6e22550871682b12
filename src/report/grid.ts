import type { Rate } from "../campaign/summary.js";
import { wilsonInterval } from "../stats/wilson.js";

export type Cell = string | number | Rate;

/** A table, before it is drawn in any format. Its first column is text, and the others figures. */
export interface Grid {
  title?: string;
  head: string[];
  rows: Cell[][];
  note?: string;
  /** Its rows are ordered ranges, and each column a distribution over them. */
  isHistogram?: boolean;
}

export function share(count: number, of: number): Rate {
  return { count, of, ...wilsonInterval(count, of) };
}

export function percent(fraction: number): string {
  // A rare outcome must not be rounded to "never".
  return `${(fraction * 100).toFixed(fraction > 0 && fraction < 0.001 ? 3 : 1)}%`;
}

/** A rate takes two lines. */
export function cellText(cell: Cell): string {
  if (typeof cell !== "object") return String(cell);
  if (cell.of === 0) return "";
  return `${cell.count}/${cell.of} ${percent(cell.count / cell.of)}\n${percent(cell.low)} to ${percent(cell.high)}`;
}

export function byName(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}
