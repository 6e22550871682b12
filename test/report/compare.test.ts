import { expect, test } from "vitest";
import { judgeGate, parseGates } from "../../dist/campaign/gates.js";
import { Store } from "../../dist/campaign/store.js";
import { compare } from "../../dist/index.js";
import { kindOf } from "../../dist/library/kinds.js";
import { comparisonHeadline } from "../../dist/report/comparison.js";
import { campaignOf, exhaustiveOver, savedCampaign } from "../support/stores.ts";
import { upset } from "../support/upset.ts";

const { spec } = Store.headerOf(savedCampaign("inject"));

/** The first `silent` of its runs are silent corruptions. */
function sample(silent, runs, { weight = 1000, ...header } = {}) {
  const outcomes = Array.from({ length: runs }, (_, index) => ({
    outcome: index < silent ? "SDC" : "NO_EFFECT",
    weight,
  }));
  return campaignOf("inject", outcomes, header);
}

const APART = { baseSeed: 1e6 };
const rowOf = (rows, name) => rows.find((row) => row.name === name);

test("a regression exits 1 only on request, and an improvement never", async () => {
  const [good, bad] = [sample(5, 500), sample(60, 500, APART)];
  const [plain, gated, reversed] = await Promise.all([
    upset(["compare", good, bad]),
    upset(["compare", good, bad, "--fail-on-regression", "--format", "json"]),
    upset(["compare", bad, good, "--fail-on-regression"]),
  ]);
  expect([plain.status, gated.status, reversed.status]).toEqual([0, 1, 0]);
  expect(plain.stdout).toContain("B is a regression: SDC from 10 to 120 faults.");
  expect(JSON.parse(gated.stdout)).toMatchObject({ regression: true, shared_seeds: 0 });
  expect(reversed.stdout).toContain("B is an improvement");
});

test("a build that halves its rate by running four times as long is a regression", async () => {
  const comparison = await compare(sample(200, 1000), sample(100, 1000, { ...APART, weight: 4000 }));
  expect(rowOf(comparison.rates, "SDC")).toMatchObject({ verdict: "lower", judged: false });
  expect(rowOf(comparison.weighted, "SDC")).toMatchObject({ a: { value: 200 }, b: { value: 400 }, verdict: "higher" });
  expect(comparison.regression).toBe(true);
});

test("runs that share seeds are pairs, and show a difference that as many separate runs cannot", async () => {
  const a = sample(100, 400);
  const [paired, separate] = [await compare(a, sample(125, 400)), await compare(a, sample(125, 400, APART))];
  expect(paired).toMatchObject({ shared_seeds: 400, regression: true });
  expect(separate).toMatchObject({ shared_seeds: 0, regression: false });
  expect((await compare(a, sample(125, 400, { baseSeed: 301 }))).shared_seeds).toBe(100);

  // (2.773 + 0.842)^2 * (0.25 * 0.75 + 0.3125 * 0.6875) / 0.0625^2
  expect(rowOf(separate.weighted, "SDC").runs_needed).toBe(1346);
  expect(comparisonHeadline(separate)).toMatch(/too few runs.*About 1,300 of each/);
});

test("exhaustive campaigns differ exactly", async () => {
  const census = (silent, faults) => sample(silent, faults, { ...exhaustiveOver(faults), weight: 1 });
  const { weighted, exact, regression } = await compare(census(40, 128), census(41, 256));
  expect([exact, regression]).toEqual([true, true]);
  expect(rowOf(weighted, "SDC").difference.low).toBeCloseTo(1);
  expect(rowOf(weighted, "CRASH").verdict).toBe("same");
});

test("kernels are compared by target, among the activated", async () => {
  const runs = (crashes, unused) =>
    Array.from({ length: 200 + unused }, (_, index) => ({
      outcome: index < crashes ? "CRASH" : index < 200 ? "NOT_MANIFESTED" : "NOT_ACTIVATED",
      target: "code",
    }));
  const [a, b] = [campaignOf("kernel", runs(40, 0)), campaignOf("kernel", runs(90, 250), APART)];
  const { rates, regression } = await compare(a, b);
  expect(rowOf(rates, "code: CRASH")).toMatchObject({ a: { count: 40, of: 200 }, b: { count: 90, of: 200 } });
  expect(regression).toBe(true);
  expect((await compare(a, b, { harmful: ["hang"] })).regression).toBe(false);
});

