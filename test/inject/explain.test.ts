import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { beforeAll, describe, expect, test } from "vitest";
import { Store } from "../../dist/campaign/store.js";
import { explainCampaign, explainRun } from "../../dist/index.js";
import { subjectOf, withFinders } from "../../dist/library/explainers.js";
import { newPath } from "../support/folders.ts";
import { build, injectInProcess } from "../support/inject.ts";
import { packsIn } from "../support/pages.ts";
import { routesIn } from "../support/routes.ts";
import { savedCampaign } from "../support/stores.ts";
import { upset } from "../support/upset.ts";

const routes = build("routes.c");
const IN_SOURCE = ["--function", "source", "--instruction", "imul", "--detected-exit", 3, "--schedules", 1];

/** The program's own, without repeats in a row. What `main` does, and which registers change, is up to the compiler. */
function functionsOf({ steps }) {
  const own = steps.filter(
    ({ kind, source, function: name }) => source.includes("routes.c") && name !== "main" && kind !== "move",
  );
  return own.map((step) => step.function).filter((name, at, all) => name !== all[at - 1]);
}

function stepOf({ steps }, kind) {
  return steps.find((step) => step.kind === kind);
}

/** By the name of each route of the program, that of a run whose fault has taken it. Two workers make them all. */
async function routesOf(names) {
  const { dir } = await injectInProcess(["--runs", 1, ...IN_SOURCE], [routes, ...names]);
  using store = Store.openToRead(dir);
  return await withFinders(store, 1, {}, async ([finder]) => {
    const found = {};
    for (const [at, name] of names.entries()) {
      const subject = subjectOf(store, 0);
      Object.assign(subject.job.plan.sites[0], { hit: at + 1, bit: 46 });
      found[name] = (await finder.explain({ ...subject, outcome: OUTCOMES[name] ?? "SDC" })).route;
    }
    return { ...found, dir };
  });
}

const OUTCOMES = { crash: "CRASH", check: "CORRUPTION", hang: "HANG", masked: "NO_EFFECT", wiped: "NO_EFFECT" };

describe("the route of one fault", () => {
  const names = [
    "registers",
    "memcpy",
    "vectors",
    "branch",
    "thread",
    "file",
    "pipe",
    "shared",
    "heap",
    ...["neighbour", "rep", "queue", "socket", "buffer", "realloc", "sendfile", "x87"],
    "lost",
    ...Object.keys(OUTCOMES),
  ];
  let found;
  beforeAll(async () => {
    found = await routesOf(names);
  });

  test.each([
    ["registers", "source scale mix emit"],
    ["memcpy", "source keep fetch scale keep fetch mix"],
    ["vectors", "source spread double_rows last_row emit"],
    ["branch", "source decide scale mix emit"],
    ["thread", "source keep fetch scale worker mix emit"],
    ["file", "source keep fetch mix emit"],
    ["pipe", "source keep fetch mix emit"],
    ["shared", "source keep fetch scale through_shared_memory fetch mix emit"],
    ["heap", "source keep through_heap scale put fetch mix emit"],
    ["neighbour", "source scale keep fetch emit"],
    ["rep", "source scale keep beside_another fetch emit"],
    ["queue", "source scale send_value fetch emit"],
    ["buffer", "source scale put"],
    ["realloc", "source put fetch emit"],
    ["sendfile", "source keep fetch emit"],
    ["x87", "source in_x87 emit"],
    ["crash", "source look_up"],
    ["check", "source scale verify"],
    ["hang", "source count_down"],
    ["masked", "source mix low_byte"],
    ["wiped", "source keep wipe"],
  ])("%s: the steps name %s, and nothing else", (name, functions) => {
    expect(functionsOf(found[name])).toEqual(functions.split(" "));
    expect(JSON.stringify(found[name])).not.toMatch(/bystander|tick|dead_end/);
    expect(found[name].complete).toBe(true);
    expect(found[name].steps.length).toBeLessThanOrEqual(40);
  });

  test("each step has its values, and the last the call and the offset of the first wrong byte", () => {
    const { steps } = found.registers;
    const [right, wrong] = [0x1234n ** 2n, (0x1234n ** 2n) ^ (1n << 46n)].map((x) => `0x${(3n * x + 1n).toString(16)}`);
    expect(steps.find((step) => step.function === "scale")).toMatchObject({ kind: "compute", right, wrong });
    const output = {
      kind: "output",
      system_call: "write",
      file: "stdout",
      file_offset: 13,
      right: "0x0",
      wrong: "0xc0",
    };
    expect(steps.at(-1)).toMatchObject(output);
  });

  test("copies, loops, threads and files are told", () => {
    expect(found.memcpy.steps.filter(({ kind }) => kind === "copy").map((step) => step.function)).toEqual([
      expect.stringMatching(/memcpy|memmove/),
      expect.stringMatching(/memcpy|memmove/),
    ]);
    expect(found.vectors.steps.filter((step) => step.function === "double_rows")).toMatchObject([{ times: 64 }]);
    expect(found.thread.steps.find((step) => step.function === "scale").thread).not.toBe("0");
    const inFile = { file: "./scratch", file_offset: 145 };
    expect(stepOf(found.file, "write")).toMatchObject({ system_call: "pwrite64", ...inFile });
    expect(stepOf(found.file, "read")).toMatchObject({ system_call: "pread64", ...inFile });
  });

  test("each of the rounds that the shortcut copies is counted", () => {
    expect(stepOf(found.neighbour, "copy").times).toBe(40);
  });

  test("a later write to a socket does not hide an earlier one", () => {
    expect(functionsOf(found.socket)).toContain("scale");
  });

  test("a branch that goes another way says what could not be matched, and where that ends", () => {
    const branch = stepOf(found.branch, "branch");
    expect(branch).toMatchObject({ function: "decide", times: 1, rejoins: expect.stringMatching(/^decide @ /) });
    expect(branch.unmatched_instructions).toBeGreaterThan(0);
  });

  test("a route ends at the bad access, the check, the endless loop, or where the last wrong bit died", () => {
    const ends = Object.keys(OUTCOMES).map((name) => found[name].steps.at(-1));
    expect(ends.map(({ kind }) => kind)).toEqual(["crash", "check", "hang", "masked", "overwritten"]);
    expect(ends[1].rejoins).toBe(null);
  });

  test("where the damage takes a way that is not followed, the route says so", () => {
    expect(found.lost.complete).toBe(false);
    expect(found.lost.steps.slice(-2)).toMatchObject([{ kind: "lost", function: "smuggle" }, { kind: "output" }]);
  });

  test("the command prints a route, and puts it in the run's story in the report", async () => {
    const { stdout, status } = await upset(["explain", found.dir, 0]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/^run 0: \w+\n {2}1\. source at routes\.c:\d+.*\n +bit \d+ flips in r/);
    const packs = packsIn(readFileSync(join(found.dir, "report.html"), "utf8"));
    expect(packs.join("")).toContain(stdout.slice(stdout.indexOf("\n") + 1).trimEnd());
  });
});

