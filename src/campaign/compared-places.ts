// In which functions, and on which lines, two campaigns differ.
import { basename } from "node:path";
import type { StoredRun } from "../schemas/kinds.js";
import { type Contrast, Contraster, type Observation } from "../stats/contrast.js";
import { zFor } from "../stats/difference.js";
import { type FaultPlace, FaultPlaces } from "./fault-places.js";
import { functionKey, LineMatcher, type SideName } from "./place-matching.js";
import type { Store } from "./store.js";

/** Of each list. They are those that differ most. */
const MOST_PLACES = 1000;
const SIDES = ["a", "b"] as const;

export interface ComparedPlace extends Contrast {
  /** The function's, or the file's with the line's number: as in B, unless only A has it. */
  name: string;
  /** The name of the judged row, of which this is the part that comes from faults here. */
  row: string;
  /** What each campaign's report calls it. A side that never had the outcome here has none. */
  known_as: Record<SideName, string[]>;
  /** Of a line. */
  text?: string;
  only_in?: SideName;
}

export interface ComparedPlaces {
  functions: ComparedPlace[];
  lines: ComparedPlace[];
  /** How many more places of each sort had a judged outcome. */
  left_out: { functions: number; lines: number };
  /** The runs with a judged outcome whose fault has no known function, or no line that can be matched. */
  unplaced: Record<"functions" | "lines", Record<SideName, number>>;
  /** Source files that were newer than their binary. */
  stale_files: string[];
}

/** A judged row, with what it has seen of the two runs that share a seed. */
export interface Sighting extends Record<SideName, Observation | undefined> {
  row: string;
}

interface Match extends Pick<ComparedPlace, "name" | "text" | "only_in"> {
  key: string;
  knownAs: string;
}

interface Entry extends Pick<ComparedPlace, "name" | "row" | "text" | "only_in"> {
  knownAs: Record<SideName, Set<string>>;
  contraster: Contraster;
}

/** The places of one sort. */
class PlaceList {
  readonly unplaced = { a: 0, b: 0 };
  readonly #entries = new Map<string, Entry>();

  constructor(readonly matchOf: (side: SideName, place: FaultPlace) => Match | undefined) {}

  add(sighting: Sighting, places: Record<SideName, FaultPlace | undefined>): void {
    const [inA, inB] = SIDES.map((side) =>
      sighting[side]?.isHit ? this.#entryOf(sighting.row, side, places[side]) : undefined,
    );
    const seenFrom = (isHere: boolean, observation: Observation | undefined): Observation | undefined =>
      observation && { ...observation, isHit: isHere };
    for (const entry of new Set([inA, inB])) {
      entry?.contraster.add(seenFrom(entry === inA, sighting.a), seenFrom(entry === inB, sighting.b));
    }
  }

  /** Those with a verdict come first, and then the larger differences. */
  compared(wholes: ReadonlyMap<string, Contraster>, isExact: boolean): ComparedPlace[] {
    const z = isExact ? 0 : zFor(Math.max(1, this.#entries.size));
    const places = [...this.#entries.values()].map(({ contraster, knownAs, ...names }): ComparedPlace => {
      contraster.padTo(wholes.get(names.row) as Contraster);
      return { ...names, known_as: { a: [...knownAs.a], b: [...knownAs.b] }, ...contraster.contrast(z) };
    });
    const size = ({ difference }: ComparedPlace): number => Math.abs(difference.value);
    return places.sort((x, y) => Number(hasChanged(y)) - Number(hasChanged(x)) || size(y) - size(x));
  }

  #entryOf(row: string, side: SideName, place: FaultPlace | undefined): Entry | undefined {
    const match = place && this.matchOf(side, place);
    if (!match) {
      this.unplaced[side]++;
      return undefined;
    }
    const { key, knownAs, ...names } = match;
    const entry = this.#entries.get(`${row} ${key}`) ?? {
      ...{ ...names, row },
      knownAs: { a: new Set(), b: new Set() },
      contraster: new Contraster(),
    };
    this.#entries.set(`${row} ${key}`, entry);
    entry.knownAs[side].add(knownAs);
    return entry;
  }
}

export function hasChanged({ verdict }: Contrast): boolean {
  return verdict === "higher" || verdict === "lower";
}

/** It takes every counted run of both campaigns, in order. */
export class PlaceComparer {
  readonly #places = { a: new FaultPlaces(), b: new FaultPlaces() };
  readonly #matcher: LineMatcher;
  readonly #functions = new PlaceList((_side, place) => {
    const key = functionKey(place);
    return { key, name: key, knownAs: place.function };
  });
  readonly #lines = new PlaceList((side, place) => {
    const line = this.#matcher.match(side, place);
    if (!line) return undefined;
    const { key, source, text, isAlone } = line;
    return { key, name: basename(source), knownAs: place.line ?? "", text, only_in: isAlone ? side : undefined };
  });

  constructor(a: Store, b: Store) {
    this.#matcher = new LineMatcher(a, b);
  }

  add(a: StoredRun | undefined, b: StoredRun | undefined, sightings: readonly Sighting[]): void {
    const places = { a: a && this.#places.a.of(a), b: b && this.#places.b.of(b) };
    for (const sighting of sightings) {
      if (!sighting.a?.isHit && !sighting.b?.isHit) continue;
      for (const list of [this.#functions, this.#lines]) list.add(sighting, places);
    }
  }

  /** `wholes` have seen all runs, by the names of the judged rows. */
  compared(wholes: ReadonlyMap<string, Contraster>, isExact: boolean): ComparedPlaces {
    const [functions, lines] = [this.#functions.compared(wholes, isExact), this.#lines.compared(wholes, isExact)];
    const beyond = ({ length }: ComparedPlace[]): number => Math.max(0, length - MOST_PLACES);
    return {
      functions: functions.slice(0, MOST_PLACES),
      lines: lines.slice(0, MOST_PLACES),
      left_out: { functions: beyond(functions), lines: beyond(lines) },
      unplaced: { functions: this.#functions.unplaced, lines: this.#lines.unplaced },
      stale_files: this.#matcher.staleFiles,
    };
  }
}
