// The runs of a store as a page may show them.
import { shownRun } from "./secrets.js";
import type { FacetedRun, Store } from "./store.js";

const MOST_CHARACTERS = 160;
/** An exit status, a signal or an errno is no incidental figure. */
const FIGURE = /(?<!(?:status|exit|exited with|signal|errno) )\b(0x[\da-f]+|[\da-f]*\d[\da-f]*)\b/gi;

/**
 * Runs whose messages differ only in their figures have the same. The message can be the program's own, or a user's
 * oracle's, so no field of a record could stand for it.
 */
export function messagePattern({ record }: FacetedRun): string {
  return (record.detail || "").slice(0, MOST_CHARACTERS).replaceAll(FIGURE, "N");
}

/** Every stored run, counted or not, with its secrets hidden. */
export function* shownRuns(store: Store): Generator<FacetedRun> {
  for (const run of store.facetedRecords()) yield shownRun(run, store.header);
}
