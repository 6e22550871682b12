import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { build, fileOf, injectInProcess } from "../support/inject.ts";
import { upset } from "../support/upset.ts";

const misdeeds = build("misdeeds.c");
const data = fileOf("data", "precious\n");

async function outcomesOf(deed, flags = [], ...args) {
  const { runs } = await injectInProcess(
    ["--runs", 5, "--function", "answer", "--input", data, ...flags],
    [misdeeds, deed, ...args],
  );
  expect(readFileSync(data, "utf8")).toBe("precious\n");
  expect(runs.map(({ faults }) => faults.length)).toEqual([1, 1, 1, 1, 1]);
  return runs;
}

function expectAll(runs, expected) {
  expect(runs).toMatchObject(Array(5).fill(expected));
}

test.each([
  ["loop", /^HANG used too much CPU/],
  ["sleep", /^HANG slept/],
  ["fork", /^HANG (had too many threads|used too much)/],
  ["flood", /^HANG (flooded its disk|used too much CPU)/],
  ["parent", /^CRASH exited with status 7/],
  ["dig", /^NO_EFFECT/, ["--timeout", 60]],
  ["group", /^CRASH SIGKILL/],
  ["exit", /^CRASH exited with status 7/],
])("a corrupted run that does this gets an outcome: %s", async (deed, expected, flags = []) => {
  for (const { outcome, detail } of await outcomesOf(deed, flags)) expect(`${outcome} ${detail}`).toMatch(expected);
});

test.each([
  ["eat", /^HANG held too much memory/],
  ["fork", /^HANG had too many threads/],
  ["flood", /^HANG flooded its disk/],
])("with time to spare, its appetite ends it: %s", async (deed, expected) => {
  const { runs } = await injectInProcess(["--runs", 1, "--function", "answer", "--timeout", 60], [misdeeds, deed]);
  expect(`${runs[0].outcome} ${runs[0].detail}`).toMatch(expected);
});

test("it cannot write outside its folder, and what it leaves beside that is cleared away", async () => {
  const victim = fileOf("victim", "intact");
  expectAll(await outcomesOf("escape", [], victim), { outcome: "SDC", detail: expect.stringContaining("0 1") });
  expect(readFileSync(victim, "utf8")).toBe("intact");
});

test.each(["spoil", "delete", "litter"])("what it does to its input is gone by the next run: %s", async (deed) => {
  expectAll(await outcomesOf(deed), { outcome: "NO_EFFECT" });
  expectAll(await outcomesOf(deed, ["--output", "data"]), { outcome: "SDC" });
});

test("a crash keeps its place, though the program's handler raises the signal again", async () => {
  const source = expect.stringMatching(/misdeeds\.c:\d+$/);
  expectAll(await outcomesOf("handler"), { outcome: "CRASH", crash: { signal: "SIGSEGV", function: "crash", source } });
});

test("wrong output after a child's crash is not silent", async () => {
  expectAll(await outcomesOf("child"), { outcome: "CRASH", exit_code: 0, crash: { function: "crash" } });
});

test("the program's own checks outrank the crash that follows", async () => {
  expectAll(await outcomesOf("exit", ["--detected-exit", 7]), { outcome: "CORRUPTION", exit_code: 7 });
  expectAll(await outcomesOf("complain", ["--detected-pattern", "^checksum"]), {
    outcome: "CORRUPTION",
    detail: "stderr: checksum mismatch in block 3",
    crash: { signal: "SIGABRT" },
  });
});

test.each([
  ["near", [], "SDC"],
  ["near", ["--tolerance", "1e-6"], "NO_EFFECT"],
  ["far", ["--tolerance", "1e-6"], "SDC"],
  ["far", ["--absolute-tolerance", "0.2"], "NO_EFFECT"],
  ["near", ["--check", "grep -q 3.14"], "NO_EFFECT"],
  ["far", ["--check", 'grep -q 3.14 "$UPSET_STDOUT"'], "SDC"],
])("a %s miss with %j is %s", async (deed, flags, outcome) => {
  const { counts } = await injectInProcess(["--runs", 4, "--function", "answer", ...flags], [misdeeds, deed]);
  expect(counts).toEqual({ [outcome]: 4 });
});

test("a site that is never reached is not counted as masked", async () => {
  // In the preflight it goes round many times. Then the test empties the file that it counts by.
  const rounds = fileOf("rounds", "x\n".repeat(2000));
  const script = `while read -r line; do :; done < "${rounds}"`;
  const { dir } = await injectInProcess(["--runs", 1, "--module", "dash"], ["/bin/dash", "-c", script]);
  writeFileSync(rounds, "");
  const { stdout } = await upset(["replay", dir, 0]);
  expect(stdout).toContain("NO_INJECTION (site_not_reached)");
});
