import { type CampaignResult, resumeCampaign, startCampaign } from "../campaign/campaign.js";
import {
  CAMPAIGN_OPTIONS,
  type CampaignOptions,
  checkOptions,
  HOST_OPTIONS,
  type HostOptions,
  runsOf,
} from "../campaign/options.js";
import type { InjectOptions } from "../suites/inject/options.js";
import type { RocksdbOptions } from "../suites/rocksdb/options.js";
import { experimentOf, INJECT, type Kind, ROCKSDB } from "./kinds.js";
import { localExecutor } from "./local-executor.js";

export function defaultFolder(kind: string): string {
  const time = new Date().toISOString().replaceAll(/[-:]|\..*/g, "");
  return `upset-${kind}-${time.replace("T", "-")}`;
}

export async function startKind(kind: Kind, options: CampaignOptions): Promise<CampaignResult> {
  checkOptions({ ...CAMPAIGN_OPTIONS, ...kind.options }, options);
  const { out = defaultFolder(kind.experiment.kind), seed, timeout, timelimit } = options;
  const settings = { out, runs: runsOf(options, kind.usualRuns?.(options)), seed, timeout, timelimit };
  return startCampaign(kind.experiment, kind.toSpec(options), settings, localExecutor(options), options);
}

/** Makes a fault in each of many runs of any program. It rejects with a UsageError before any run if it cannot. */
export function runInject(options: InjectOptions & CampaignOptions): Promise<CampaignResult> {
  return startKind(INJECT, options);
}

/** Flips one bit in each of many RocksDB runs. It rejects with a UsageError before any run if it cannot. */
export function runRocksdb(options: RocksdbOptions & CampaignOptions): Promise<CampaignResult> {
  return startKind(ROCKSDB, options);
}

/** Makes the runs that an interrupted campaign lacks. */
export async function resume(dir: string, options: HostOptions = {}): Promise<CampaignResult> {
  checkOptions(HOST_OPTIONS, options);
  return resumeCampaign(experimentOf, dir, localExecutor(options), options);
}
