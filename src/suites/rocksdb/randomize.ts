import { pick, rngFor } from "../../campaign/seeds.js";
import type { Flags, Workload } from "./preset.js";

interface Choice {
  flag: string;
  values: readonly string[];
  /** Values that only db_stress takes. With no other values, the bundled workload lacks the flag. */
  dbStressOnly?: readonly string[];
  /** The flag acts, and is drawn, only when these hold. */
  needs?: Flags;
}

const OFF_ON = ["0", "1"];
const MAX_KEYS = ["10", "100", "1000", "10000"];

/** Options that change the path of the data. None is pinned by the preset for db_stress. */
export const CHOICES: readonly Choice[] = [
  { flag: "compression_type", values: ["none", "snappy", "zlib", "lz4", "zstd"] },
  { flag: "checksum_type", values: ["kCRC32c", "kxxHash", "kxxHash64", "kXXH3"] },
  { flag: "format_version", values: ["4", "5"], dbStressOnly: ["6", "7"] },
  { flag: "block_size", values: ["256", "1024", "4096", "16384"] },
  { flag: "data_block_index_type", values: OFF_ON },
  { flag: "use_delta_encoding", values: [], dbStressOnly: OFF_ON },
  { flag: "index_type", values: ["0", "2", "3"] },
  { flag: "index_block_restart_interval", values: ["1", "4", "16"] },
  { flag: "bloom_bits", values: ["0", "3", "10", "20"] },
  { flag: "bloom_before_level", values: [], dbStressOnly: ["-1", "1", "999"] },
  { flag: "partition_filters", values: [], dbStressOnly: OFF_ON, needs: { index_type: "2" } },
  { flag: "cache_index_and_filter_blocks", values: OFF_ON },
  { flag: "memtable_whole_key_filtering", values: OFF_ON },
  { flag: "memtable_prefix_bloom_size_ratio", values: ["0.0001"], needs: { memtable_whole_key_filtering: "1" } },
  { flag: "compaction_style", values: OFF_ON },
  // With it, RocksDB 7.8 reports corruption in healthy files.
  { flag: "mmap_read", values: [], dbStressOnly: OFF_ON },
  { flag: "enable_blob_files", values: OFF_ON },
  { flag: "min_blob_size", values: ["0", "16"], needs: { enable_blob_files: "1" } },
  { flag: "enable_blob_garbage_collection", values: OFF_ON, needs: { enable_blob_files: "1" } },
];

/** Remote compaction cannot write blob files, and a local fallback would hide its failures. */
const REMOTE: Flags = {
  remote_compaction_worker_threads: "1",
  remote_compaction_failure_fall_back_to_local: "0",
  enable_blob_files: "0",
};

export interface Randomized {
  flags: Flags;
  isRemote: boolean;
  /** What was drawn, for the report. */
  facets: Flags;
}

/**
 * The flags of one variant. `fixed`, the user's own, are never drawn. Remote compaction and `max_key` weigh most on
 * outcomes, so they take turns instead: every eight variants hold each pairing once.
 */
export function randomizedFlags(
  variant: number,
  firstSeed: number,
  workload: Workload,
  mayBeRemote: boolean,
  fixed: Flags,
): Randomized {
  const allowsRemote = mayBeRemote && Object.entries(REMOTE).every(([flag, value]) => (fixed[flag] ?? value) === value);
  const isRemote = allowsRemote && variant % 2 === 1;
  const flags: Flags = { ...(isRemote && REMOTE), ...fixed };
  const facets: Flags = allowsRemote ? { "remote compaction": isRemote ? "1" : "0" } : {};
  const draw = (flag: string, value: string): void => {
    flags[flag] ??= value;
    if (fixed[flag] === undefined) facets[flag] = flags[flag];
  };

  draw("max_key", MAX_KEYS[Math.floor(variant / 2) % MAX_KEYS.length] as string);
  for (const { flag, values, dbStressOnly = [], needs = {} } of CHOICES) {
    const options = workload === "db_stress" ? [...values, ...dbStressOnly] : values;
    const acts = Object.entries(needs).every(([other, value]) => flags[other] === value);
    // A generator for each flag, so that fixing one leaves the others as they were.
    if (options.length > 0 && acts) draw(flag, pick(rngFor(`${flag} ${firstSeed + variant}`), options));
  }
  return { flags, isRemote, facets };
}
