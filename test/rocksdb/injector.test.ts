// upset in the place of RocksDB's own injector.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { runFiles } from "../../src/suites/rocksdb/injector-files.ts";
import { compile } from "../support/compile.ts";
import { newPath } from "../support/folders.ts";
import { campaign, mockArguments, readJson, refusal, upset } from "../support/upset.ts";

let mock;
beforeAll(() => {
  mock = compile(["mock-stress.cc", "-g"], "db_stress");
});

test("its command line gives its files", async () => {
  const dir = newPath();
  const theirs = ["--op", "write", "--runs=3", "--stress_cmd", mock, `--report_dir=${dir}`, "--parallel", 0];
  const result = await upset(["rocksdb", ...theirs, "--seed=41", "--stress-flag", "mock_on_flip=lost_then_abort"]);
  expect(result.status, result.stderr).toBe(0);
  expect(readFileSync(join(dir, "runner.log"), "utf8")).toMatch(/-j 1.*base_seed=41.*run 2: SDC/s);

  const inject = readJson(dir, "run_00002/inject.json");
  const frame = expect.stringMatching(/^rocksdb::MemTable::Add @ .*mock-stress.cc:\d+$/);
  const site = { op: "write", op_index: inject.ops_seen, entry_fn: "rocksdb::MemTable::Add" };
  expect(inject).toEqual({
    ...site,
    injection_result: "injected",
    db_stress_crash_signal: "SIGABRT",
    target_fn: "rocksdb::MemTable::Add",
    critical_instruction_index: 0,
    corruptions: [
      {
        instruction: expect.stringMatching(/^mov .*,%eax$/),
        register: "eax",
        corruption_type: "bit_flip",
        before: "0x0",
        after: expect.stringMatching(/^0x[1248]0?$/),
        details: { source: frame, call_chain: [frame] },
      },
    ],
    ops_seen: expect.any(Number),
    critical_instructions_seen: 1,
  });
  expect(readJson(dir, "run_00002/data_corruption.0.json").kind).toBe("lost");

  const summary = readJson(dir, "summary.json");
  expect(summary).toMatchObject({ op: "write", base_seed: 41, outcome_counts: { SDC: 3 }, runs: { length: 3 } });
  expect(summary.runs[2]).toEqual({
    ...site,
    index: 2,
    target_fn: "rocksdb::MemTable::Add",
    seed: 43,
    dir: join(dir, "run_00002"),
    stress_flags: expect.arrayContaining(["--threads=1", "--max_key=1000"]),
    outcome: "SDC",
    inject_json: inject,
  });
});

test("inject.json gives a vector as signed lanes, and a frame with no line as ?:0", () => {
  const values = { before: "0xffffffffffffffff0000000000000005", after: "0x4", width: 128 };
  const fault = { ...values, corruption_type: "lane_bit_flip", call_chain: ["memcpy @ libc.so.6+0x1f"] };
  const [{ data }] = runFiles({}, { faults: [fault] });
  expect(JSON.parse(data).corruptions[0]).toMatchObject({
    before: "[5,-1]",
    after: "[4,0]",
    details: { source: "memcpy @ ?:0" },
  });
});

test("ICC_RUN_TIMEOUT limits a run", async () => {
  const args = [...mockArguments(mock, { on_flip: "sleep" }), "--runs", 1];
  const withTimeout = (value) => ({ env: { ...process.env, ICC_RUN_TIMEOUT: value } });
  expect((await campaign(args, withTimeout("2.5"))).runs[0].detail).toBe("ran for more than 2.5 s");
  expect(await refusal(args, withTimeout("soon"))).toContain("ICC_RUN_TIMEOUT");
});

test("--stop-after sees what happens within that many writes, and no later", async () => {
  const args = [...mockArguments(mock, { on_flip: "lost", delay: 3 }), "--runs", 4, "--seed", 1];
  const within = await campaign([...args, "--stop-after", 3]);
  const beyond = await campaign([...args, "--stop-after", 2]);
  expect([beyond.summary.stop_after, beyond.stdout]).toEqual([2, expect.stringContaining("by --stop-after")]);
  expect(within.summary.outcome_counts.SDC).toBe(4);
  expect(beyond.runs).toEqual(Array(4).fill(expect.objectContaining({ outcome: "NO_EFFECT", stopped_early: true })));
});

