import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { newFolder, newPath } from "../support/folders.ts";
import { campaign, exported, launch, MAIN, readJson, refusal, upset } from "../support/upset.ts";

const COMPACTION = ["--op", "compaction", "--seed", 0, "--variants", 2];
let first;

beforeAll(async () => {
  first = await campaign([...COMPACTION, "--runs", 60, "-j", 2]);
});

const indexOf = (outcome) => first.runs.find((run) => run.outcome === outcome).index;

describe("a campaign on real RocksDB", () => {
  test("injects in every run, and counts every outcome, zeros too", () => {
    const { base_seed, outcome_counts, repeatable } = first.summary;
    expect({ base_seed, repeatable }).toEqual({ base_seed: 0, repeatable: true });
    expect(Object.keys(outcome_counts).join(" ")).toBe("SDC CORRUPTION CRASH HANG NO_EFFECT NO_INJECTION ERROR");
    expect(outcome_counts).toMatchObject({ NO_INJECTION: 0, ERROR: 0 });
    for (const [outcome, count] of Object.entries(outcome_counts)) {
      expect(first.runs.filter((run) => run.outcome === outcome)).toHaveLength(count);
    }
  });

  test("records one flipped bit for each run, and the calls from the target down to it", () => {
    for (const [index, run] of first.runs.entries()) {
      expect(run).toMatchObject({ index, seed: index, entry_fn: "rocksdb::CompactionJob::Run" });
      const [fault, ...others] = run.faults;
      expect(others).toEqual([]);
      expect(BigInt(fault.before) ^ BigInt(fault.after)).toBe(1n << BigInt(fault.bit));
      expect(fault.instruction).toMatch(fault.register === "eflags" ? /^(cmp|test)/ : `%${fault.register}`);
      expect(fault.call_chain[0]).toContain(` @ ${fault.source}`);
      expect(fault.call_chain.at(-1)).toContain(`${run.target_fn} @ `);
    }
  });

  test("prints its tables to stdout, and plain progress to stderr", () => {
    expect(first.stdout).toMatch(/NO_EFFECT +│ +\d+ │ +[\d.]+% of 60 │ +[\d.]+% to [\d.]+%/);
    for (const row of ["rocksdb::BlockBuilder::Add", "bit_flip", "flag_flip"]) expect(first.stdout).toContain(row);
    expect(first.stderr).toMatch(/^60\/60 runs \| /m);
    expect(first.stdout + first.stderr).not.toContain("\x1b");
    expect(readFileSync(join(first.dir, "runner.log"), "utf8")).toContain(`run 59: ${first.runs[59].outcome}`);
  });

  test("keeps the output of interesting runs only", () => {
    const filesOf = (index) => readdirSync(join(first.dir, `run_${String(index).padStart(5, "0")}`)).sort();
    expect(filesOf(indexOf("NO_EFFECT"))).toEqual(["inject.json"]);
    expect(filesOf(indexOf("CRASH"))).toEqual(["inject.json", "output.log"]);
    expect(filesOf(indexOf("CORRUPTION"))).toEqual(["data_corruption.0.json", "inject.json", "output.log"]);
  });
});

test("the same seed gives the same plans at any -j", async () => {
  const serial = await campaign([...COMPACTION, "--runs", 20, "-j", 1]);
  expect(serial.runs.map(({ plan }) => plan)).toEqual(first.runs.slice(0, 20).map(({ plan }) => plan));
});

test("--seed N+i --runs 1 repeats run i", async () => {
  const original = first.runs[indexOf("CRASH")];
  const { runs } = await campaign([...COMPACTION, "--seed", original.seed, "--runs", 1]);
  expect(runs).toEqual([{ ...original, index: 0 }]);
});

test.each(["write", "flush", "compaction"])("with the flip disabled, %s runs are all clean", async (op) => {
  const { runs } = await campaign(["--op", op, "--runs", 12, "--seed", 5, "--variants", 2, "--no-flip", "-j", 1]);
  const seen = runs.map(({ outcome, detail, exit_code }) => ({ outcome, detail, exit_code }));
  expect(seen).toEqual(Array(12).fill({ outcome: "NO_INJECTION", detail: "flip_disabled", exit_code: 0 }));
});

