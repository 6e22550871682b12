import { once } from "node:events";
import { expect, test } from "vitest";
import { runsForMargin } from "../../src/stats/sample-size.ts";
import { newPath } from "../support/folders.ts";
import { build, inject } from "../support/inject.ts";
import { exported, readJson, startUpset, upset } from "../support/upset.ts";

const paper = build("paper.S");

test("sample sizes are the published ones", () => {
  expect([0.05, 0.03, 0.01].map(runsForMargin)).toEqual([385, 1068, 9604]);
});

test.each(["10%", "0.1"])("--margin %s sets the number of runs", async (margin) => {
  expect((await inject(["--margin", margin], [paper])).runs).toHaveLength(97);
});

test("--timelimit ends a campaign that is whole, and is a prefix of a longer one", async () => {
  const flags = ["--function", "masked", "-j", 2];
  const { runs, summary, dir } = await inject(["--timelimit", 2, ...flags], [paper]);
  expect(summary).toMatchObject({ runs_planned: runs.length, runs_stored: runs.length, runs_counted: runs.length });
  expect((await inject(["--runs", runs.length + 1, ...flags], [paper])).runs.slice(0, -1)).toEqual(runs);
  expect((await upset(["resume", dir])).status).toBe(0);
  expect(await exported(dir)).toEqual(runs);
});

test("--runs still bounds a campaign with time to spare", async () => {
  expect((await inject(["--timelimit", 600, "--runs", 7], [paper])).runs).toHaveLength(7);
});

test("an interrupted campaign is resumed to the same runs", async () => {
  const flags = ["--runs", 400, "--function", "masked"];
  const dir = newPath();
  const { child, done } = startUpset(["inject", "--seed", 1, "--out", dir, ...flags, "--", paper]);
  while (!String(await once(child.stderr, "data")).includes("/400 runs"));
  child.kill("SIGINT");
  expect((await done).status).toBe(130);
  expect((await upset(["resume", dir])).status).toBe(0);
  expect(readJson(dir, "summary.json").runs_counted).toBe(400);
  expect(await exported(dir)).toEqual((await inject(flags, [paper])).runs);
});
