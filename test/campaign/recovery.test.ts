import { appendFileSync, copyFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { beforeAll, expect, test, vi } from "vitest";
import { Store } from "../../dist/campaign/store.js";
import { compile } from "../support/compile.ts";
import { newFolder, newPath } from "../support/folders.ts";
import {
  campaign,
  descendants,
  exported,
  launch,
  MAIN,
  mockArguments,
  readJson,
  startUpset,
  stillAlive,
  upset,
} from "../support/upset.ts";

const RUNS = 24;
const WORKLOAD = ["--op", "flush", "--stress-flag", "ops_per_thread=100"];
const ARGS = [...WORKLOAD, "--seed", 11, "--runs", RUNS, "--variants", 1, "-j", 2];
const PATIENTLY = { timeout: 120_000, interval: 10 };
/** Each look reads all of /proc. */
const FOR_PROCESSES = { ...PATIENTLY, interval: 100 };
const plansOf = (runs) => runs.map(({ index, plan }) => ({ index, plan }));

let undisturbed;
beforeAll(async () => {
  undisturbed = await campaign(ARGS);
});

function loggedRuns(dir) {
  const log = existsSync(join(dir, "runner.log")) ? readFileSync(join(dir, "runner.log"), "utf8") : "";
  return [...log.matchAll(/ run (\d+): /g)].map(([, index]) => Number(index));
}

/** Starts a campaign, and returns when some runs have finished. */
async function underWay(args, least = 5) {
  const dir = newPath();
  const { child, done } = startUpset(["rocksdb", "--out", dir, ...args]);
  await vi.waitUntil(() => loggedRuns(dir).length >= least, PATIENTLY);
  return { dir, child, done, family: descendants(child.pid) };
}

async function expectResumeToComplete(dir, flags = []) {
  const kept = await exported(dir);
  expect(kept.map(({ index }) => index)).toEqual(expect.arrayContaining(loggedRuns(dir)));
  expect(kept.length).toBeLessThan(RUNS);

  const { status, stderr } = await upset(["resume", dir, "-j", 1, ...flags]);
  expect(status, stderr).toBe(0);
  const all = await exported(dir);
  expect(all).toEqual(expect.arrayContaining(kept));
  expect(readJson(dir, "summary.json")).toMatchObject({ runs_counted: RUNS, outcome_counts: { ERROR: 0 } });
  return all;
}

test.each([
  ["SIGINT", 130, []],
  ["SIGKILL", null, []],
  ["SIGKILL", null, ["--no-sandbox"]],
])("%s (%s) %j loses no run and leaves no process, and resume completes", async (signal, status, flags) => {
  const { dir, child, done, family } = await underWay([...ARGS, ...flags]);
  expect(family.some(({ command }) => command.includes("worker-main"))).toBe(true);
  child.kill(signal);
  expect((await done).status).toBe(status);
  await vi.waitUntil(() => stillAlive(family.map(({ pid }) => pid)).length === 0, FOR_PROCESSES);

  const all = await expectResumeToComplete(dir, flags);
  expect(existsSync(join(dir, ".upset-scratch"))).toBe(false);
  // RocksDB allocates differently on another file system, and so takes slightly other paths.
  if (flags.length === 0) expect(plansOf(all)).toEqual(plansOf(undisturbed.runs));
});

test("a dead worker is replaced, and its run made again", async () => {
  const { dir, done, family } = await underWay(ARGS);
  // Until its exec, a worker's child shows the worker's command.
  const nodes = family.filter(({ command }) => command.startsWith(process.execPath));
  const workers = nodes.filter(({ parent }) => !nodes.some(({ pid }) => pid === parent));
  expect(workers).toHaveLength(2);
  for (const { pid } of workers) process.kill(pid, "SIGKILL");
  expect((await done).status).toBe(0);
  expect(plansOf(await exported(dir))).toEqual(plansOf(undisturbed.runs));
  expect(readJson(dir, "summary.json").outcome_counts.ERROR).toBe(0);
});

test("a campaign in progress cannot be resumed a second time", async () => {
  const { dir, child, done } = await underWay([...ARGS, "--runs", 100_000]);
  const { status, stderr } = await upset(["resume", dir]);
  expect((await exported(dir)).length).toBeGreaterThanOrEqual(5);
  child.kill("SIGINT");
  expect([status, stderr]).toEqual([2, expect.stringContaining("another upset is running")]);
  expect((await done).stdout).toMatch(/^Unfinished: \d+ of 100000 runs/);
});

test.each([[[]], [["--no-sandbox"]]])("a full disk %j loses no run, and is blamed on no flip", async (flags) => {
  const [disk, rescued] = [newFolder(), newPath()];
  const script = `
    disk=$1 rescued=$2; shift 2
    mount -t tmpfs -o size=16m tmpfs "$disk" || exit 99
    "$@" --out "$disk/out" & campaign=$!
    until grep -q "run 5:" "$disk/out/runner.log" 2> /dev/null; do kill -0 $campaign || exit 98; sleep 0.01; done
    while kill -0 $campaign 2> /dev/null; do cat /dev/zero >> "$disk/filler" 2> /dev/null; done
    wait $campaign; status=$?
    cp -r "$disk/out" "$rescued"; exit $status`;
  const command = [process.execPath, MAIN, "rocksdb", ...ARGS, ...flags];
  const { status, stderr } = await launch(["unshare", "-rm", "bash", "-c", script, "-", disk, rescued, ...command])
    .done;

  expect(status, stderr).toBe(1);
  expect(stderr).toMatch(/full.*upset resume/s);
  expect(stderr).not.toMatch(/^\s+at /m);
  const all = await expectResumeToComplete(rescued, flags);
  const gaveUp = (runs) => runs.filter((run) => run.outcome === "CRASH" && !run.crash).map(({ index }) => index);
  expect(gaveUp(undisturbed.runs)).toEqual(expect.arrayContaining(gaveUp(all)));
});

test("a changed binary stops a campaign, and resume and replay refuse until it is back", async () => {
  const original = compile(["mock-stress.cc"]);
  const mock = newPath("db_stress");
  const install = () => {
    rmSync(mock, { force: true });
    copyFileSync(original, mock);
  };
  install();
  const { dir, done } = await underWay([...mockArguments(mock, { always: "slow" }), "--runs", 12], 2);
  install();
  expect(await done).toMatchObject({ status: 1, stderr: expect.stringContaining("was replaced while") });

  appendFileSync(mock, "\0");
  for (const args of [
    ["resume", dir],
    ["replay", dir, loggedRuns(dir)[0]],
  ]) {
    expect(await upset(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(`${mock} has changed`) });
  }
  install();
  expect((await upset(["resume", dir])).status).toBe(0);
  expect(readJson(dir, "summary.json").outcome_counts.NO_EFFECT).toBe(12);
});

test("a campaign outlives its build cache", async () => {
  const env = { ...process.env, XDG_CACHE_HOME: newFolder() };
  // The usual cache has the workload by now, which saves one of two builds.
  const [workload] = Object.keys(Store.headerOf(undisturbed.dir).binaries).filter((path) => path.endsWith("-workload"));
  cpSync(workload, join(env.XDG_CACHE_HOME, ...workload.split("/").slice(-3)));
  const { dir, stderr } = await campaign(["--op", "write", "--seed", 1, "--runs", 1, "--variants", 1], { env });
  expect(stderr).not.toContain("building");
  rmSync(env.XDG_CACHE_HOME, { recursive: true });
  expect(await upset(["replay", dir, 0], { env })).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("building"),
  });
});

test.each([
  ["SIGINT", 130],
  ["SIGKILL", null],
])("%s during the first build ends the compiler too", async (signal, status) => {
  const env = { ...process.env, XDG_CACHE_HOME: newFolder() };
  const { child, done } = startUpset(["rocksdb", "--op", "write"], { env });
  const findCompiler = () => descendants(child.pid).find(({ command }) => command.includes("cc1plus"));
  const { pid } = await vi.waitUntil(findCompiler, FOR_PROCESSES);
  child.kill(signal);
  expect((await done).status).toBe(status);
  await vi.waitUntil(() => stillAlive([pid]).length === 0, FOR_PROCESSES);
  // A compiler that had run on would have left its output.
  await setTimeout(2000);
  const built = readdirSync(env.XDG_CACHE_HOME, { recursive: true, withFileTypes: true });
  expect(built.filter((entry) => entry.isFile())).toEqual([]);
});
