import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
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

test("every option that takes a number or a size gets 0", () => {
  const help = execFileSync("rsync", ["--help"], { encoding: "utf8" });
  const numeric = help.match(/^--[\w-]+(?==(NUM|SIZE|SECONDS|RATE|MINS|PORT)\b)/gm);
  const passed = new Set(scenarios.flatMap(({ args }) => args));
  expect(numeric.length).toBeGreaterThan(12);
  // There is no protocol 0, and the two ends race to say so.
  expect(numeric.filter((name) => !passed.has(`${name}=0`))).toEqual(["--protocol"]);
});

const CONFIG_MANUAL = "/usr/share/man/man5/rsyncd.conf.5.gz";

test.for(["push", "pull"])("every parameter of rsyncd.conf has several values in a %s", (direction, { skip }) => {
  skip(!existsSync(CONFIG_MANUAL), `there is no ${CONFIG_MANUAL}`);
  const [, section] = /GLOBAL PARAMETERS"(.*)CONFIG DIRECTIVES"/s.exec(gunzipSync(readFileSync(CONFIG_MANUAL)));
  const headings = section.match(/^\.IP "\\fB.*/gm).join("");
  const parameters = headings.match(/(?<=\\fB).*?(?=\\fP)/g).map((name) => name.replaceAll("\\", ""));
  const settings = new Set(
    scenarios
      .filter(({ lane }) => lane.includes(direction))
      .flatMap(({ tree }) => tree.find(({ path }) => path === "etc/rsyncd.conf")?.text.split("\n") ?? []),
  );
  const valuesOf = (name) => [...settings].filter((setting) => setting.startsWith(`${name} =`));
  expect(parameters.length).toBeGreaterThan(50);
  expect(parameters.filter((name) => valuesOf(name).length < 2)).toEqual([]);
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
