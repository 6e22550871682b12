import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { argvOf } from "../../src/experiments/differential/scenario.ts";
import { toSpec } from "../../src/suites/rsync/options.ts";
import { source } from "../../src/suites/rsync/suite.ts";

const { scenarios } = await source.load(toSpec({ rootExtra: true }, true));

/** The options of the manual that no scenario passes, and why. */
const LEFT_OUT = {
  "--help": "it prints text that differs between any two versions",
  "--version": "the same",
  "--ipv6": "a sandbox may have no IPv6, and all servers listen on 127.0.0.1",
  "--copy-devices": "it needs a device that can be opened and has content, and the sandbox has none",
  "--write-devices": "the same",
  "--old-d": "it is another name for --old-dirs",
  "--no-i-r": "it is another name for --no-inc-recursive",
  "--no-OPTION": "it is a pattern, not an option",
};

/** Each row of the installed rsync's summary of its manual, with all its spellings. */
function optionsOfManual() {
  const help = ["--help", "--daemon --help"].map((args) =>
    execFileSync("rsync", args.split(" "), { encoding: "utf8" }),
  );
  const rows = help
    .join("")
    .split("\n")
    .filter((line) => /^-/.test(line));
  return rows.map((row) =>
    row
      .split(/ {2,}| (?=[a-z])/)[0]
      .split(", ")
      .map((name) => name.replace(/[= ].*/, "")),
  );
}

test("every option of the manual is passed, or has a reason not to be", () => {
  const words = scenarios.flatMap((each) => each.steps.flatMap((step) => argvOf(step, each)));
  const passed = new Set(words.map((word) => (word.startsWith("-M") ? "-M" : word.replace(/=.*/s, ""))));
  const rows = optionsOfManual();
  expect(rows.length).toBeGreaterThan(140);
  expect(rows.filter((names) => !names.some((name) => passed.has(name) || name in LEFT_OUT))).toEqual([]);
  expect(Object.keys(LEFT_OUT).filter((name) => passed.has(name))).toEqual([]);
});

test("all has more scenarios than abdiff's, each named once, on every lane", () => {
  expect(scenarios.length).toBeGreaterThan(1278);
  const names = scenarios.map(({ name, lane }) => `${name} ${lane}`);
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
  const both = ["ssh", "daemon", "tcpdaemon", "tcpdaemon-auth", "rrsync"].flatMap((name) => [
    `${name}-push`,
    `${name}-pull`,
  ]);
  expect(scenarios.map(({ lane }) => lane)).toEqual(
    expect.arrayContaining(["local", ...both, "ssh-push-b-server", "daemon-pull-b-client"]),
  );
});
