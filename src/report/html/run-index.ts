// Which runs have which value in each field. The tables are counted from it, and the browser filters by it.
import { type Fields, NONE } from "../../campaign/run-filter.js";
import type { Counts } from "../../campaign/summary.js";
import type { Fault } from "../../schemas/program.js";
import type { Markup } from "../markup.js";
import { oneLine } from "../text.js";
import { PACKS, type Postings, toGaps } from "./common/packed.js";
import { jsonPack } from "./parts.js";

/** What programs print can vary without end, and memory must not. */
const MOST_VALUES = 100_000;
const IN_A_PART = 20_000;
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
  /** Among the bins of its field. */
  id: number;
}

/** It packs its pairs as they come, as a million runs would not fit in memory otherwise. */
class PackedPostings {
  readonly #packs: Markup[] = [];
  #loose: Postings = [[], []];

  constructor(readonly nameOf: (part: number) => string) {}

  add(key: number, value: number): void {
    this.#loose[0].push(key);
    if (this.#loose[1].push(value) === IN_A_PART) this.#pack();
  }

  packs(): Markup[] {
    if (this.#loose[0].length > 0) this.#pack();
    return this.#packs;
  }

  #pack(): void {
    const [keys, values] = this.#loose;
    this.#packs.push(jsonPack<Postings>(this.nameOf(this.#packs.length), [toGaps(keys), values]));
    this.#loose = [[], []];
  }
}

export class RunIndex {
  readonly #runs = new PackedPostings(PACKS.runs);
  readonly #fields = new Map<string, { bins: Map<string, Bin>; postings: PackedPostings }>();
  #listed = 0;

  /** A run that is not listed is only counted. */
  add(run: IndexedRun, fields: Fields, isListed: boolean): void {
    if (isListed) this.#runs.add(run.index, 0);
    const position = isListed ? this.#listed++ : undefined;
    for (const field in fields) {
      const values = fields[field];
      if (typeof values === "string") this.#put(field, values, run, position);
      else if (values) for (const value of values) this.#put(field, value, run, position);
    }
  }

  bins(field: string): Bin[] {
    return [...(this.#fields.get(field)?.bins.values() ?? [])];
  }

  count(field: string, value: string): number {
    return this.#fields.get(field)?.bins.get(oneLine(value))?.total ?? 0;
  }

  packs(): Markup[] {
    const fields = [...this.#fields].flatMap(([field, { bins, postings }]) => [
      jsonPack(PACKS.values(field), [...bins.keys()]),
      ...postings.packs(),
    ]);
    return [...this.#runs.packs(), ...fields];
  }

  #put(name: string, text: string, run: IndexedRun, position: number | undefined): void {
    if (text === NONE) return;
    let field = this.#fields.get(name);
    if (!field) {
      field = { bins: new Map(), postings: new PackedPostings((part) => PACKS.postings(name, part)) };
      this.#fields.set(name, field);
    }
    const { bins, postings } = field;
    const shown = oneLine(text);
    const value = bins.size < MOST_VALUES || bins.has(shown) ? shown : OTHERS;
    let bin = bins.get(value);
    if (!bin) {
      bin = { value, counts: {}, total: 0, first: run, id: bins.size };
      bins.set(value, bin);
    }
    bin.counts[run.outcome] = (bin.counts[run.outcome] ?? 0) + 1;
    bin.total++;
    if (position !== undefined) postings.add(position, bin.id);
  }
}
