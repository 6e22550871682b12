import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Store } from "../../dist/campaign/store.js";
import { hasFailed, summaryOf } from "../../dist/campaign/summary.js";
import { compare, merge, report } from "../../dist/index.js";
import { comparisonText } from "../../dist/report/comparison.js";
import { junitLines } from "../../dist/report/junit.js";
import { markdownLines } from "../../dist/report/markdown.js";
import { closingText } from "../../dist/report/tables.js";
import { newPath } from "../support/folders.ts";
import { withoutScript } from "../support/pages.ts";
import { campaignOf, exhaustiveOver, savedCampaign, written } from "../support/stores.ts";
import { readJson, upset } from "../support/upset.ts";

const AN_INTERVAL = /\d% to \d|rate below|class="whisker"/;
const sdcAtMost = (limit) => ({ gates: [{ outcome: "SDC", limit }] });

function runsOf(counts, fields = {}) {
  const run = (outcome) => ({ outcome, weight: 1000, ...fields });
  return Object.entries(counts).flatMap(([outcome, count]) => Array(count).fill(run(outcome)));
}

function injected(counts, header) {
  return campaignOf("inject", runsOf(counts), header);
}

function summaryIn(dir) {
  return JSON.parse(written((store) => [JSON.stringify(summaryOf(store))], dir));
}

/** The terminal, Markdown, JUnit and the page. */
async function everyFormat(dir) {
  const terminal = (store) => [closingText(summaryOf(store))];
  const texts = [terminal, markdownLines, junitLines].map((format) => written(format, dir));
  return [...texts, withoutScript(readFileSync(await report(dir), "utf8"))];
}

describe("a gate", () => {
  test.each([
    [{ SDC: 1, ERROR: 1, NO_EFFECT: 98 }, {}, undefined],
    [{ SDC: 1, ERROR: 2, NO_EFFECT: 97 }, {}, "errors"],
    [{ SDC: 3, ERROR: 2, NO_EFFECT: 95 }, {}, "rate"],
    [{ SDC: 1, NO_INJECTION: 60, NO_EFFECT: 39 }, {}, "rate"],
    [{ NO_INJECTION: 100 }, {}, "no runs"],
    [{ NO_EFFECT: 100 }, { runs: 101 }, "unfinished"],
    [{ NO_EFFECT: 100 }, { ...exhaustiveOver(101), runs: 101 }, "no sample"],
    [{ NO_EFFECT: 99, ERROR: 1 }, exhaustiveOver(100), undefined],
    [{ NO_EFFECT: 97, ERROR: 3 }, exhaustiveOver(100), "errors"],
  ])("of 2%% on %j: %#", (counts, header, reason) => {
    const summary = summaryIn(injected(counts, { ...header, ...sdcAtMost(0.02) }));
    const [{ passed, missed_because }] = summary.gates;
    expect([passed, missed_because, hasFailed(summary)]).toEqual([!reason, reason, Boolean(reason)]);
  });

  test("that errors could hide a miss of says so in every format, and claims no bound", async () => {
    for (const text of await everyFormat(injected({ NO_EFFECT: 30, ERROR: 70 }, sdcAtMost(0.01)))) {
      expect(text).toMatch(/Gate missed.*With 70 ERROR runs counted against it, it is 70\.0%/);
      expect(text).toContain("70 of 100 runs ended in ERROR");
      expect(text).not.toContain("rate below");
    }
  });
});

describe("an interval", () => {
  const counts = { SDC: 2, NO_EFFECT: 38 };
  const kernel = (targets, header) => {
    const { spec } = Store.headerOf(savedCampaign("kernel"));
    const runs = runsOf({ CRASH: 4, NOT_MANIFESTED: 16 }, { target: "code", facets: { target: "code" } });
    return campaignOf("kernel", runs, { spec: { ...spec, targets }, ...header });
  };
  const inTurn = [{ name: "code" }, { name: "data" }];
  const inOrder = inTurn.map((target) => ({ ...target, runs: 30 }));
  const shard = { shard: { number: 1, of: 2 }, runs: 80 };

  test.each([
    ["an unfinished exhaustive campaign", () => injected(counts, { ...exhaustiveOver(80), runs: 80 })],
    ["one that was told to finish early", () => injected(counts, exhaustiveOver(80))],
    ["a shard of one", () => injected(counts, { ...exhaustiveOver(80), ...shard })],
    ["targets in order, unfinished", () => kernel(inOrder, { runs: 60 })],
    ["targets in order, ended by a time limit", () => kernel(inOrder)],
    ["a shard of targets that take turns", () => kernel(inTurn, shard)],
  ])("is not given for %s", async (_, make) => {
    const dir = make();
    const { basis, rates } = summaryIn(dir);
    expect([basis, rates.CRASH.low, rates.CRASH.high]).toEqual(["part", 0, 1]);
    for (const text of await everyFormat(dir)) {
      expect(text).not.toMatch(AN_INTERVAL);
      expect(text).toContain("no random sample");
    }
    await expect(compare(dir, dir)).rejects.toThrow("is no fair sample");
  });

  test.each([
    ["an unfinished sample", () => injected(counts, { runs: 80 })],
    ["a shard of one", () => injected(counts, shard)],
    ["targets that take turns, unfinished", () => kernel(inTurn, { runs: 60 })],
  ])("is given for %s", (_, make) => {
    expect(written(markdownLines, make())).toMatch(AN_INTERVAL);
  });

  test("has no width in a census", async () => {
    const dir = injected(counts, exhaustiveOver(40));
    expect(summaryIn(dir)).toMatchObject({ basis: "census", rates: { SDC: { low: 0.05, high: 0.05 } } });
    for (const text of await everyFormat(dir)) expect(text).not.toMatch(AN_INTERVAL);
  });

  test("a partial merge passes no gate, and a list of its runs comes with the caveat", async () => {
    const first = injected({ NO_EFFECT: 40 }, { ...exhaustiveOver(80), runs: 80, ...sdcAtMost(0.05) });
    const { dir } = await merge([first], newPath());
    expect(readJson(dir, "summary.json").gates).toMatchObject([{ passed: false, missed_because: "no sample" }]);
    expect((await upset(["export", dir, "--format", "csv"])).stderr).toContain("40 of 80 faults");
  });
});

