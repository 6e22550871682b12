import { cpSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { profileKey } from "../../src/campaign/profiles.ts";
import { Store } from "../../src/campaign/store.ts";
import { summaryOf } from "../../src/campaign/summary.ts";
import { newFolder } from "../support/folders.ts";
import { exported, ROOT, upset } from "../support/upset.ts";

const FIXTURES = join(ROOT, "test/fixtures");

function storeWith(outcomes) {
  const dir = newFolder();
  const header = { kind: "rocksdb", baseSeed: 10, runs: 10, outcomes: ["GOOD", "BAD", "ERROR"], unrated: ["ERROR"] };
  const store = Store.create(dir, header);
  for (const [index, outcome] of Object.entries(outcomes)) {
    store.addRun({
      index: Number(index),
      outcome,
      plan: null,
      record: {},
      facets: { side: ["left", "right"][index % 2] },
    });
  }
  const summary = summaryOf(store);
  store[Symbol.dispose]();
  return { dir, path: join(dir, "campaign.db"), summary };
}

test("an unfinished campaign is counted up to its first gap, and errors are in no denominator", () => {
  const { summary } = storeWith({ 0: "GOOD", 1: "ERROR", 2: "BAD", 3: "GOOD", 5: "BAD", 6: "BAD" });
  expect(summary).toMatchObject({ runs_stored: 6, runs_counted: 4, outcome_counts: { GOOD: 2, BAD: 1, ERROR: 1 } });
  expect(summary.rates).toEqual({
    GOOD: expect.objectContaining({ count: 2, of: 3 }),
    BAD: expect.objectContaining({ count: 1, of: 3 }),
  });
  expect(summary.spread).toEqual({
    side: { left: { GOOD: 1, BAD: 1, ERROR: 0 }, right: { GOOD: 1, BAD: 0, ERROR: 1 } },
  });
});

test("without its first run, nothing is counted", () => {
  expect(storeWith({ 1: "BAD" }).summary).toMatchObject({ runs_counted: 0, outcome_counts: { BAD: 0 } });
});

test.each([
  ["newer", "Upgrade upset", (path) => new Database(path).exec("PRAGMA user_version = 99").close()],
  ["truncated", "cannot read", (path) => truncateSync(path, 5000)],
  ["not a database", "cannot read", (path) => writeFileSync(path, "hello ".repeat(100))],
  ["another program's", "not upset's", (path) => new Database(path).exec("PRAGMA application_id = 1").close()],
])("a store that is %s is refused and left untouched", async (_, reason, spoil) => {
  const { dir, path } = storeWith({ 0: "GOOD" });
  spoil(path);
  const before = readFileSync(path);
  for (const args of [
    ["resume", dir],
    ["export", dir],
    ["replay", dir, 0],
  ]) {
    expect(await upset(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(reason) });
  }
  expect(readFileSync(path).equals(before)).toBe(true);
});

test.each(readdirSync(FIXTURES))("a campaign stored in %s opens whole", async (format) => {
  const dir = newFolder();
  cpSync(join(FIXTURES, format), dir, { recursive: true });
  const saved = readFileSync(join(dir, "runs.jsonl"), "utf8").trim().split("\n");
  expect(saved).toHaveLength(12);
  expect(await exported(dir)).toMatchObject(saved.map((line) => JSON.parse(line)));

  const store = Store.openToRead(dir);
  const [variant] = store.header.baseline.variants;
  expect(summaryOf(store)).toMatchObject({ base_seed: 1, runs_counted: 12 });
  expect(store.profile(profileKey(variant)).profile.ops).toHaveLength(20);
  store[Symbol.dispose]();
});
