import type { Difference, Value } from "../../schemas/differential.js";

/** The apostrophe of "can't" or "file's" opens no quotation. */
const QUOTED = /"[^"]*"|(?!(?<=\w)'(?:t|s|d|ll|re|ve)\b)'[^']*'/;
const NAMES = new RegExp(`${QUOTED.source}|\\S*/\\S*`, "g");

/** A message without the names and numbers that it has in one scenario. */
export function gist(text: Value | null): string {
  const [line = ""] = String(text ?? "").split("\n", 1);
  return line
    .replace(NAMES, "_")
    .replace(/\b[0-9a-f]{16,}\b/g, "_")
    .replace(/\d[\d,.]*/g, "N")
    .slice(0, 100);
}

/** One status stands for many failures. A line that A alone says tells them apart, best of all one about a file. */
export function complaintIn(differences: readonly Difference[]): string | undefined {
  const lines = differences.flatMap(({ observable, a }) =>
    observable === "stderr" ? String(a ?? "").split("\n") : [],
  );
  const naming = lines.filter((line) => QUOTED.test(line));
  return (naming.length > 0 ? naming : lines).sort((x, y) => gist(y).length - gist(x).length)[0] || undefined;
}

/** What scenarios have in common if they differ for one cause. `differences` must not be empty. */
export function symptomOf(differences: readonly Difference[]): string {
  const { observable, a, b } = differences[0] as Difference;
  if (observable === "exit") {
    const complaint = complaintIn(differences);
    return `exit ${a}, not ${b}${complaint === undefined ? "" : `: ${gist(complaint)}`}`;
  }
  if (observable === "type")
    return a === null ? "a file is missing" : b === null ? "an extra file" : `a ${a}, not a ${b}`;
  if (observable !== "stderr" && observable !== "stdout") return `${observable} differs`;
  return a ? `${observable} says: ${gist(a)}` : `${observable} does not say: ${gist(b)}`;
}
