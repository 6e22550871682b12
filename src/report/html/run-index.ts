// Which runs have which value in each field. The tables are counted from it, and the browser filters by it.
import { type Fields, NONE } from "../../campaign/run-filter.js";
import type { Counts } from "../../campaign/summary.js";
import type { Fault } from "../../schemas/program.js";
import type { Markup } from "../markup.js";
import { oneLine } from "../text.js";
import { PACKS, type Postings, toGaps } from "./common/packed.js";
import { jsonPack } from "./parts.js";

/** What programs print can vary without end, and memory must not. */
const MOST_VALUES = 200_000;
export const OTHERS = "(all further ones)";

export type Site = Pick<Fault, "function" | "module" | "source" | "offset" | "instruction">;

/** As much of a run as a table shows. */
export interface IndexedRun {
  index: number;
  outcome: string;
  detail?: string;
  site?: Site;
}

/** The runs that have one value in a field. */
export interface Bin {
  value: string;
  counts: Counts;
  total: number;
  first: IndexedRun;
  /** Among the listed runs. */
  positions: number[];
}

function countsOfOne(outcome: string): Counts {
  const counts: Counts = {};
  counts[outcome] = 1;
  return counts;
}

export class RunIndex {
  readonly #listed: number[] = [];
  readonly #fields = new Map<string, Map<string, Bin>>();

  /** A run that is not listed is only counted. */
  add(run: IndexedRun, fields: Fields, isListed: boolean): void {
    const position = isListed ? this.#listed.push(run.index) - 1 : undefined;
    for (const field in fields) {
      const values = fields[field];
      if (typeof values === "string") this.#put(field, values, run, position);
      else for (const value of values ?? []) this.#put(field, value, run, position);
    }
  }

  bins(field: string): Bin[] {
    return [...(this.#fields.get(field)?.values() ?? [])];
  }

  count(field: string, value: string): number {
    return this.#fields.get(field)?.get(oneLine(value))?.total ?? 0;
  }

  packs(): Markup[] {
    const fields = [...this.#fields].map(([field, bins]) =>
      jsonPack<Postings>(PACKS.field(field), [
        [...bins.keys()],
        [...bins.values()].map(({ positions }) => toGaps(positions)),
      ]),
    );
    return [jsonPack(PACKS.runs, toGaps(this.#listed)), ...fields];
  }

  #put(field: string, text: string, run: IndexedRun, position: number | undefined): void {
    if (text === NONE) return;
    let bins = this.#fields.get(field);
    if (!bins) {
      bins = new Map();
      this.#fields.set(field, bins);
    }
    const shown = oneLine(text);
    const value = bins.size < MOST_VALUES || bins.has(shown) ? shown : OTHERS;
    const bin = bins.get(value);
    if (!bin) {
      // An empty array would grow by sixteen places, and most bins of a large campaign stay at one.
      const positions = position === undefined ? [] : [position];
      bins.set(value, { value, counts: countsOfOne(run.outcome), total: 1, first: run, positions });
      return;
    }
    bin.counts[run.outcome] = (bin.counts[run.outcome] ?? 0) + 1;
    bin.total++;
    if (position !== undefined) bin.positions.push(position);
  }
}
