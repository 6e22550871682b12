import { type CampaignResult, resumeCampaign, startCampaign } from "../campaign/campaign.js";
import { type ExportedRun, exportedRun } from "../campaign/exported-run.js";
import {
  CAMPAIGN_OPTIONS,
  type CampaignOptions,
  checkOptions,
  HOST_OPTIONS,
  type HostOptions,
} from "../campaign/options.js";
import { Store } from "../campaign/store.js";
import { ROCKSDB_OPTIONS, type RocksdbOptions, toSpec } from "../suites/rocksdb/options.js";
import { experiment as rocksdb } from "../suites/rocksdb/suite.js";
import { experimentOf } from "./kinds.js";
import { localExecutor } from "./local-executor.js";

const DEFAULT_RUNS = 100;

function defaultFolder(kind: string): string {
  const time = new Date().toISOString().replaceAll(/[-:]|\..*/g, "");
  return `upset-${kind}-${time.replace("T", "-")}`;
}

/** Flips one bit in each of many RocksDB runs. It rejects with a UsageError before any run if it cannot. */
export async function runRocksdb(options: RocksdbOptions & CampaignOptions): Promise<CampaignResult> {
  checkOptions({ ...CAMPAIGN_OPTIONS, ...ROCKSDB_OPTIONS }, options);
  const { out = defaultFolder(rocksdb.kind), runs = DEFAULT_RUNS, seed, timeout } = options;
  return startCampaign(rocksdb, toSpec(options), { out, runs, seed, timeout }, localExecutor(options), options);
}

/** Makes the runs that an interrupted campaign lacks. */
export async function resume(dir: string, options: HostOptions = {}): Promise<CampaignResult> {
  checkOptions(HOST_OPTIONS, options);
  return resumeCampaign(experimentOf, dir, localExecutor(options), options);
}

/** The finished runs of a campaign, in index order, one at a time. */
export function* readRuns(dir: string): Generator<ExportedRun> {
  using store = Store.openToRead(dir);
  for (const run of store.runs()) yield exportedRun(run);
}
