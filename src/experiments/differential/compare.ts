import { dirname } from "node:path";
import { median } from "../../stats/median.js";
import {
  type Cost,
  type Difference,
  isText,
  keyOf,
  NOW,
  OBSERVABLES,
  type Observation,
  partsOf,
  TREE_OBSERVABLES,
  type Value,
} from "./observation.js";

/** A is costlier if its best run is beyond B's typical one by both of these. */
const COST_MARGINS: Record<keyof Cost, { factor: number; amount: number }> = {
  memory: { factor: 2, amount: 32 },
  cpu: { factor: 2, amount: 250 },
  wall: { factor: 1.25, amount: 500 },
};

/** The keys on which some of the observations disagree. */
export function disputedKeys([first = new Map(), ...others]: readonly Observation[]): string[] {
  const disputed = new Set<string>();
  for (const other of others) {
    let shared = 0;
    for (const [key, value] of other) {
      const expected = first.get(key);
      if (expected !== undefined) shared++;
      if (expected !== value) disputed.add(key);
    }
    if (shared < first.size) for (const key of first.keys()) if (!other.has(key)) disputed.add(key);
  }
  return [...disputed];
}

function linesOnlyIn(text: Value | undefined, other: Value | undefined): string {
  const unmatched = new Map<string, number>();
  for (const line of String(other ?? "").split(/(?<=\n)/)) unmatched.set(line, (unmatched.get(line) ?? 0) + 1);
  return String(text ?? "")
    .split(/(?<=\n)/)
    .filter((line) => (unmatched.set(line, (unmatched.get(line) ?? 0) - 1).get(line) ?? 0) < 0)
    .join("");
}

function differenceAt(key: string, a: Value | undefined, b: Value | undefined): Difference {
  const { observable, path } = partsOf(key);
  const whole = { observable, path: path || null, a: a ?? null, b: b ?? null };
  if (!isText(observable)) return whole;
  const [onlyA, onlyB] = [linesOnlyIn(a, b), linesOnlyIn(b, a)];
  // The same lines in another order.
  return onlyA === "" && onlyB === "" ? whole : { ...whole, a: onlyA, b: onlyB };
}

/** A suite's own observables come after the tree's, and before the plain streams. */
function rank({ observable }: Difference): number {
  return OBSERVABLES.includes(observable) ? OBSERVABLES.indexOf(observable) : OBSERVABLES.indexOf("stderr") - 0.5;
}

/** Among `keys`, the most telling first. It leaves out what only follows from another difference. */
export function differencesOf(a: Observation, b: Observation, keys: readonly string[]): Difference[] {
  const differs = (key: string): boolean => a.get(key) !== b.get(key);
  const retyped = keys.filter((key) => key.startsWith("type ") && differs(key));
  const changedFolders = new Set(retyped.map((key) => dirname(partsOf(key).path)));
  const follows = (key: string): boolean => {
    const { observable, path } = partsOf(key);
    if (!TREE_OBSERVABLES.has(observable) || observable === "type") return false;
    if (observable === "mtime" && changedFolders.has(path) && [a.get(key), b.get(key)].includes(NOW)) return true;
    return differs(keyOf("type", path)) || (observable === "blocks" && differs(keyOf("size", path)));
  };
  return keys
    .filter((key) => differs(key) && !follows(key))
    .sort()
    .map((key) => differenceAt(key, a.get(key), b.get(key)))
    .sort((x, y) => rank(x) - rank(y));
}

export function costDifferences(a: readonly Cost[], b: readonly Cost[]): Difference[] {
  return (Object.keys(COST_MARGINS) as (keyof Cost)[]).flatMap((observable) => {
    const { factor, amount } = COST_MARGINS[observable];
    const [best, typical] = [Math.min(...a.map((cost) => cost[observable])), median(b.map((cost) => cost[observable]))];
    const isWorse = best > factor * typical && best > typical + amount;
    return isWorse ? [{ observable, path: null, a: Math.round(best), b: Math.round(typical) }] : [];
  });
}
