import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { descendants, processes } from "../../bench/processes.ts";
import { readRuns } from "../../dist/library/stored.js";
import { newFolder, newPath } from "./folders.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const MAIN = join(ROOT, "dist/cli/main.js");

/** Starts a program. `done` gives its exit status and output. */
export function launch([program, ...args], { input = "", ...options } = {}) {
  const child = spawn(program, args.map(String), { cwd: newFolder(), ...options });
  const result = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      result[stream] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const done = new Promise((resolve) => child.on("close", (status) => resolve({ ...result, status })));
  return { child, done };
}

export function startUpset(args, options) {
  return launch([process.execPath, MAIN, ...args], options);
}

export function upset(args, options) {
  return startUpset(args, options).done;
}

/** As `upset export` prints them, without the half second that starting it takes. */
export async function exported(dir) {
  return [...readRuns(dir)];
}

export function readJson(...path) {
  return JSON.parse(readFileSync(join(...path), "utf8"));
}

/** Runs a campaign that is expected to finish. */
export async function campaign(args, { status = 0, command = "rocksdb", ...options } = {}) {
  const dir = newPath();
  const result = await upset([command, "--out", dir, ...args], options);
  expect(result.status, result.stderr).toBe(status);
  return { ...result, dir, summary: readJson(dir, "summary.json"), runs: await exported(dir) };
}

/** Runs a campaign that is expected to be refused, and gives the reason. */
export async function refusal(args, { command = "rocksdb", ...options } = {}) {
  const dir = newPath();
  const { status, stderr, stdout } = await upset([command, "--out", dir, ...args], options);
  expect({ status, stdout }, stderr).toEqual({ status: 2, stdout: "" });
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(existsSync(join(dir, "campaign.db"))).toBe(false);
  return stderr;
}

/** The arguments of a campaign on test/programs/mock-stress.cc. */
export function mockArguments(program, flags) {
  const overrides = Object.entries(flags).flatMap(([name, value]) => ["--stress-flag", `mock_${name}=${value}`]);
  return ["--op", "write", "--stress-cmd", program, "-j", 2, ...overrides];
}

export { descendants };

export function stillAlive(pids) {
  return processes().filter(({ pid }) => pids.includes(pid));
}
