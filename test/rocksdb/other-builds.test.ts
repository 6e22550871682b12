// These need builds that take too long to make here, and say so when they are skipped.
import { expect, test } from "vitest";
import { campaign, refusal } from "../support/upset.ts";

const { UPSET_DB_STRESS, UPSET_ROCKSDB_PREFIX } = process.env;
const NO_DB_STRESS = "set UPSET_DB_STRESS to the path of a db_stress";
const DB_STRESS = ["--stress_cmd", UPSET_DB_STRESS, "--stress-flag", "ops_per_thread=100", "--max-key", 100];

test.for(["write", "flush", "compaction"])("the real db_stress takes faults in a %s", async (op, { skip }) => {
  skip(!UPSET_DB_STRESS, NO_DB_STRESS);
  const { summary, runs } = await campaign([...DB_STRESS, "--op", op, "--runs", 8, "--seed", 1, "--variants", 1]);
  expect(summary.outcome_counts.ERROR).toBe(0);
  expect(summary.rates.SDC.of).toBeGreaterThanOrEqual(7);
  const [{ faults, target_fn }] = runs.filter((run) => run.faults.length > 0);
  expect(faults[0].call_chain.at(-1)).toMatch(new RegExp(`^${target_fn} @ .*\\.cc:\\d+$`));
});

test("the real db_stress takes faults in remote compactions", async ({ skip }) => {
  skip(!UPSET_DB_STRESS, NO_DB_STRESS);
  const args = ["--op", "compaction", "--randomize_stress_flags", "--variants", 2, "--runs", 8, "--seed", 1];
  const { summary, runs } = await campaign([...DB_STRESS, ...args]);
  expect(summary.outcome_counts.ERROR).toBe(0);
  const remote = runs.filter(({ entry_fn }) => entry_fn === "rocksdb::CompactionServiceCompactionJob::Run");
  expect(remote.flatMap(({ faults }) => faults).length).toBeGreaterThan(0);
});

test("the real db_stress names a flag that it lacks", async ({ skip }) => {
  skip(!UPSET_DB_STRESS, NO_DB_STRESS);
  const reason = await refusal([...DB_STRESS, "--op", "write", "--stress-flag", "from_the_future=1"]);
  expect(reason).toContain("does not know --from_the_future");
});

test.for(["write", "flush", "compaction"])("another RocksDB takes faults in a %s", async (op, { skip }) => {
  skip(!UPSET_ROCKSDB_PREFIX, "set UPSET_ROCKSDB_PREFIX to where another RocksDB is installed");
  const { summary } = await campaign(["--rocksdb-prefix", UPSET_ROCKSDB_PREFIX, "--op", op, "--runs", 10]);
  expect(summary.rates.SDC.of).toBe(10);
});