test("a flush that RocksDB fails is CORRUPTION, and never mistaken for a hang", async () => {
  const sites = ["--op", "flush", "--target-fn", "rocksdb::BlockBuilder::Add"];
  const { runs } = await campaign([...sites, "--runs", 60, "--seed", 1, "--variants", 1, "-j", 1]);
  expect(runs.filter(({ detail }) => detail?.startsWith("flush: Corruption")).length).toBeGreaterThan(0);
  expect(runs.filter(({ detail }) => detail?.startsWith("slept"))).toEqual([]);
});

test("on a terminal, progress is a bar", async () => {
  const command = '"$NODE" "$MAIN" rocksdb --op write --runs 8 --variants 1 -j 1';
  const env = { ...process.env, NODE: process.execPath, MAIN };
  const { stdout } = await launch(["script", "-qec", `stty cols 120; ${command}`, "/dev/null"], { env }).done;
  expect(stdout).toContain("[================] 8/8 runs");
});

describe("--out", () => {
  test("that holds a campaign is refused, and left as it was", async () => {
    const { status, stderr } = await upset(["rocksdb", "--op", "write", "--out", first.dir]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("already holds a campaign")]);
    expect(await exported(first.dir)).toEqual(first.runs);
  });

  test("that holds another tool's runs is refused", async () => {
    const dir = newFolder();
    mkdirSync(join(dir, "run_00000"));
    expect((await upset(["rocksdb", "--op", "write", "--out", dir])).status).toBe(2);
    expect(readdirSync(dir)).toEqual(["run_00000"]);
  });

  test("that is a file is refused", async () => {
    const file = newPath();
    writeFileSync(file, "");
    expect(await refusal(["--op", "write", "--out", file])).toContain("a file has that name");
    expect(await refusal(["--op", "write", "--workdir", file])).toMatch(/^upset: --workdir must be a folder/);
  });

  test("can be used again after a failed preflight, and a seed that was drawn is printed", async () => {
    const dir = newPath();
    await refusal(["--op", "write", "--target-fn", "nothing", "--out", dir]);
    const { status, stderr } = await upset(["rocksdb", "--op", "write", "--runs", 1, "--out", dir]);
    expect(status, stderr).toBe(0);
    expect(stderr).toContain(`--seed ${readJson(dir, "summary.json").base_seed}\n`);
  });
});

describe("replay", () => {
  test.each(["CRASH", "CORRUPTION", "NO_EFFECT"])("repeats a %s", async (outcome) => {
    const index = indexOf(outcome);
    const { status, stdout } = await upset(["replay", first.dir, index]);
    const { before, after } = first.runs[index].faults[0];
    expect([status, stdout]).toEqual([0, expect.stringContaining(`The outcome held: ${outcome}.`)]);
    expect(stdout).toContain(`${before} -> ${after}`);
  });

  test("refuses a run that does not exist", async () => {
    const { status, stderr } = await upset(["replay", first.dir, 60]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("only runs 0 to 59")]);
  });

  test("with --gdb stops just after the flip, and the run can go on from there", async () => {
    const crashes = first.runs.filter(({ crash, faults }) => crash && faults[0].width === 64);
    expect(crashes.length).toBeGreaterThan(0);
    for (const { index, faults, crash } of crashes.slice(0, 2)) {
      const input = `print/x $${faults[0].register}\ncontinue\n`;
      const { status, stdout, stderr } = await upset(["replay", first.dir, index, "--gdb"], { input });
      expect(status, stderr).toBe(0);
      expect(stdout).toContain(`$1 = ${faults[0].after}\n`);
      expect(stdout).toContain(`received signal ${crash.signal}`);
    }
  });
});

test("export gives CSV with a row for each run", async () => {
  const { stdout } = await upset(["export", first.dir, "--format", "csv"]);
  const [header, ...rows] = stdout.trimEnd().split("\n");
  expect(header.split(",")).toEqual(expect.arrayContaining(["index", "outcome", "faults.0.register", "crash.signal"]));
  expect(rows.map((row) => row.split(",", 3).join())).toEqual(
    first.runs.map(({ index, seed, outcome }) => [index, seed, outcome].join()),
  );
});

test("output that cannot be written is an error, unless its reader has only had enough", async () => {
  const exportTo = (sink) =>
    launch(["bash", "-c", `set -o pipefail; "$@" ${sink}`, "-", process.execPath, MAIN, "export", first.dir]).done;
  expect(await exportTo("| true")).toMatchObject({ status: 0, stderr: "" });
  expect(await exportTo("> /dev/full")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^upset: cannot write the output: ENOSPC.*\n$/),
  });
});
