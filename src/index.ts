export type { CampaignResult } from "./campaign/campaign.js";
export type { ExportedRun } from "./campaign/exported-run.js";
export type { Progress } from "./campaign/loop.js";
export type { CampaignOptions, HostOptions } from "./campaign/options.js";
export type { Summary } from "./campaign/summary.js";
export { HostError, UsageError } from "./host/errors.js";
export { readRuns, resume, runRocksdb } from "./library/campaigns.js";
export { type ReplayResult, replay } from "./library/replay.js";
export type { RocksdbOptions } from "./suites/rocksdb/options.js";
