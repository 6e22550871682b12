// What `upset explain` has found of where a check would meet the most silent corruptions.
import { fileAndLine } from "../../campaign/listings.js";
import { shuffledSdcs, storedRanking, storedRoute } from "../../campaign/routes.js";
import { FIELDS, type Fields, YES } from "../../campaign/run-filter.js";
import type { Store } from "../../campaign/store.js";
import type { RankedPlace, Ranking, RoutePlace } from "../../schemas/route.js";
import { rankingGrids, rankingNotes } from "../explanation.js";
import type { Cell, Grid } from "../grid.js";
import type { Content } from "../markup.js";
import { note } from "./common/cells.js";
import { pagedGridTable } from "./common/table.js";

/** The field of the first check that a run's route meets. */
const FIRST_CHECK = "first check";
const PAGE_SIZE = 10;

function nameOf({ function: name, source, module }: Omit<RoutePlace, "offsets">): string {
  return `${name} in ${fileAndLine(source) ? `${source} of ` : ""}${module}`;
}

export class RankedRoutes {
  readonly #ranking: Ranking | undefined;
  readonly #fields = new Map<number, Fields>();

  constructor(store: Store) {
    this.#ranking = storedRanking(store);
    if (!this.#ranking) return;
    const { sdcs, sampled, failures, places, checks } = this.#ranking;
    const ranked = new Set([...places, ...checks].map(nameOf));
    // Since then, the campaign can have grown, and other runs can have been explained.
    for (const run of shuffledSdcs(store, sdcs).slice(0, sampled)) {
      const stored = storedRoute(store, run);
      if (!stored || failures.some((failure) => failure.run === run)) continue;
      const passed = new Set(stored.places.map(nameOf).filter((name) => ranked.has(name)));
      const firstCheck = checks.map(nameOf).find((name) => passed.has(name));
      this.#fields.set(run, { [FIELDS.ranked]: YES, [FIELDS.route]: [...passed], [FIRST_CHECK]: firstCheck });
    }
  }

  fieldsOf(run: number): Fields | undefined {
    return this.#fields.get(run);
  }

  drawn(countOf: (field: string, value: string) => number): Content {
    if (!this.#ranking) return undefined;
    const { places, checks } = this.#ranking;
    /** A route that was followed again can differ from the one that was ranked, and the share then has no link. */
    const withRuns = (cell: Cell | undefined, field: string, chosen: readonly RankedPlace[]): Cell => {
      const names = chosen.map(nameOf);
      if (typeof cell !== "object" || !("of" in cell)) return cell ?? "";
      const count = names.reduce((all, name) => all + countOf(field, name), 0);
      const isTrue = count === cell.count && this.#fields.size === cell.of;
      return isTrue ? { ...cell, runs: { [field]: names }, among: { [FIELDS.ranked]: YES } } : cell;
    };
    const [ofPlaces, ofChecks] = rankingGrids(this.#ranking, Infinity) as [Grid, Grid];
    for (const [at, row] of ofPlaces.rows.entries()) row[1] = withRuns(row[1], FIELDS.route, places.slice(at, at + 1));
    for (const [at, row] of ofChecks.rows.entries()) {
      row[1] = withRuns(row[1], FIRST_CHECK, checks.slice(at, at + 1));
      row[2] = withRuns(row[2], FIRST_CHECK, checks.slice(0, at + 1));
    }
    const grids = [ofChecks, ofPlaces].filter(({ rows }) => rows.length > 0);
    return [rankingNotes(this.#ranking).map(note), grids.map((grid) => pagedGridTable(grid, PAGE_SIZE))];
  }
}
