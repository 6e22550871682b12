import type { Finding, StoredRun } from "../../campaign/experiment.js";
import { groupRuns } from "../../campaign/findings.js";

/** Groups silent corruptions by where the fault landed. */
export function silentCorruptions(
  runs: Iterable<StoredRun>,
  placeOf: (record: StoredRun["record"]) => string,
): Finding[] {
  return groupRuns(runs, ({ outcome, record }) => (outcome === "SDC" ? `SDC from ${placeOf(record)}` : undefined));
}
