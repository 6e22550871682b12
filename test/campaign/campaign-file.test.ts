import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runInject, UsageError } from "../../dist/index.js";
import { newFolder, newPath } from "../support/folders.ts";
import { build, fileOf, inject } from "../support/inject.ts";
import { campaign, launch, ROOT, refusal } from "../support/upset.ts";

const paper = build("paper.S");
const HEAD = 'kind = "inject"\ncommand = ["./päper"]\n';

function campaignFile(text) {
  const folder = newFolder();
  copyFileSync(paper, join(folder, "päper"));
  writeFileSync(join(folder, "campaign.toml"), text);
  return join(folder, "campaign.toml");
}

function run(...args) {
  return campaign(args, { command: "run" });
}

test("a file gives what the flags give, also with a byte-order mark and CRLF", async () => {
  const text = `${HEAD}function = "masked"\nseed = 1\nruns = 20\nbits = 2\ndetected_exit = [3]\n`;
  const expected = await inject(["--function", "masked", "--runs", 20, "--bits", 2], [paper]);
  const story = ({ outcome, faults: [{ offset, after }] }) => [outcome, offset, after];
  for (const saved of [text, `\ufeff${text.replaceAll("\n", "\r\n")}`]) {
    expect((await run(campaignFile(saved))).runs.map(story)).toEqual(expected.runs.map(story));
  }
});

test("a file can describe a RocksDB campaign, and flags override it", async () => {
  const file = campaignFile(
    'kind = "rocksdb"\nop = "write"\nmargin = "1%"\nvariants = 1\n[stress-flag]\nmax_key = 50\nparanoid_file_checks = true\n',
  );
  expect((await run(file, "--runs", 2)).summary).toMatchObject({ kind: "rocksdb", op: "write", runs_stored: 2 });
});

test.each([
  ["runs = 3", /the key "kind" is missing\. It must be one of "rocksdb", "inject"/],
  ['kind = "inject"', /the key "command" is missing/],
  ['kind = "inject"\ncommand = "gzip -c"', /the key "command" must be a list/],
  [`${HEAD}fuction = "f"`, /no key "fuction"\. Did you mean "function"\?/],
  [`${HEAD}runs = "many"`, /the key "runs" must be a whole number/],
  [`${HEAD}out = "~/results"`, /no shell expands "~\/results" in the key "out"/],
  [`${HEAD}runs = 10_000_001`, /the key "runs" must be a whole number from 1 to 10000000/],
  [`${HEAD}detected_exit = 300`, /the key "detected_exit" must be a whole number from 0 to 255/],
  [`${HEAD}expect-exit = 1\nexpect_exit = 2`, /"expect-exit" and "expect_exit" are the same key/],
  [`${HEAD}stdin = "absent"`, /campaign\.toml: the key "stdin" absent: there is no such/],
  [`${HEAD}runs = `, /campaign\.toml, line 3/],
  [`# ${"x".repeat(2 ** 20)}`, /at most 1 MiB/],
])("mistake %# is named", async (text, reason) => {
  expect(await refusal([campaignFile(text)], { command: "run" })).toMatch(reason);
});

test("the library takes an oracle, and refuses one that is not a module", async () => {
  const oracle = fileOf(
    "oracle.mjs",
    `export default async ({ stdout, baseline }) =>
      stdout[0] === baseline.stdout[0] ? "NO_EFFECT" : { outcome: "CORRUPTION", detail: "low byte" };`,
  );
  const options = { command: [paper], function: ["masked"], exhaustive: true, out: newPath() };
  await expect(runInject({ ...options, oracle: () => "SDC" })).rejects.toThrow(UsageError);
  const { summary } = await runInject({ ...options, oracle });
  expect(summary.outcome_counts).toMatchObject({ CORRUPTION: 16, SDC: 0, NO_EFFECT: 112 });
});

test.each(["gzip.toml", "sqlite/campaign.toml"])("the example %s runs", async (name) => {
  const { summary } = await run(join(ROOT, "examples", name), "--runs", 16, "--seed", 1, "-j", 1);
  expect(summary.outcome_counts).toMatchObject({ ERROR: 0, NO_INJECTION: 0 });
  expect(summary.outcome_counts.CRASH).toBeGreaterThan(0);
});

test("the hardened example catches what the plain one lets through", async () => {
  const folder = newFolder();
  cpSync(join(ROOT, "examples/numeric"), folder, { recursive: true });
  execFileSync("make", ["--always-make"], { cwd: folder });
  const flags = ["--runs", 100, "--seed", 1, "-j", 1];
  const countsOf = async (name) => (await run(join(folder, name), ...flags)).summary.outcome_counts;
  const [plain, hardened] = [await countsOf("plain.toml"), await countsOf("hardened.toml")];
  expect(plain.CORRUPTION).toBe(0);
  expect(hardened.CORRUPTION).toBeGreaterThan(10);
  expect(hardened.SDC).toBeLessThan(plain.SDC / 4);
});

test("the library example runs", async () => {
  const { status, stdout } = await launch([process.execPath, join(ROOT, "examples/library/campaign.mjs"), 30]).done;
  expect([status, /NO_EFFECT: [1-9].*ERROR: 0/s.test(stdout)]).toEqual([0, true]);
});
