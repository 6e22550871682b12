// The page of a campaign on a kernel.
import { FaultPlaces } from "../../campaign/fault-places.js";
import { FIELDS } from "../../campaign/run-filter.js";
import type { Summary } from "../../campaign/summary.js";
import { FACETS } from "../../schemas/kernel-facets.js";
import { ACTIVATED, FAILED, kernelTopics, runsWith } from "../kernel-tables.js";
import { breakdownTable } from "./breakdowns.js";
import { note } from "./common/cells.js";
import { gridTable } from "./common/table.js";
import type { KindPage } from "./kind-page.js";
import type { Section } from "./parts.js";
import type { Bin, RunIndex } from "./run-index.js";

const HEADS = { FAIL_SILENCE_VIOLATION: "fail silence violation", CRASH: "crash", HANG: "hang" };

function functions(index: RunIndex, { basis }: Summary): Section[] {
  const failuresIn = ({ counts }: Bin): number => runsWith(counts, FAILED).count;
  const bins = index.bins(FIELDS.function).sort((a, b) => failuresIn(b) - failuresIn(a));
  const share = { head: "failed, of the activated", outcomes: FAILED, basis };
  const spec = { field: FIELDS.function, head: "function", outcomes: ACTIVATED, heads: HEADS, share };
  const drawn = breakdownTable("function", spec, bins);
  const words =
    "A fault counts for the function that it was in, or that met it. One with no known function is not here.";
  return drawn ? [{ title: "Where it fails", body: [drawn, note(words)] }] : [];
}

export function kernelPage(summary: Summary): KindPage {
  const places = new FaultPlaces();
  return {
    settings: {
      columns: [
        { head: "target", fields: [FACETS.target] },
        { head: "fault in", fields: [FACETS.register, FIELDS.function] },
        { head: "what happened", fields: [FIELDS.failure] },
      ],
      links: [FIELDS.failure, FIELDS.function, FACETS.register, FACETS.disk],
      canDebug: true,
      canExplain: false,
    },
    fieldsOf: (run) => ({ [FIELDS.function]: places.of(run)?.function }),
    sections: (index, failures) => [
      ...kernelTopics(summary)
        .filter(([, grids]) => grids.length > 0)
        .map(([title, grids]) => ({ title, body: grids.map(gridTable) })),
      ...functions(index, summary),
      ...failures,
    ],
  };
}
