import { describe, expect, test } from "vitest";
import { findFunction } from "../../dist/experiments/process/symbols/lookup.js";
import { runToHit } from "../../dist/experiments/process/trigger/waypoints.js";
import { compile } from "../support/compile.ts";
import { build, expectShare, inject, injectRefusal } from "../support/inject.ts";
import { withTracee } from "../support/trial.ts";

const paper = build("paper.S");
const tally = build("tally.c");

describe("every fault of a function whose outcomes are known", () => {
  test.each([
    ["masked", { SDC: 40, NO_EFFECT: 88 }, ["ecx", "edx"]],
    ["compared", { SDC: 1, NO_EFFECT: 5 }, ["eflags"]],
    ["vector", { SDC: 32, NO_EFFECT: 96 }, ["xmm3"]],
    ["widening", { SDC: 32, NO_EFFECT: 32 }, ["edx", "eax"]],
  ])("%s", async (name, expected, registers) => {
    const { counts, runs, summary } = await inject(["--exhaustive", "--function", name], [paper]);
    const faults = runs.map(({ faults: [fault] }) => fault);
    expect(counts).toEqual(expected);
    expect(summary.fault_space.faults).toBe(runs.length);
    expect([...new Set(faults.map(({ register }) => register))]).toEqual(registers);
    expect(new Set(faults.map(({ offset, register, bit }) => `${offset} ${register} ${bit}`)).size).toBe(runs.length);
    for (const { before, after, bit } of faults) expect(BigInt(before) ^ BigInt(after)).toBe(1n << BigInt(bit));
  });

  test("pointer", async () => {
    const { runs } = await inject(["--exhaustive", "--function", "pointer"], [paper]);
    expect(runs.slice(0, 4).map(({ outcome }) => outcome)).toEqual(Array(4).fill("NO_EFFECT"));
    expect(runs.slice(24)).toHaveLength(40);
    for (const run of runs.slice(24)) {
      expect(run).toMatchObject({ outcome: "CRASH", crash: { signal: "SIGSEGV", function: "pointer" } });
    }
  });

  test("a store, a push and a change of rsp have no result", async () => {
    expect(await injectRefusal(["--function", "resultless"], [paper])).toContain("can take a fault of --model result");
  });
});

test("sampled rates are those on paper, and weights give the number of faults", async () => {
  const scope = ["--function", "masked", "--function", "compared", "--function", "vector"];
  const { counts, runs, summary, stdout } = await inject(["--runs", 1000, ...scope], [paper]);
  expectShare(counts.SDC, 1000, (8 / 32 + 1 + 0 + 0 + 1 / 6 + 32 / 128) / 6);
  expect(summary.fault_space).toMatchObject({ instructions: 6, faults: 128 + 6 + 128 });
  expect(new Set(runs.map(({ weight }) => weight))).toEqual(new Set([6 * 32, 6 * 6, 6 * 128]));
  expect(stdout).toContain("Sites are limited by --function masked");
});

test("sites follow instruction counts, not time, and spread evenly over a loop", async () => {
  const { runs, summary } = await inject(["--runs", 400, "--no-flip"], [build("phases.S")]);
  const sites = runs.map(({ plan }) => plan.sites[0]);
  const quick = sites.filter(
    ({ offset }) => offset < sites.reduce((least, site) => Math.min(least, site.offset), 1e9) + 9,
  );
  expect(summary.fault_space.instructions).toBe(2 * 300_000 + 2 * 100_000 + 4);
  expect(summary.outcome_counts.NO_INJECTION).toBe(400);
  expectShare(quick.length, 400, 0.75);
  expectShare(quick.filter(({ hit }) => hit > 150_000).length, quick.length, 0.5);
});

test.each([[[]], [["--no-shortcuts"]]])("one of ten million executions is reached exactly %j", async (flags) => {
  const { runs } = await inject(["--runs", 5, "--function", "step", "--timeout", 60, ...flags], [tally, 10_000_000]);
  expect(Math.max(...runs.map(({ plan }) => plan.sites[0].hit))).toBeGreaterThan(5_000_000);
  for (const { faults, plan, outcome } of runs) {
    expect([outcome, Number(faults[0].before)]).toEqual(["SDC", plan.sites[0].hit]);
  }
});

/** The slow way to the size of the fault space. A string instruction counts once, however often it repeats. */
function stepThroughCalls(program, name, calls) {
  return withTracee([program], (tracee, thread, code) => {
    const entry = code.addressOf(findFunction([program], name)[0].place);
    let steps = 0;
    for (let call = 0; call < calls; call++) {
      runToHit(tracee, thread, [entry], 1);
      const start = thread.registers();
      for (let { pc, sp } = start, previous = 0; sp <= start.sp; { pc, sp } = thread.registers()) {
        if (pc !== previous) steps++;
        previous = pc;
        tracee.step(thread);
      }
    }
    return steps;
  });
}

test("--within counts exactly what single steps do, through recursion, longjmp and exceptions", async () => {
  const program = compile(["gnarly.cc", "-O1", "-mno-red-zone"]);
  const { summary, runs } = await inject(["--runs", 60, "--within", "op", "--model", "skip"], [program]);
  // The exception that leaves a call moves the stack pointer, which ends the steps, one instruction before its jump.
  expect(summary.fault_space.instructions).toBe(stepThroughCalls(program, "op", 4) + 1);
  expect(summary.outcome_counts.NO_INJECTION).toBe(0);
  expect(new Set(runs.map(({ faults }) => faults[0].function)).size).toBeGreaterThan(3);
});
