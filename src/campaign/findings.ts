import type { Finding } from "../schemas/campaign.js";
import type { RecordedRun } from "./experiment.js";

export const EXAMPLES = 5;

/** In the campaign's folder. `rank` counts from 0. */
export function findingFiles(rank: number): { reproducer: string; allowlist: string } {
  const name = `findings/${String(rank + 1).padStart(3, "0")}`;
  return { reproducer: `${name}.sh`, allowlist: `${name}.allow.toml` };
}

/** Groups the runs that have a title by it, the most frequent first. */
export function groupRuns<Run extends RecordedRun>(
  runs: Iterable<Run>,
  titleOf: (run: Run) => string | undefined,
): Finding[] {
  const findings = new Map<string, Finding>();
  for (const run of runs) {
    const title = titleOf(run);
    if (title === undefined) continue;
    const finding = findings.get(title) ?? { title, count: 0, examples: [] };
    finding.count++;
    if (finding.examples.length < EXAMPLES) finding.examples.push(run.index);
    findings.set(title, finding);
  }
  return [...findings.values()].sort((a, b) => b.count - a.count);
}
