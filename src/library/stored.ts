import { type ExportedRun, exportedRun } from "../campaign/exported-run.js";
import { Store } from "../campaign/store.js";

/** The finished runs of a campaign, in index order, one at a time. */
export function* readRuns(dir: string): Generator<ExportedRun> {
  using store = Store.openToRead(dir);
  for (const run of store.runs()) yield exportedRun(run);
}