test("--stop-after counts no write within the op that took the fault", async () => {
  const sites = ["--entry-fn", "rocksdb::DBImpl::WriteImpl", "--target-fn", "rocksdb::MemTable::Add"];
  const deeds = mockArguments(mock, { on_flip: "lost", batches: 1 });
  const { runs } = await campaign([...deeds, ...sites, "--stop-after", 0, "--runs", 6, "--seed", 1]);
  expect(runs.map(({ outcome }) => outcome)).toEqual(Array(6).fill("SDC"));
});

test("--fast-forward skips the read-backs until six ops before the fault, and none after", async () => {
  const sites = ["--op", "flush", "--target-fn", "rocksdb::MemTable::Add", "--fast-forward"];
  const { runs, dir, stderr } = await campaign([
    ...mockArguments(mock, { at_end: "list_read_backs" }),
    ...sites,
    "--runs",
    20,
    "--seed",
    1,
  ]);
  expect(stderr).toContain("warning: if these functions add to the memtable, drop --fast-forward");
  expect(runs.some(({ op_index }) => op_index > 7)).toBe(true);
  for (const { index, op_index } of runs) {
    const first = Math.max(1, op_index - 6);
    const output = readFileSync(join(dir, `run_${String(index).padStart(5, "0")}`, "output.log"), "utf8");
    expect(output).toBe(Array.from({ length: 11 - first }, (_, later) => `${first + later} `).join(""));
  }
  expect(await refusal(["--op", "write", "--fast-forward"])).toContain("not for writes");
});

test("--fast-forward reaches its sites in real RocksDB", async () => {
  const args = ["--op", "compaction", "--fast-forward", "--no-flip", "--variants", 1, "--runs", 20, "--seed", 1];
  const { summary } = await campaign([...args, "-j", 1]);
  expect(summary.spread["not injected"].flip_disabled.NO_INJECTION).toBeGreaterThanOrEqual(19);
});

test("--entry-fn and --target-fn define an op", async () => {
  const sites = ["--entry-fn", "rocksdb::DBImpl::WriteImpl", "--target-fn", "rocksdb::log::Writer::AddRecord"];
  const { runs, summary } = await campaign([
    "--op",
    "wal",
    ...sites,
    "--seed",
    1,
    "--runs",
    6,
    "--variants",
    1,
    "-j",
    1,
  ]);
  expect(summary).toMatchObject({ op: "wal", rates: { SDC: { of: 6 } } });
  for (const { faults } of runs) expect(faults[0].call_chain.at(-1)).toContain("rocksdb::log::Writer::AddRecord @");
});

describe("randomised flags", () => {
  test("all run clean on real RocksDB, and outcomes are spread by their values", async () => {
    const args = ["--op", "compaction", "--randomize_stress_flags", "--max-key", 50, "--variants", 24];
    const { summary, stdout, runs } = await campaign([...args, "--runs", 60, "--seed", 1, "-j", 1]);
    expect(summary.outcome_counts).toMatchObject({ ERROR: 0, NO_INJECTION: 0 });
    expect(Object.keys(summary.spread.compression_type).sort()).toEqual(["lz4", "none", "snappy", "zlib", "zstd"]);
    expect(stdout).toMatch(/compression_type.*\n.* lz4 /);
    for (const { outcome, confirmed } of runs) expect(confirmed).toBe(outcome === "NO_EFFECT" ? undefined : true);
  });

  test("a finding that comes without the fault too is not blamed on the flip", async () => {
    const flaky = mockArguments(mock, { always: "go_bad", path: newPath("count"), after: 2 });
    const args = [...flaky, "--randomize-stress-flags", "--variants", 1, "--runs", 1, "--no-sandbox"];
    const [run] = (await campaign(args, { status: 1 })).runs;
    expect(run).toMatchObject({ outcome: "ERROR", confirmed: false, detail: expect.stringContaining("not blamed") });
  });

  test("a combination that fails its fault-free run gives errors, and the campaign goes on", async () => {
    const args = [...mockArguments(mock, { always: "dislike_blobs" }), "--randomize-stress-flags", "--variants", 8];
    const { runs, summary } = await campaign([...args, "--runs", 30, "--seed", 1]);
    expect(summary.spread.enable_blob_files).toMatchObject({ 0: { ERROR: 0 }, 1: { NO_EFFECT: 0 } });
    expect(new Set(runs.map(({ outcome }) => outcome))).toEqual(new Set(["NO_EFFECT", "ERROR"]));
    expect(runs.find(({ outcome }) => outcome === "ERROR").detail).toContain("fault-free run of db_stress failed");
  });
});
