import { expect, test } from "vitest";
import { build, fileOf, injectInProcess } from "../support/inject.ts";
import { campaign, upset } from "../support/upset.ts";

const habits = build("habits.c");
const data = fileOf("data", "12345\n");
const numbers = fileOf("numbers", "1\n2\n3\n4\n5\n6\n7\n8\n");

/** A loop counter with a high bit flipped makes a run that ends just before or just after its limit. */
function isNearLimit({ faults: [{ instruction, bit }] }) {
  return /^(add|sub) \$0x1,/.test(instruction) && bit >= 18 && bit < 29;
}

async function expectSameWithout(flags, command) {
  const quick = await injectInProcess(flags, command);
  const full = await injectInProcess([...flags, "--no-shortcuts"], command);
  const comparable = ({ runs }) => runs.filter((run) => !isNearLimit(run));
  expect(comparable(quick)).toEqual(comparable(full));
  expect(full.log).not.toMatch(/checkpoint|dead register|rejoined/);
  return quick;
}

test("every shortcut is taken, and changes nothing in any run's record", async () => {
  const { log, counts } = await expectSameWithout(["--runs", 150, "--function", "work"], [habits, "plain"]);
  for (const shortcut of ["from a checkpoint]", "dead register]", "rejoined]"]) expect(log).toContain(shortcut);
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(["SDC", "NO_EFFECT"]));
});

test.each(["critical", "register", "memory", "code", "skip"])("the same holds for --model %s", async (model) => {
  const { log } = await expectSameWithout(["--runs", 80, "--model", model], [build("tally.c"), 20_000]);
  expect(log).toContain("from a checkpoint");
});

test.each([
  ["reads", ["--stdin", numbers], "from a checkpoint"],
  ["rewrites", ["--input", data, "--output", "data"], "from a checkpoint"],
  ["creates", ["--output", "."], "from a checkpoint"],
  ["retries-with-lock", [], "afresh]"],
  ["kills-itself", [], "from a checkpoint"],
  ["replaces", ["--input", data, "--output", "data"], "afresh, as it deletes its files"],
  ["shares", [], "afresh, as it has /dev/zero (deleted) mapped for writing"],
  ["locks", [], "afresh, as it calls flock"],
  ["impatient", ["--real-time"], "afresh, as it keeps reading the clock"],
  ["knows-pid", [], "afresh, as it keeps using its process id"],
])("a program that %s gets the same outcomes", async (habit, flags, start) => {
  const { log, counts } = await expectSameWithout(["--runs", 40, "--function", "work", ...flags], [habits, habit]);
  expect(log).toContain(`[${start}`);
  expect(counts.NO_EFFECT).toBeGreaterThan(0);
  expect(counts.NO_EFFECT).toBeLessThan(40);
});

test("a run that reads the real clock only after its fault is made again from the start", async () => {
  const flags = ["--runs", 40, "--function", "work", "--real-time"];
  const { log } = await expectSameWithout(flags, [habits, "retries-in-time"]);
  expect(log).toMatch(/NO_EFFECT.*\[from a checkpoint/);
  expect(log).toMatch(/SDC.*\[afresh\]/);
  expect(log).not.toMatch(/SDC.*\[from a checkpoint/);
});

test("a register is not taken for dead where a fault handler may read it", async () => {
  expect((await injectInProcess(["--runs", 40, "--function", "work"], [habits, "faults"])).log).not.toContain(
    "dead register",
  );
});

test("a program whose path depends on the time in whole seconds is repeatable only in virtual time", async () => {
  const isRepeatable = async (...flags) =>
    (await injectInProcess(["--runs", 1, "--function", "work", ...flags], [habits, "seeds-by-time"])).summary
      .repeatable;
  expect(await Promise.all([isRepeatable("--real-time"), isRepeatable()])).toEqual([false, true]);
});

test("parallel and serial campaigns agree, and replays hold", async () => {
  const args = ["--seed", 5, "--runs", 100, "--", build("tally.c"), 20_000];
  const serial = await campaign(["-j", 1, ...args], { command: "inject" });
  const parallel = await campaign(["-j", 3, ...args], { command: "inject" });
  expect(parallel.runs).toEqual(serial.runs);
  expect(parallel.summary).toEqual(serial.summary);
  expect(serial.summary.repeatable).toBe(true);
  for (const outcome of ["SDC", "NO_EFFECT"]) {
    const { index } = serial.runs.find((run) => run.outcome === outcome);
    expect((await upset(["replay", serial.dir, index])).stdout).toContain(`The outcome held: ${outcome}`);
  }
});
