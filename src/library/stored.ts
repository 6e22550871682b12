import { join } from "node:path";
import { type ExportedRun, exportedRun } from "../campaign/exported-run.js";
import { REPORT_FILE } from "../campaign/folder.js";
import { type MergeResult, mergeCampaigns } from "../campaign/merge.js";
import { Store } from "../campaign/store.js";
import { summaryOf } from "../campaign/summary.js";
import { UsageError } from "../host/errors.js";
import { reportPage } from "../report/html/campaign-page.js";
import { writePageAsAsked } from "../report/html/write.js";
import { kindOf } from "./kinds.js";

/** The finished runs of a campaign, in index order, one at a time. */
export function* readRuns(dir: string): Generator<ExportedRun> {
  using store = Store.openToRead(dir);
  for (const run of store.runs()) yield exportedRun(run, store.header);
}

/** Writes the report of a campaign, finished or not, and gives its path. By default that is in its folder. */
export async function report(dir: string, out = join(dir, REPORT_FILE)): Promise<string> {
  using store = Store.openToRead(dir);
  // Its counts and its runs have to be of one moment, although the campaign may be going on.
  const pieces = store.inOneCommit(() => reportPage(dir, out, store, summaryOf(store)));
  await writePageAsAsked(out, pieces);
  return out;
}

/** Joins shards in a new folder. It rejects with a UsageError if they are not of one campaign. */
export async function merge(dirs: readonly string[], out: string): Promise<MergeResult> {
  if (dirs.length === 0) throw new UsageError("name the folders of the shards to merge");
  const result = await mergeCampaigns(kindOf, dirs, out);
  await report(result.dir);
  return result;
}
