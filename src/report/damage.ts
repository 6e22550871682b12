// How bad a campaign's silent corruptions are.
import type { Basis } from "../campaign/basis.js";
import { FIELDS, type Fields } from "../campaign/run-filter.js";
import type { Damage } from "../schemas/program.js";
import { sum } from "../stats/sum.js";
import { type Count, type Grid, phrase, shareOfRuns } from "./grid.js";
import { counted } from "./text.js";

/** Each has what is below its bound, and not in an earlier one. */
type Bins = readonly (readonly [label: string, bound: number])[];

const BYTES: Bins = [
  ["none", 1],
  ["1", 2],
  ["2 to 9", 10],
  ["10 to 99", 100],
  ["100 to 999", 1000],
  ["1,000 to 999,999", 1e6],
  ["a million or more", Infinity],
];
const ERRORS: Bins = [
  ["below 1e-12", 1e-12],
  ["1e-12 to 1e-9", 1e-9],
  ["1e-9 to 1e-6", 1e-6],
  ["1e-6 to 0.1%", 1e-3],
  ["0.1% to 100%", 1],
  ["100% or more", Number.MAX_VALUE],
  ["without bound", Infinity],
];
const CHANGED = "changed";

export function damageText({ bytes, first, length_changed, largest_relative_error: error }: Damage): string {
  const parts = [
    `${counted(bytes, "byte")} wrong${first ? `, from offset ${first.offset} of ${first.output}` : ""}`,
    length_changed && "the length has changed",
    error !== undefined &&
      `the largest relative error is ${error === Number.MAX_VALUE ? "without bound" : error.toPrecision(2)}`,
  ];
  return parts.filter(Boolean).join("; ");
}

function binOf(bins: Bins, value: number): string | undefined {
  return bins.find(([, bound]) => value < bound)?.[0];
}

/** What a report lists the run under. */
export function damageFields({ bytes, length_changed, largest_relative_error: error }: Damage): Fields {
  return {
    [FIELDS.wrongBytes]: binOf(BYTES, bytes),
    [FIELDS.relativeError]: error === undefined ? undefined : binOf(ERRORS, error),
    [FIELDS.length]: length_changed ? CHANGED : undefined,
  };
}

/** `countOf` says how many runs have that value of `damageFields`. */
export function damageGrids(countOf: (field: string, value: string) => number, basis: Basis | undefined): Grid[] {
  const runsWith = (field: string, values: string[]): Count => ({
    count: sum(values.map((value) => countOf(field, value))),
    runs: { [field]: values },
  });
  /** From the first bin that has any to the last. */
  const rowsOf = (field: string, bins: Bins): Grid["rows"] => {
    const labels = bins.map(([label]) => label);
    const isUsed = (label: string): boolean => countOf(field, label) > 0;
    const shown = labels.slice(labels.findIndex(isUsed), labels.findLastIndex(isUsed) + 1);
    return shown.map((label) => [label, shareOfRuns(runsWith(field, [label]), runsWith(field, shown), basis)]);
  };
  const resized = runsWith(FIELDS.length, [CHANGED]);
  const grids = [
    {
      head: ["wrong bytes", "SDCs"],
      rows: rowsOf(FIELDS.wrongBytes, BYTES),
      note: phrase`In ${resized} of them the output has another length, which shifts all the bytes that follow.`,
    },
    { head: ["largest relative error", "SDCs with wrong numbers"], rows: rowsOf(FIELDS.relativeError, ERRORS) },
  ];
  return grids.filter(({ rows }) => rows.length > 0).map((grid) => ({ ...grid, isHistogram: true }));
}
