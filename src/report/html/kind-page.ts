import type { Fields } from "../../campaign/run-filter.js";
import type { FacetedRun } from "../../campaign/store.js";
import type { Settings } from "./common/packed.js";
import type { Section } from "./parts.js";
import type { RunIndex } from "./run-index.js";

/** What one kind of campaign puts into a report. */
export interface KindPage {
  settings: Pick<Settings, "columns" | "links" | "canDebug" | "canExplain">;
  /** What it lists a run under, besides the run's facets. It is asked for each counted run, in order. */
  fieldsOf(run: FacetedRun): Fields;
  /** `failures` are for it to put among its own. */
  sections(index: RunIndex, failures: Section[]): Section[];
}
