import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compile } from "../support/compile.ts";
import { build, expectShare, inject, injectInProcess, injectRefusal } from "../support/inject.ts";
import { buildGo, hasGo } from "../support/languages.ts";
import { ROOT, upset } from "../support/upset.ts";

const program = build("turns.c", "-pthread", "-w");
const IN_STEP = ["--function", "step"];

function printed(dir, { index }) {
  return readFileSync(join(dir, `run_${String(index).padStart(5, "0")}`, "stdout"), "utf8");
}

/** A campaign that repeats: with two workers and no shortcuts, its seed gives the same records. */
async function repeated(flags, command) {
  const quick = await inject(flags, command);
  const full = await inject([...flags, "--no-shortcuts", "-j", 2], command);
  expect(quick.summary.repeatable, quick.log).toBe(true);
  expect(quick.summary.outcome_counts.NO_INJECTION).toBe(0);
  expect(full.runs).toEqual(quick.runs);
  return quick;
}

test("sites follow the work that each thread does, in every schedule", async () => {
  const { runs, summary, stdout } = await inject([...IN_STEP, "--runs", 160, "--schedules", 3], [program, "split"]);
  const inThread = (name) => runs.filter(({ faults }) => faults[0].thread === name).length;
  expect(summary.fault_space.instructions).toBe(1_600_000);
  for (const [name, eighths] of [
    ["0.1", 1],
    ["0.2", 2],
    ["0.3", 5],
  ])
    expectShare(inThread(name), 160, eighths / 8);
  expect(new Set(runs.map(({ plan }) => plan.schedule))).toEqual(new Set([0, 1, 2]));
  expect(stdout).toContain("one of 3 schedules. That leaves out weak memory ordering");
});

test("threads that race for work repeat, and gdb lands on the fault", async () => {
  const queue = compile([join(ROOT, "bench/programs/queue.c"), "-g", "-static", "-pthread"]);
  const { runs, dir, log } = await repeated(["--runs", 30, "--schedules", 2], [queue, 200]);
  expect(new Set(runs.map(({ faults }) => faults[0].thread)).size).toBeGreaterThan(2);
  expect(log).toContain("from a checkpoint");

  const {
    index,
    faults: [fault],
  } = runs.find(({ faults }) => faults[0].corruption_type === "bit_flip");
  const { stdout } = await upset(["replay", dir, index, "--gdb"], {
    input: `print/x $${fault.register}\nkill\nquit\n`,
  });
  expect(stdout).toContain(`= ${fault.after}\n`);
});

test("spinning, timeouts, polls, signals, pipes and children all make progress, and repeat", async () => {
  const { counts } = await repeated([...IN_STEP, "--runs", 12, "--schedules", 2], [program, "waits"]);
  expect(counts.SDC).toBe(12);
  const control = await inject(["--runs", 12, "--no-flip"], [program, "waits"]);
  expect(control.counts).toEqual({ NO_INJECTION: 12 });
});

test.each(["deadlock", "pipe"])("a deadlock is a HANG as soon as all threads wait: %s", async (mode) => {
  const { runs } = await inject([...IN_STEP, "--runs", 6], [program, mode]);
  expect(runs.map(({ outcome, detail }) => `${outcome} ${detail}`)).toEqual(Array(6).fill("HANG deadlocked"));
});

test("a sleep that takes no real time still counts toward --timeout", async () => {
  const { counts } = await injectInProcess([...IN_STEP, "--runs", 2, "--timeout", 5], [program, "oversleep"]);
  expect(counts).toEqual({ HANG: 2 });
});

test("a checkpoint gives each thread back its name, mask, signal stack, ids, pipes and time", async () => {
  const { runs, dir, log } = await repeated([...IN_STEP, "--runs", 16, "--schedules", 1], [program, "state"]);
  expect(log.match(/from a checkpoint/g).length).toBeGreaterThan(10);
  for (const run of runs) {
    expect(printed(dir, run)).toMatch(
      /^shower, kept, blocked 1, handler 4, ids 1 1, first lives 1, ready 0 1 77, after 1\.51/,
    );
  }
});

describe("a program that reads the clock before and after its work", () => {
  test("gets virtual time, and checkpoints", async () => {
    const { runs, dir, log } = await repeated([...IN_STEP, "--runs", 12], [program, "timed"]);
    expect(log).toContain("from a checkpoint");
    for (const run of runs) expect(printed(dir, run)).toMatch(/ in 0\.020001 s, at 2000000000\n/);
  });

  test("gets the real time with --real-time", async () => {
    const { runs, dir } = await inject([...IN_STEP, "--runs", 2, "--real-time"], [program, "timed"]);
    expect(Number(/at (\d+)/.exec(printed(dir, runs[0]))[1]) - Date.now() / 1000).toBeGreaterThan(-600);
    expect(printed(dir, runs[0])).not.toContain("at 2000000000");
  });
});

test("a tight loop keeps its registers and counts its time, across turns and handled faults", async () => {
  const { runs, dir } = await injectInProcess([...IN_STEP, "--runs", 1, "--schedules", 1], [program, "tight"]);
  // 1.2 million passes, at 4 ns each.
  expect(printed(dir, runs[0])).toBe("0 wrong in 5 ms\n");
});

test("alarms, random bytes and the process's own statistics repeat", async () => {
  const { counts } = await repeated([...IN_STEP, "--runs", 8], [program, "varying"]);
  expect(counts.SDC).toBe(8);
});

test("a program with a real timer runs as the kernel has it, and the exports say why", async () => {
  const { summary, dir } = await inject([...IN_STEP, "--runs", 4], [program, "timer"]);
  expect(summary.repeatable).toBe(false);
  for (const format of ["markdown", "junit"]) {
    expect((await upset(["export", dir, "--format", format])).stdout).toContain(
      "it calls timer_create, which goes by real time",
    );
  }
});

test("--schedules is refused where there is no choice of schedule", async () => {
  expect(await injectRefusal(["--schedules", 2, "--real-time"], [program])).toContain("--schedules does not apply");
  expect(await injectRefusal(["--schedules", 2, "--exhaustive"], [program])).toContain("--schedules does not apply");
});

test.skipIf(!hasGo)(
  "goroutines under a collector that preempts them hit their sites, and repeat (needs go)",
  async () => {
    const pool = buildGo("../../../bench/programs/pool.go");
    const { log } = await repeated(["--runs", 12, "--schedules", 1, "--env", "GOGC=10"], [pool, 60]);
    expect(log).toContain("from a checkpoint");
  },
);
