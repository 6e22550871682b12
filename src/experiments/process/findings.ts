import type { Finding, StoredRun } from "../../campaign/experiment.js";
import type { ProcessRecord } from "./record.js";

const EXAMPLES = 5;

/** Groups silent corruptions by the function that the fault landed in, the most frequent first. */
export function silentCorruptions(runs: Iterable<StoredRun>): Finding[] {
  const findings = new Map<string, Finding>();
  for (const { index, outcome, record } of runs) {
    if (outcome !== "SDC") continue;
    const title = `SDC from ${(record as ProcessRecord).faults[0]?.function}`;
    const finding = findings.get(title) ?? { title, count: 0, examples: [] };
    finding.count++;
    if (finding.examples.length < EXAMPLES) finding.examples.push(index);
    findings.set(title, finding);
  }
  return [...findings.values()].sort((a, b) => b.count - a.count);
}