describe("upset compare", () => {
  const APART = { baseSeed: 1e6 };
  const before = injected({ SDC: 20, NO_EFFECT: 380 });

  test("fails if the errors of B could hide a regression, and does not call that an improvement", async () => {
    const after = injected({ ERROR: 150, NO_EFFECT: 250 }, APART);
    const { status, stdout } = await upset(["compare", before, after, "--fail-on-regression"]);
    expect(status).toBe(1);
    expect(stdout).toContain("SDC would go from 50 faults to 375 faults");
    expect(stdout).toMatch(/B may be a regression in SDC.*\n$/);
  });

  test("and if those of A could, by having been harmless", async () => {
    const [a, b] = [injected({ SDC: 30, NO_EFFECT: 70, ERROR: 300 }), injected({ SDC: 120, NO_EFFECT: 280 }, APART)];
    expect(await compare(a, b)).toMatchObject({ regression: false, passed: false });
  });

  test("passes if they are too few for that, but not if B is unfinished", async () => {
    const counts = { SDC: 19, ERROR: 2, NO_EFFECT: 379 };
    expect((await compare(before, injected(counts, APART))).passed).toBe(true);
    const unfinished = await compare(before, injected(counts, { ...APART, runs: 500 }));
    expect(unfinished.passed).toBe(false);
    expect(comparisonText(unfinished)).toContain("B: Unfinished");
  });

  test("counts a single error between censuses", async () => {
    const census = (counts) => campaignOf("inject", runsOf(counts, { weight: 1 }), exhaustiveOver(50));
    const a = census({ SDC: 5, NO_EFFECT: 45 });
    expect((await compare(a, census({ SDC: 5, ERROR: 1, NO_EFFECT: 44 }))).passed).toBe(false);
    expect((await compare(a, census({ SDC: 4, ERROR: 1, NO_EFFECT: 45 }))).passed).toBe(true);
  });

  test("counts a kernel's errors against their own target", async () => {
    const kernel = (counts, header) => campaignOf("kernel", runsOf(counts, { target: "code" }), header);
    const b = kernel({ CRASH: 20, NOT_MANIFESTED: 80, ERROR: 100 }, APART);
    const { rates, passed } = await compare(kernel({ CRASH: 40, NOT_MANIFESTED: 160 }), b);
    expect(rates.find(({ name }) => name === "code: CRASH").worst_case.b).toMatchObject({ count: 120, of: 200 });
    expect(passed).toBe(false);
  });
});

describe("a comparison of builds", () => {
  const { spec } = Store.headerOf(savedCampaign("diff"));
  const sweep = (runs, header) => campaignOf("diff", runs, { spec: { ...spec, loop: undefined }, ...header });

  test.each([
    [{ VACUOUS: 2, SKIP: 1, FLAKY: 1, TIMEOUT: 1 }, true, true],
    [{ VACUOUS: 2, OK: 1 }, false, false],
    [{ ERROR: 1, OK: 9 }, false, true],
  ])("with %j", (counts, isUntested, fails) => {
    const summary = summaryIn(sweep(runsOf(counts)));
    expect([summary.tested_nothing, hasFailed(summary)]).toEqual([isUntested, fails]);
  });

  test("that tested nothing says why in every format, fails in JUnit, and exits 1 from a merge", async () => {
    const dir = sweep(runsOf({ VACUOUS: 2, SKIP: 1 }));
    for (const text of await everyFormat(dir)) expect(text).toContain("came to a verdict: 2 VACUOUS, 1 SKIP");
    expect(written(junitLines, dir)).toContain('failures="1"');
    expect((await upset(["merge", dir, "--out", newPath()])).status).toBe(1);
  });

  test("that is unfinished hides no regression that it has stored", () => {
    const hang = { outcome: "TIMEOUT", regression: true };
    expect(written(markdownLines, sweep([{ outcome: "OK" }, hang], { runs: 9 }))).toContain("A regresses in 1 of 2");
  });

  test("that a time limit has cut short says how much of it ran", async () => {
    const dir = sweep(runsOf({ OK: 2 }));
    for (const text of await everyFormat(dir)) expect(text).toContain("only 2 of 12 scenarios");
  });
});
