import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { compile } from "../support/compile.ts";
import { newPath } from "../support/folders.ts";
import { campaign, mockArguments, upset } from "../support/upset.ts";

let mock;
beforeAll(() => {
  mock = compile(["mock-stress.cc"], "db_stress");
});

const oneRun = (flags, args = [], options = {}) =>
  campaign([...mockArguments(mock, flags), "--runs", 1, "--variants", 1, ...args], options);

test("a recorded finding outranks the crash that follows it", async () => {
  const { runs } = await oneRun({ on_flip: "lost_then_abort" });
  expect(runs[0]).toMatchObject({ outcome: "SDC", finding: { kind: "lost", key: 7 }, crash: { signal: "SIGABRT" } });
});

test.each([
  ["unknown_kind", 'unknown kind "melted"'],
  ["two_files", "one finding file at most, not 2"],
  ["truncated", "truncated"],
])("%s is an ERROR that says so, and is in no rate", async (on_flip, detail) => {
  const { runs, summary } = await oneRun({ on_flip }, [], { status: 1 });
  expect(runs[0]).toMatchObject({ outcome: "ERROR", detail: expect.stringContaining(detail) });
  expect(summary.rates.SDC.of).toBe(0);
});

test("a timeout after the flip is a HANG", async () => {
  expect((await oneRun({ on_flip: "sleep" })).runs[0].outcome).toBe("HANG");
  const { runs } = await oneRun({ on_flip: "sleep" }, ["--timeout", 3]);
  expect(runs[0]).toMatchObject({ outcome: "HANG", detail: "ran for more than 3 s" });
});

test("a run that backs off for a second before it reports is no HANG", async () => {
  expect((await oneRun({ on_flip: "back_off_then_lost" })).runs[0].outcome).toBe("SDC");
});

test("a timeout before the flip is an ERROR", async () => {
  const { runs } = await oneRun({ always: "slow" }, ["--timeout", 0.1], { status: 1 });
  expect(runs[0]).toMatchObject({ outcome: "ERROR", faults: [], detail: expect.stringContaining("no fault in it") });
});

test("a --timeout that no run can meet is warned of, and makes no HANG", async () => {
  const { runs, stderr } = await oneRun({ at_end: "slow" }, ["--timeout", 0.3], { status: 1 });
  expect(stderr).toContain("--timeout may be too short");
  expect(runs[0].outcome).toBe("ERROR");
});

test("a later variant that fails its fault-free run stops the campaign", async () => {
  const args = [...mockArguments(mock, { always: "dislike_seed_2" }), "--runs", 30, "--seed", 1];
  const { stderr, runs, summary } = await campaign(args, { status: 1 });
  expect(stderr).toContain("a fault-free run of db_stress failed: SIGABRT");
  expect(summary.runs_stored).toBe(runs.length);
  expect(runs.filter(({ outcome }) => outcome !== "NO_EFFECT")).toEqual([]);
});

test("without the sandbox, a run that kills each worker it is given to is an ERROR", async () => {
  const { runs } = await oneRun({ on_flip: "kill_worker" }, ["--no-sandbox"], { status: 1 });
  expect(runs[0]).toMatchObject({ outcome: "ERROR", detail: expect.stringContaining("a worker died") });
});

test("a corrupted run can neither write outside its folder nor reach a server, unless --no-sandbox", async () => {
  const server = createServer((socket) => socket.on("error", () => {}).destroy());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close());
  const flags = { on_flip: "escape", path: newPath("escaped"), port: server.address().port };

  // The mock aborts if it can connect.
  expect([(await oneRun(flags)).runs[0].outcome, existsSync(flags.path)]).toEqual(["NO_EFFECT", false]);
  expect([(await oneRun(flags, ["--no-sandbox"])).runs[0].outcome, existsSync(flags.path)]).toEqual(["CRASH", true]);
});

test("a replay that differs says so, and exits with 1", async () => {
  // Two profiles and the run itself are good.
  const { dir, runs } = await oneRun({ always: "go_bad", path: newPath("count"), after: 3 }, ["--no-sandbox"]);
  expect(runs[0].outcome).toBe("NO_EFFECT");
  const { status, stdout } = await upset(["replay", dir, 0, "--no-sandbox"]);
  expect([status, stdout]).toEqual([1, expect.stringContaining("The outcome differed: NO_EFFECT, then SDC.")]);
});

test("what a program wrote stays text, in a spreadsheet and on a terminal", async () => {
  const { dir } = await oneRun({ on_flip: "formula" });
  const csv = (await upset(["export", dir, "--format", "csv"])).stdout;
  expect(csv).toContain(",'=1+1");
  expect(csv).not.toContain(",=1+1");
  const { stdout } = await upset(["replay", dir, 0]);
  expect(stdout).toContain("=1+1 \\x1b[2J");
  expect(stdout).not.toContain("\x1b");
});
