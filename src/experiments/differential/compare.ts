import { dirname } from "node:path";
import type { Difference, Value } from "../../schemas/differential.js";
import { isText, keyOf, NOW, OBSERVABLES, type Observation, partsOf, TREE_OBSERVABLES } from "./observation.js";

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

function linesOnlyIn(text: string, other: string): string {
  const unmatched = new Map<string, number>();
  for (const line of other.split(/(?<=\n)/)) unmatched.set(line, (unmatched.get(line) ?? 0) + 1);
  return text
    .split(/(?<=\n)/)
    .filter((line) => (unmatched.set(line, (unmatched.get(line) ?? 0) - 1).get(line) ?? 0) < 0)
    .join("");
}

/** Without the lines that both start with and end with, which in a long output are most. */
function middlesOf(a: string, b: string): [string, string] {
  let start = 0;
  while (start < a.length && a.charCodeAt(start) === b.charCodeAt(start)) start++;
  start = start === 0 ? 0 : a.lastIndexOf("\n", start - 1) + 1;
  const most = Math.min(a.length, b.length) - start;
  let shared = 0;
  while (shared < most && a.charCodeAt(a.length - shared - 1) === b.charCodeAt(b.length - shared - 1)) shared++;
  const newline = a.indexOf("\n", a.length - shared);
  const tail = newline < 0 ? 0 : a.length - newline - 1;
  return [a.slice(start, a.length - tail), b.slice(start, b.length - tail)];
}

function differenceAt(key: string, a: Value | undefined, b: Value | undefined): Difference {
  const { observable, path } = partsOf(key);
  const whole = { observable, path: path || null, a: a ?? null, b: b ?? null };
  if (!isText(observable)) return whole;
  const [inA, inB] = middlesOf(String(a ?? ""), String(b ?? ""));
  const [onlyA, onlyB] = [linesOnlyIn(inA, inB), linesOnlyIn(inB, inA)];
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
