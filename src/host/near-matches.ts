import { distance } from "fastest-levenshtein";

const MOST = 5;

/** What a misspelt name may have been meant to be, the likeliest first. */
export function nearMatches(name: string, candidates: Iterable<string>): string[] {
  const wanted = name.toLowerCase();
  const most = Math.max(2, Math.floor(wanted.length / 3));
  const scored = [...candidates].flatMap((candidate) => {
    const whole = candidate.toLowerCase();
    const edits = Math.min(distance(wanted, whole), distance(wanted, whole.replace(/.*::/, "")));
    return edits <= most || whole.includes(wanted) ? [{ candidate, edits }] : [];
  });
  return scored
    .sort((a, b) => a.edits - b.edits)
    .slice(0, MOST)
    .map(({ candidate }) => candidate);
}