test("a skipped pop is followed through the stack pointer to the return that goes astray", async () => {
  const flags = ["--runs", 1, "--model", "skip", "--function", "bystander", "--instruction", "pop", "--schedules", 1];
  const [{ complete, steps }] = await routesIn((await injectInProcess(flags, [routes, "registers"])).dir, [0]);
  expect([complete, steps.at(-1).kind]).toEqual([true, "crash"]);
  expect(steps).toContainEqual(expect.objectContaining({ kind: "branch", function: "bystander", instruction: "ret" }));
});

describe("a campaign's routes", () => {
  const shares = build("shares.c");
  const flags = ["--function", "make_*", "--detected-exit", 3];
  let plain;
  beforeAll(async () => {
    plain = await injectInProcess(["--runs", 24, ...flags], [shares]);
  });

  test("rank the place that most SDCs pass, and a check there removes as many as was promised", async () => {
    const done = [];
    const sample = await explainCampaign(plain.dir, { sample: 2 });
    const ranking = await explainCampaign(plain.dir, { onProgress: (progress) => done.push(progress.done) });
    expect([sample.sampled, done[0], done.at(-1)]).toEqual([2, 2, plain.counts.SDC]);

    const from = (name) => plain.runs.filter(({ outcome, faults }) => outcome === "SDC" && faults[0].function === name);
    const [first, second] = ranking.checks;
    expect(first).toMatchObject({ function: "report_sum", executions: 1 });
    expect(first.share.count).toBe(from("make_terms").length + from("make_weights").length);
    expect(second).toMatchObject({ adds: { count: from("make_label").length }, together: { count: plain.counts.SDC } });
    expect(readFileSync(join(plain.dir, "report.html"), "utf8")).toMatch(
      /Damage<\/h2>.*Where a check pays<\/h2>.*report_<wbr>sum/s,
    );

    const { counts } = await injectInProcess(["--runs", 24, ...flags], [shares, "checked"]);
    expect(plain.counts.SDC - counts.SDC).toBe(first.share.count);
  });

  test("are the same without the shortcut", async () => {
    const indexes = [0, 1, 2, 3, 4];
    expect(await routesIn(plain.dir, indexes, { shortcuts: false })).toEqual(await routesIn(plain.dir, indexes));
  });

  test("a run that is not there, or does not repeat, has none", async () => {
    await expect(explainRun(plain.dir, 24)).rejects.toThrow("there are only runs 0 to 23");
    const { index } = plain.runs.find(({ outcome }) => outcome === "SDC");
    const dir = newPath();
    cpSync(plain.dir, dir, { recursive: true });
    new Database(join(dir, "campaign.db")).exec(`UPDATE runs SET outcome = 'CRASH' WHERE run = ${index}`).close();
    await expect(explainRun(dir, index)).rejects.toThrow(
      `run ${index} does not repeat: it was CRASH, and its replay is SDC`,
    );
  });
});

test("a kind of campaign that has no routes is refused", async () => {
  const { status, stderr } = await upset(["explain", savedCampaign("diff", "first-release"), 0]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("a campaign of upset diff has no routes")]);
});
