import type { Finding, StoredRun } from "../../campaign/experiment.js";

const EXAMPLES = 5;

/** Groups silent corruptions by where the fault landed, the most frequent first. */
export function silentCorruptions(
  runs: Iterable<StoredRun>,
  placeOf: (record: StoredRun["record"]) => string,
): Finding[] {
  const findings = new Map<string, Finding>();
  for (const { index, outcome, record } of runs) {
    if (outcome !== "SDC") continue;
    const title = `SDC from ${placeOf(record)}`;
    const finding = findings.get(title) ?? { title, count: 0, examples: [] };
    finding.count++;
    if (finding.examples.length < EXAMPLES) finding.examples.push(index);
    findings.set(title, finding);
  }
  return [...findings.values()].sort((a, b) => b.count - a.count);
}
