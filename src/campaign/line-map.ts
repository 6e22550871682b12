// Which line of a source file has become which, in a later version of it.
import { diffArrays } from "diff";

/** The time that a diff takes grows with the square of this. */
const MOST_EDITS = 2000;

function linesOf(text: string): string[] {
  return text.split("\n").map((line) => line.trim().replaceAll(/\s+/g, " "));
}

/** By their text, the numbers of the lines that are not taken and occur only once among those. */
function loneLines(lines: readonly string[], taken: ReadonlySet<number>): Map<string, number | undefined> {
  const lone = new Map<string, number | undefined>();
  for (const [at, text] of lines.entries()) {
    if (!taken.has(at + 1)) lone.set(text, lone.has(text) ? undefined : at + 1);
  }
  return lone;
}

/** From numbers in `before` to those in `after`. A line that was edited or removed has none. Indentation is ignored. */
export function lineMap(before: string, after: string): Map<number, number> {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  const map = new Map<number, number>();
  let [from, to] = [1, 1];
  for (const { added, removed, count } of diffArrays(old, fresh, { maxEditLength: MOST_EDITS }) ?? []) {
    for (let step = 0; !added && !removed && step < count; step++) map.set(from + step, to + step);
    if (!added) from += count;
    if (!removed) to += count;
  }

  // To a diff, a function that has moved past another is removed and added.
  const added = loneLines(fresh, new Set(map.values()));
  for (const [text, line] of loneLines(old, new Set(map.keys()))) {
    const moved = added.get(text);
    if (line !== undefined && moved !== undefined) map.set(line, moved);
  }
  return map;
}
