// How the runs of two campaigns divide among classes, such as crashes among their causes. No gate goes by these.
import { type Contrast, Contraster, type Observation } from "../stats/contrast.js";
import { zFor } from "../stats/difference.js";
import type { RecordedRun, Shapes } from "./experiment.js";
import type { RunFilter } from "./run-filter.js";

/** A run's class, among the runs of its group. Classes are listed by rank, and then by name. */
export interface Classed {
  group: string;
  name: string;
  rank?: number;
  /** The run's value in the facet by which a report finds the runs of its group. */
  facet: [name: string, value: string];
}

export interface Breakdown<T extends Shapes = Shapes> {
  title: string;
  /** Of those with one title, the first whose scheme both campaigns have is used. */
  scheme?: string;
  note: string;
  /** Undefined for a run that is in no group. */
  classOf(run: RecordedRun<T>): Classed | undefined;
}

export interface ComparedBreakdown extends Pick<Breakdown, "title" | "note"> {
  /** Each is a share of its group. */
  rows: (Contrast & { name: string; judged: boolean; filters?: { count: RunFilter; of: RunFilter } })[];
}

type Pair = [a: Classed | undefined, b: Classed | undefined];

function inOrder(a: Classed, b: Classed): number {
  return a.group.localeCompare(b.group, "en") || (a.rank ?? 0) - (b.rank ?? 0) || a.name.localeCompare(b.name, "en");
}

/** The classes that occur, in the groups that both sides have. */
function classesIn(pairs: readonly Pair[]): Classed[] {
  const [inA, inB] = [0, 1].map((side) => new Set(pairs.map((pair) => pair[side]?.group)));
  const shared = pairs.flat().flatMap((each) => (each && inA?.has(each.group) && inB?.has(each.group) ? [each] : []));
  return [...new Map(shared.map((each) => [`${each.group}: ${each.name}`, each])).values()].sort(inOrder);
}

/** For runs of one group. */
function filterFor(members: readonly Classed[]): RunFilter {
  const values = [...new Set(members.map(({ facet: [, value] }) => value))];
  return Object.fromEntries(members.map(({ facet: [name] }) => [name, values]));
}

export class BreakdownComparer {
  readonly #tallies: { breakdown: Breakdown; pairs: Pair[] }[];

  constructor(ofA: readonly Breakdown[] = [], ofB: readonly Breakdown[] = []) {
    const shared = ofA.filter((a) => ofB.some((b) => a.title === b.title && a.scheme === b.scheme));
    this.#tallies = shared
      .filter((each) => shared.find(({ title }) => title === each.title) === each)
      .map((breakdown) => ({ breakdown, pairs: [] }));
  }

  /** Runs that share a seed come together. */
  add(a: RecordedRun<Shapes> | undefined, b: RecordedRun<Shapes> | undefined): void {
    for (const { breakdown, pairs } of this.#tallies) {
      const pair: Pair = [a && breakdown.classOf(a), b && breakdown.classOf(b)];
      if (pair.some(Boolean)) pairs.push(pair);
    }
  }

  /** The intervals of each table are corrected for the number of its rows. */
  compared(): ComparedBreakdown[] {
    return this.#tallies.flatMap(({ breakdown: { title, note }, pairs }) => {
      const classes = classesIn(pairs);
      const rows = classes.map(({ group, name }) => {
        const seen = (each: Classed | undefined): Observation | undefined =>
          each?.group === group ? { isHit: each.name === name, weight: 1 } : undefined;
        const contraster = new Contraster();
        for (const [a, b] of pairs) contraster.add(seen(a), seen(b));
        const members = pairs.flat().flatMap((each) => (each?.group === group ? [each] : []));
        const filters = { count: filterFor(members.filter((each) => each.name === name)), of: filterFor(members) };
        return { name: `${group}: ${name}`, judged: false, filters, ...contraster.contrast(zFor(classes.length)) };
      });
      return rows.length > 0 ? [{ title, note, rows }] : [];
    });
  }
}
