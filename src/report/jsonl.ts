import { exportedRun } from "../campaign/exported-run.js";
import type { Store } from "../campaign/store.js";

export function* jsonLines(store: Store): Generator<string> {
  for (const run of store.runs()) yield `${JSON.stringify(exportedRun(run))}\n`;
}
