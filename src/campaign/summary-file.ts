import { renameSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { SummaryExtras } from "./experiment.js";
import { runFolder, SUMMARY_FILE } from "./folder.js";
import type { Store } from "./store.js";
import type { Summary } from "./summary.js";

const CHUNK_CHARACTERS = 64 * 1024;

/** In pieces, as the list of runs can be larger than memory. */
function* summaryText(dir: string, store: Store, summary: Summary, extras?: SummaryExtras): Generator<string> {
  const head = JSON.stringify({ ...extras?.fields, ...summary }, null, 2);
  if (!extras) {
    yield `${head}\n`;
    return;
  }
  let chunk = `${head.slice(0, -"\n}".length)},\n  "runs": [`;
  for (const run of store.runs(summary.runs_counted)) {
    const entry = JSON.stringify(extras.describeRun(run, runFolder(dir, run.index)));
    chunk += `${run.index === 0 ? "" : ","}\n    ${entry}`;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = "";
  }
  yield `${chunk}\n  ]\n}\n`;
}

/** Replaces summary.json in one step, so that it is never half written. */
export async function writeSummary(dir: string, store: Store, summary: Summary, extras?: SummaryExtras): Promise<void> {
  const draft = join(dir, `${SUMMARY_FILE}.new`);
  try {
    await writeFile(draft, summaryText(dir, store, summary, extras));
    renameSync(draft, join(dir, SUMMARY_FILE));
  } finally {
    rmSync(draft, { force: true });
  }
}