test("kernels' causes and latencies are compared among each target's crashes, in terms that both architectures have", async () => {
  const place = { function: null, source: null, subsystem: null, call_chain: [], cpu: 0 };
  const crashes = (count, cause, detection_latency) =>
    Array(count).fill({
      ...{ outcome: "CRASH", target: "code" },
      crash: { ...place, cause, latency: 1e6, exception_latency: 1, detection_latency },
    });
  const { spec: saved } = Store.headerOf(savedCampaign("kernel"));
  const x86 = [
    ...crashes(45, "NULL pointer", 2999),
    ...crashes(45, "bad paging", 2999),
    ...crashes(10, "invalid instruction", 3000),
  ];
  const g4 = [...crashes(50, "bad area", 200), ...crashes(50, "illegal instruction", null)];
  const a = campaignOf("kernel", x86);
  const across = await compare(a, campaignOf("kernel", g4, { ...APART, spec: { ...saved, arch: "ppc" } }));
  expect(across.breakdowns.map(({ rows }) => rows)).toMatchObject([
    [
      { name: "code: bad access", a: { count: 90, of: 100 }, b: { count: 50, of: 100 }, verdict: "lower" },
      { name: "code: invalid instruction", a: { count: 10 }, b: { count: 50 }, verdict: "higher" },
    ],
    [
      { name: "code: 0 to 2,999", a: { count: 90, of: 100 }, b: { count: 50, of: 50 } },
      { name: "code: 3,000 to 9,999", a: { count: 10 }, b: { count: 0 } },
    ],
  ]);
  expect(across.regression).toBe(false);
  const [causes] = (await compare(a, campaignOf("kernel", x86, APART))).breakdowns;
  expect(rowOf(causes.rows, "code: NULL pointer")).toMatchObject({ a: { count: 45 }, verdict: "undecided" });
});

test.each([
  [() => [sample(1, 9), savedCampaign("rocksdb")], "one is a campaign of upset inject, and the other of upset rocksdb"],
  [() => [savedCampaign("diff"), savedCampaign("diff")], "a sweep and no sample"],
  [
    () => [sample(1, 9), sample(1, 9, { spec: { ...spec, fault: { ...spec.fault, model: "skip" } } })],
    '--model is "result" in one, and "skip" in the other',
  ],
  [() => [sample(1, 9), sample(0, 0, { runs: 9 })], "has no run that made a fault"],
  [() => [sample(1, 9), sample(1, 9), { harmful: ["sdx"] }], '"sdx" has no rate'],
])("unlike campaigns are refused: %#", async (args, reason) => {
  await expect(compare(...args())).rejects.toMatchObject({
    name: "UsageError",
    message: expect.stringContaining(reason),
  });
});

test("a gate is passed at its limit, missed above it, and missed with nothing to judge by", () => {
  const gates = parseGates(["sdc=2%", "Crash = 0.07,no-effect=100%"], kindOf("inject").experiment);
  expect(gates.map(Object.values)).toEqual([
    ["SDC", 0.02],
    ["CRASH", 0.07],
    ["NO_EFFECT", 1],
  ]);
  const passes = (count, of) => judgeGate(gates[1], { count, of }).passed;
  expect([passes(7, 100), passes(8, 100), passes(0, 0)]).toEqual([true, false, false]);
});

test.each([
  ["inject", "sdc", "an outcome and a rate"],
  ["inject", "sdc=2", "as in sdc=2%"],
  ["inject", "sdc=101%", "as in sdc=2%"],
  ["inject", "error=1%", "has no rate"],
  ["kernel", "sdc=1%", "fail_silence_violation"],
  ["rsync", "diff=1%", "for campaigns that sample"],
])("%s: --fail-above %s is refused", (kind, gate, reason) => {
  expect(() => parseGates([gate], kindOf(kind).experiment)).toThrow(reason);
});
