// Folds the instructions of a trail into a few steps, and lists the places where a check could go.
import type { RoutePlace } from "../../../schemas/route.js";
import type { Node } from "./following/graph.js";
import { isRuntime, type Level, type Located } from "./locator.js";

/** A longer route is folded further, for as long as no function is lost by that. */
export const MOST_STEPS = 40;

/** So many steps that come round at least so often are told once. */
const PERIODS = [1, 2, 3, 4];
const LEAST_ROUNDS = 3;

export interface Visit extends Located {
  node: Node;
  /** Where a branch's two paths first met again. */
  meeting?: Level;
  /** It has been folded into an earlier step, which it must not stand for. */
  isLater?: boolean;
}

/** Visits that are told as one step, in order of time. */
export type Group = [Visit, ...Visit[]];

/** All that happens within one call of the runtime counts as the function that the program has called. */
export function shownLevelOf({ inRuntime }: Located): number {
  return Math.max(0, inRuntime - 1);
}

function shown(visit: Visit): Level {
  return visit.levels[shownLevelOf(visit)] as Level;
}

/** The thread and the function. For the runtime, that is the call into it. */
function ownerOf(visit: Visit): string {
  const { node, levels, inRuntime } = visit;
  const name = `${shown(visit).function} ${inRuntime > 0 ? levels[inRuntime]?.function : ""}`;
  const transfer = node.transfer ? `${node.kind} ${node.transfer.call.file?.name}` : "";
  return `${node.thread} ${shown(visit).place.module} ${name} ${transfer}`;
}

function lineOf(visit: Visit): string {
  const { levels, inRuntime } = visit;
  const [own, ...callers] = levels.slice(inRuntime);
  const line = own?.hasLine || inRuntime > 0 ? own?.source : "";
  return `${ownerOf(visit)} ${line} ${callers.map(({ place }) => place.offset).join()}`;
}

function groupedBy(visits: readonly Visit[], keys: readonly unknown[]): Group[] {
  const groups = new Map<unknown, Group>();
  for (const [index, visit] of visits.entries()) {
    const known = groups.get(keys[index]);
    if (known) known.push(visit);
    else groups.set(keys[index], [visit]);
  }
  return [...groups.values()];
}

/** For each visit, a number that it shares with its neighbours in the same function. */
function staysOf(owners: readonly unknown[]): number[] {
  let stay = 0;
  return owners.map((owner, index) => (owner === owners[index - 1] ? stay : ++stay));
}

/** A value that only changes registers on the line that it came from is no news. */
function isNews(group: Group, index: number, groups: readonly Group[]): boolean {
  const isMove = group.every(
    ({ node: { kind, op } }) => kind === "value" && op.isMove && op.loads.length + op.stores.length === 0,
  );
  const previous = groups[index - 1];
  return !isMove || !previous || lineOf(previous[0]) !== lineOf(group[0]);
}

/** A function that is called from many places in turn, as one that appends to a buffer is, is a loop to the reader. */
function withoutRounds(groups: readonly Group[]): Group[] {
  const keys = groups.map(([visit]) => `${ownerOf(visit)} ${shown(visit).source} ${visit.node.kind}`);
  const folded: Group[] = [];
  for (let at = 0; at < groups.length; ) {
    const lengthOf = (period: number): number => {
      let end = at + period;
      while (end < keys.length && keys[end] === keys[end - period]) end++;
      return end - at;
    };
    const period = PERIODS.find((each) => lengthOf(each) >= LEAST_ROUNDS * each);
    const run = groups.slice(at, at + (period ? lengthOf(period) : 1));
    const phases = run.flatMap((group, index) => group.map(() => index % (period ?? 1)));
    folded.push(...groupedBy(run.flat(), phases));
    at += run.length;
  }
  return folded;
}

/** By line within each stay in a function; if that gives too many, by stay; and then by function. `room` is for others. */
export function fold(visits: readonly Visit[], room: number): Group[] {
  const firstBranch = visits.find(({ node }) => node.kind === "branch");
  const standsAlone = (visit: Visit): boolean =>
    visit.node.kind === "fault" || visit.node.isOpen || visit === firstBranch;
  const owners = visits.map((visit, index) => (standsAlone(visit) ? index : ownerOf(visit)));
  const stays = staysOf(owners);
  const lines = groupedBy(
    visits,
    visits.map((visit, index) => `${stays[index]} ${lineOf(visit)}`),
  ).filter(isNews);
  const byStay = groupedBy(visits, stays);
  const shortEnough = [lines, byStay].map(withoutRounds).find(({ length }) => length + room <= MOST_STEPS);
  if (shortEnough) return shortEnough;
  const firstStays = new Map<unknown, unknown>(owners.map((owner, index) => [owner, stays[index]] as const).reverse());
  return groupedBy(
    visits.map((visit, index) => ({ ...visit, isLater: stays[index] !== firstStays.get(owners[index]) })),
    owners,
  );
}

/**
 * Each visit's own line, or its function if it has none. What happens in the runtime, or in other code without
 * lines, can also be checked after the call that led there.
 */
export function placesOf(visits: readonly Visit[]): RoutePlace[] {
  const places = new Map<string, RoutePlace>();
  for (const { levels, inRuntime } of visits) {
    const outside = levels.slice(inRuntime);
    const withLine = outside.find(({ hasLine, place }) => hasLine && !isRuntime(place));
    for (const { place, function: name, source, hasLine } of new Set(
      [outside[0], withLine].flatMap((each) => each ?? []),
    )) {
      const key = `${place.module} ${name} ${hasLine ? source : ""}`;
      const known = places.get(key) ?? { function: name, source, module: place.module, offsets: [] };
      if (!known.offsets.includes(place.offset)) known.offsets.push(place.offset);
      places.set(key, known);
    }
  }
  return [...places.values()];
}
