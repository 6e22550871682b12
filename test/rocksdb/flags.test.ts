import { describe, expect, test } from "vitest";
import { toSpec } from "../../src/suites/rocksdb/options.ts";
import { PRESET, presetFlags } from "../../src/suites/rocksdb/preset.ts";
import { CHOICES } from "../../src/suites/rocksdb/randomize.ts";
import { variantsOf } from "../../src/suites/rocksdb/variants.ts";

function variants(options) {
  return variantsOf(toSpec({ op: "compaction", stressCmd: "db_stress", ...options }), "db_stress", {}).map(
    (variant) => ({
      ...variant,
      flags: Object.fromEntries(variant.argv.slice(1).map((arg) => arg.slice(2).split("="))),
    }),
  );
}

describe("--stress-flag", () => {
  test("overrides the preset, however gflags lets it be spelt", () => {
    const [{ flags }] = variants({ stressFlag: { "--paranoid-file-checks": "false", threads: "1", use_merge: "1" } });
    expect(flags).toMatchObject({ paranoid_file_checks: "0", threads: "1", use_merge: "1" });
  });

  const locked = PRESET.filter((group) => group.locked).flatMap((group) => Object.keys(group.db_stress));
  test.each([...locked, "new_fault_one_in", "kill_random_test", "flagfile", "db", "seed", "num-dbs", "nothreads "])(
    "refuses to change %s",
    (name) => expect(() => variants({ stressFlag: { [name]: "7" } })).toThrow(/refused|not the name/),
  );

  test("refuses gflags's negated spelling of a locked flag", () => {
    expect(() => variants({ stressFlag: { nodisable_auto_compactions: "1" } })).toThrow("refused");
  });
});

describe("randomised flags", () => {
  const pool = variants({ randomizeStressFlags: true });

  test("leave the preset alone, but for max_key and the remote worker", () => {
    const { max_key, remote_compaction_worker_threads, ...pinned } = presetFlags("db_stress");
    for (const { flags } of pool) expect(flags).toMatchObject(pinned);
  });

  test("cover every value of the table, and report what was drawn", () => {
    for (const { flag, values, dbStressOnly = [] } of [...CHOICES, { flag: "max_key", values: ["10", "10000"] }]) {
      expect(pool.map(({ facets }) => facets[flag])).toEqual(expect.arrayContaining([...values, ...dbStressOnly]));
      for (const { flags, facets } of pool) expect(facets[flag]).toBe(flags[flag]);
    }
  });

  test("make half of the compactions remote, with their own entry function and no blob files", () => {
    const remote = pool.filter(({ flags }) => flags.remote_compaction_worker_threads === "1");
    expect(remote).toHaveLength(pool.length / 2);
    expect(pool.filter(({ scope }) => scope.entry === "rocksdb::CompactionServiceCompactionJob::Run")).toEqual(remote);
    expect(new Set(remote.map(({ flags }) => flags.enable_blob_files))).toEqual(new Set(["0"]));
  });

  test("are never remote for a flush, and never change what the user fixed", () => {
    for (const options of [{ op: "flush" }, { stressFlag: { enable_blob_files: "1" } }]) {
      for (const { flags } of variants({ randomizeStressFlags: true, maxKey: 50, ...options })) {
        expect(flags).toMatchObject({ remote_compaction_worker_threads: "0", max_key: "50", ...options.stressFlag });
      }
    }
  });
});

test("--variant-seed gives another pool of workloads and flags", () => {
  const [usual, other] = [1, 500].map((variantSeed) => variants({ randomizeStressFlags: true, variantSeed }));
  expect([usual[3].flags.seed, other[3].flags.seed]).toEqual(["4", "503"]);
  expect(other.map(({ facets }) => facets)).not.toEqual(usual.map(({ facets }) => facets));
});

test("range deletions fit the key space", () => {
  expect(variants({ maxKey: 8 })[0].flags).toMatchObject({ max_key: "8", range_deletion_width: "8" });
});
