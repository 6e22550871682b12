// Tables of the index's bins.
import type { Counts, Summary } from "../../campaign/summary.js";
import type { Content } from "../markup.js";
import { type Breakdown, type BreakdownRow, breakdownColumns, breakdownRow } from "./common/breakdown.js";
import { PACKS } from "./common/packed.js";
import { idOf, table } from "./common/table.js";
import { jsonPack } from "./parts.js";
import type { Bin } from "./run-index.js";

const PAGE_SIZE = 10;
/** So few rows are all shown at once. */
const MOST_UNPAGED = 20;
const OUTCOME_HEADS = { SDC: "SDC", CORRUPTION: "caught", CRASH: "crash", HANG: "hang", NO_EFFECT: "no effect" };

function failuresIn({ CORRUPTION = 0, CRASH = 0, HANG = 0 }: Counts): number {
  return CORRUPTION + CRASH + HANG;
}

/** For sorting: the most silent corruptions first, then the most other failures. */
export function byHarm({ counts: a }: { counts: Counts }, { counts: b }: { counts: Counts }): number {
  return (b.SDC ?? 0) - (a.SDC ?? 0) || failuresIn(b) - failuresIn(a);
}

/** Of a program: `SDC`, and the other outcomes that the campaign had. */
export function headsOf({ outcome_counts }: Summary, ...without: string[]): Record<string, string> {
  const heads = Object.entries(OUTCOME_HEADS).filter(([outcome]) => outcome === "SDC" || outcome_counts[outcome]);
  return Object.fromEntries(heads.filter(([outcome]) => !without.includes(outcome)));
}

export type Labels = [remark?: string, label?: string];

/** It leaves out the bins that have none of the outcomes, and is nothing if those are all. */
export function breakdownTable(
  name: string,
  spec: Omit<Breakdown, "rows">,
  bins: readonly Bin[],
  labelsOf: (bin: Bin) => Labels = () => [],
): Content {
  const rows = bins
    .map((bin): BreakdownRow => [bin.value, spec.outcomes.map((outcome) => bin.counts[outcome] ?? 0), ...labelsOf(bin)])
    .filter(([, counts]) => counts.some(Boolean));
  if (rows.length === 0) return undefined;
  const [id, breakdown] = [idOf(name), { ...spec, rows }];
  const pageSize = rows.length > MOST_UNPAGED ? PAGE_SIZE : MOST_UNPAGED;
  return [
    table({
      ...{ id, columns: breakdownColumns(breakdown), className: "breakdown", pageSize, rowCount: rows.length },
      rows: rows.slice(0, pageSize).map((row) => breakdownRow(breakdown, row)),
    }),
    jsonPack(PACKS.rows(id), breakdown),
  ];
}
