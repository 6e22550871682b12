// The two promises: what the first release stored still opens, replays and resumes, and its library calls still work.
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { beforeAll, describe, expect, test } from "vitest";
import { Store } from "../../dist/campaign/store.js";
import { readyGuest } from "../../dist/experiments/kernel/guest/guest.js";
import { explainRun, replay, report, resume } from "../../dist/index.js";
import { KINDS } from "../../dist/library/kinds.js";
import { jsonLines } from "../../dist/report/jsonl.js";
import { FIRST_RELEASE, installSubjects, relocate, SAVED_PATHS, withPathsMoved } from "../support/first-release.ts";
import { newFolder } from "../support/folders.ts";
import { savedCampaign, written } from "../support/stores.ts";
import { compileAndRun } from "../support/typescript.ts";
import { exported, ROOT } from "../support/upset.ts";

const subjects = newFolder();
beforeAll(() => installSubjects(subjects));

/** The saved campaign, moved to where its programs now are, and the runs that the release exported from it. */
async function runnable(kind) {
  const dir = savedCampaign(kind, "first-release");
  const moves = [[SAVED_PATHS.subjects, subjects]];
  if (kind === "kernel") {
    const guest = await readyGuest(Store.headerOf(dir).spec, { log: () => {} });
    moves.push([SAVED_PATHS.guest, guest.folder]);
  }
  relocate(dir, moves, { rehash: true });
  const lines = withPathsMoved(readFileSync(join(dir, "runs.jsonl"), "utf8"), moves);
  return { dir, saved: lines.trim().split("\n").map(JSON.parse) };
}

/** As a kill leaves it: with a gap among its runs, no findings, and of a pool only the first profile. */
function interrupt(dir) {
  const db = new Database(join(dir, "campaign.db"));
  const findings = JSON.parse(db.prepare("SELECT findings FROM campaign").pluck().get());
  db.exec(`
    DELETE FROM runs WHERE run NOT IN (0, 2);
    DELETE FROM profiles WHERE rowid > 1;
    UPDATE campaign SET findings = NULL;
    DROP TABLE IF EXISTS attachments;`);
  db.close();
  return findings;
}

/** Leaves out what is free to differ from the release's record. */
function comparable(kind, run) {
  const { index, seed, outcome, plan, crash } = run;
  // Where in a guest a fault lands depends on the kernel that Debian ships today.
  if (kind === "kernel") return { index, seed, outcome, plan, cause: crash.cause };
  // A message can be reworded. After a wild jump, the "callers" are words of a stack that moves with the folder's name.
  if (kind === "inject") return { ...run, detail: undefined, crash: crash && { ...crash, call_chain: undefined } };
  return run;
}

describe.each(KINDS.map(({ experiment }) => experiment.kind))(
  "a campaign of upset %s from the first release",
  (kind) => {
    test("exports the same bytes, and has a report", async () => {
      const dir = savedCampaign(kind, "first-release");
      expect(written(jsonLines, dir)).toBe(readFileSync(join(dir, "runs.jsonl"), "utf8"));
      expect(readFileSync(await report(dir), "utf8")).toContain(`upset ${kind}`);
    });

    test("that is half made replays, and resumes to the runs and findings that the release made", async () => {
      const { dir, saved } = await runnable(kind);
      const findings = interrupt(dir);
      const { replayed } = await replay(dir, 2);
      expect(comparable(kind, replayed)).toEqual(comparable(kind, saved[2]));

      const { isComplete, summary } = await resume(dir, { jobs: 1 });
      expect([isComplete, summary.findings]).toEqual([true, findings]);
      expect((await exported(dir)).map((run) => comparable(kind, run))).toEqual(
        saved.map((run) => comparable(kind, run)),
      );
    });
  },
);

test("a silent corruption that the first release stored can be explained", async () => {
  const { dir, saved } = await runnable("inject");
  const { complete, steps } = await explainRun(dir, 2);
  expect([complete, steps[0].function, steps.at(-1).kind]).toEqual([true, saved[2].faults[0].function, "output"]);
});

test("a program that was written against the first release compiles, and passes", async () => {
  const cwd = newFolder();
  installSubjects(cwd);
  cpSync(join(FIRST_RELEASE, "library.mts"), join(cwd, "library.mts"));
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules/upset"));

  const { stdout, stderr } = await compileAndRun("library", cwd, "--skipLibCheck");
  expect(stdout, stderr).toBe("all held\n");
});
