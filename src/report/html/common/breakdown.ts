// A table of outcomes by the values of one field. It can have very many rows, so a page has them as data.
import { type Basis, intervalOf } from "../../../campaign/basis.js";
import { sum } from "../../../stats/sum.js";
import type { Count, Share } from "../../grid.js";
import { markup } from "../../markup.js";
import { runsHref } from "./address.js";
import { breakable, code, drawnCell, rateBar, type SortKey, small } from "./cells.js";
import { type Column, figures, PLOT, type Row } from "./table.js";

/** `counts` go by the breakdown's `outcomes`. The label is the value, unless one is given. */
export type BreakdownRow = [value: string, counts: number[], remark?: string, label?: string];

export interface Breakdown {
  field: string;
  head: string;
  outcomes: string[];
  /** The heads of those outcomes that have a column. */
  heads: Record<string, string>;
  /** By default it is among the row's runs that have any of `outcomes`. */
  share?: { head: string; outcomes: string[]; among?: Count; basis: Basis | undefined };
  rows: BreakdownRow[];
}

export function breakdownColumns({ head, heads, share }: Breakdown): Column[] {
  return [...figures(head, ...Object.values(heads)), ...(share ? [{ head: share.head }, PLOT] : [])];
}

function countIn({ outcomes }: Breakdown, [, counts]: BreakdownRow, chosen: readonly string[]): number {
  return sum(chosen.map((outcome) => counts[outcomes.indexOf(outcome)] ?? 0));
}

function runsIn(breakdown: Breakdown, row: BreakdownRow, outcome: readonly string[]): Count {
  return { count: countIn(breakdown, row, outcome), runs: { [breakdown.field]: row[0], outcome } };
}

function shareIn(breakdown: Breakdown, row: BreakdownRow): Share | undefined {
  if (!breakdown.share) return undefined;
  const { outcomes, basis, among = runsIn(breakdown, row, breakdown.outcomes) } = breakdown.share;
  const { count, runs } = runsIn(breakdown, row, outcomes);
  return { count, of: among.count, runs, among: among.runs, ...intervalOf(count, among.count, basis) };
}

/** It is quicker than drawing the row. */
export function breakdownKey(breakdown: Breakdown, row: BreakdownRow, column: number): SortKey {
  if (column === 0) return row[3] ?? row[0];
  const outcome = Object.keys(breakdown.heads)[column - 1];
  if (outcome !== undefined) return countIn(breakdown, row, [outcome]);
  const { outcomes = [], among } = breakdown.share ?? {};
  return countIn(breakdown, row, outcomes) / (among?.count ?? sum(row[1])) || 0;
}

export function breakdownRow(breakdown: Breakdown, row: BreakdownRow): Row {
  const [value, , remark, label = value] = row;
  const href = runsHref(runsIn(breakdown, row, breakdown.outcomes).runs);
  const share = shareIn(breakdown, row);
  return {
    cells: [
      { content: markup`<a href="${href}">${code(label)}</a>${small(remark && breakable(remark))}` },
      ...Object.keys(breakdown.heads).map((outcome) => drawnCell(runsIn(breakdown, row, [outcome]))),
      ...(share ? [drawnCell(share), { content: rateBar(share) }] : []),
    ],
  };
}
