import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { newPath } from "../support/folders.ts";
import { build, fileOf, inject, injectRefusal } from "../support/inject.ts";
import { upset } from "../support/upset.ts";

const habits = build("habits.c", "-pie");
const paper = build("paper.S");

function executable(name, content) {
  const path = fileOf(name, content);
  chmodSync(path, 0o755);
  return path;
}

function forMachine(machine) {
  const bytes = readFileSync(paper);
  bytes.writeUInt16LE(machine, 18);
  return executable("foreign", bytes);
}

test.each([
  [[], ["./nothing"], /there is no program .*nothing/],
  [[], ["no-such-program"], /no program no-such-program on the PATH/],
  [[], [fileOf("plain", "text")], /is not executable/],
  [[], [executable("text", "echo")], /neither an ELF binary nor a script/],
  [[], [executable("script", "#!/bin/sh\r\necho")], /script for "\/bin\/sh\\r", which does not exist/],
  [[], [forMachine(183)], /not built for x86-64/],
  [["--function", "maskde"], [paper], /--function maskde: .* no such function.*\nNear matches: masked/],
  [["--within", "vec"], [paper], /--within vec: .*\nNear matches: vector/],
  [["--function", "on_tick"], [habits, "once"], /--function on_tick: a fault-free run never executes it/],
  [["--module", "libz"], [habits, "once"], /--module libz: .* only .*libc\.so\.6/],
  [["--model", "cosmic"], [paper], /--model must be one of result, critical/],
  [["--ignore", "("], [paper], /--ignore must be a regular expression/],
  [["--stdin", "absent"], [paper], /--stdin absent: there is no such regular file/],
  [["--input", "absent"], [paper], /--input .*absent: ENOENT/],
  [["--output", "../up"], [paper], /--output \.\.\/up: it must be relative/],
  [["--output", "absent"], [paper], /--output absent: a fault-free run of program leaves no such file/],
  [["--every", 2], [paper], /--every is for --model stuck/],
  [["--exhaustive", "--runs", 5], [paper], /--exhaustive sets the number of runs/],
  [["--exhaustive"], [habits, "once"], /--exhaustive would take \d+ runs/],
  [["--margin", 5], [paper], /--margin must be .* as in 1%/],
  [["--margin", "5%", "--runs", 5], [paper], /--runs or --margin, not both/],
  [["--check", "echo no; false"], [paper], /fault-free run of program failed: --check exited with status 1: no/],
  [["--detected-pattern", "\\d"], [habits, "once"], /already counts as caught/],
  [["--timeout", 0.01], ["sleep", 0.1], /--timeout is too short/],
  [[], [habits, "unknown"], /exited with status 2\nIf that status is right, pass --expect-exit 2/],
  [[], ["cat", "absent"], /No such file.*\n.*--input/],
  [[], ["touch", "/var/tmp/upset-test"], /Read-only.*\n.*only in its own working folder/],
])("%j on %j is refused", async (flags, command, reason) => {
  expect(await injectRefusal(flags, command)).toMatch(reason);
});

test("a loader's error is not taken for the right output", async () => {
  const library = newPath("libplugin.so");
  copyFileSync(build("plugin.c", "-pie", "-shared", "-fPIC"), library);
  const program = build("inlined.c", "-pie", "-Wl,--no-as-needed", `-L${dirname(library)}`, "-lplugin");
  rmSync(library);
  expect(await injectRefusal([], [program])).toMatch(/status 127\n.*\n.*libplugin\.so.*\nIt cannot be loaded/);
});

test("a time in whole seconds is noticed, shown, and cured by the flag that is named", async () => {
  expect(await injectRefusal([], [habits, "dates"])).toMatch(/stdout, line 1:\n +< at \d+: \d+\n +> at \d+.*--ignore/s);
  const { counts } = await inject(["--runs", 40, "--function", "work", "--ignore", "^at \\d+"], [habits, "dates"]);
  expect(counts.SDC).toBeGreaterThan(0);
  expect(counts.NO_EFFECT).toBeGreaterThan(0);
});

test("a program may fail on purpose, and one that prints nothing gets a warning", async () => {
  const { stderr } = await inject(["--runs", 3, "--expect-exit", 2], [habits, "unknown"]);
  expect(stderr).toContain("prints nothing");
});

test("a campaign whose input has changed is not replayed", async () => {
  const data = fileOf("data", "1\n");
  const { dir } = await inject(["--runs", 1, "--input", data], [paper]);
  writeFileSync(data, "2\n");
  expect(await upset(["replay", dir, 0])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("data has changed"),
  });
});
