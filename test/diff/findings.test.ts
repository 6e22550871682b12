import { join } from "node:path";
import { expect, test } from "vitest";
import { runsToConfirm, suspectedCosts } from "../../src/experiments/differential/cost.ts";
import { shareCause } from "../../src/experiments/differential/kinship.ts";
import { titleOf } from "../../src/experiments/differential/title.ts";
import { diff, namesOf, reproduce } from "../support/diff.ts";
import { fileOf } from "../support/inject.ts";

function difference(observable, a, b, path = null) {
  return { observable, path, a, b };
}

test.each([
  [[difference("exit", 23, 0)], "A exits 23 where B exits 0"],
  [
    [difference("exit", "SIGSEGV", 0), difference("stderr", 'open "f" (in m) failed\n', "")],
    'A dies of SIGSEGV where B exits 0, and says "open "f" (in m) failed"',
  ],
  [[difference("type", null, "symlink", "out/l")], "A does not leave the symbolic link out/l, which B does"],
  [
    [difference("mtime", "now", "1577836800.500000000", "f"), difference("owner", 0, 5, "f")],
    "A leaves the time of the run as the modification time of f where B leaves 2020-01-01 00:00:00.5; it also differs in owner",
  ],
  [[difference("stdout", "1\n2\n", "2\n1\n")], "A prints the same lines on stdout as B, in another order"],
  [[difference("stdout", "1", "1\n")], "A does not end its stdout with a newline, unlike B"],
  [[difference("cpu", 28, 5)], "A takes 5.6 times as much CPU time (28 ms where B takes 5 ms)"],
])("a title says what changed and when: %j", (differences, change) => {
  const scenario = { args: ["--backup"], lane: "local" };
  expect(titleOf(differences, { scenario, alternatives: [], isIntermittent: false })).toBe(`with --backup, ${change}`);
});

test("one cause is one finding, and its offered entries excuse it and no other", async () => {
  const suite = fileOf("suite.toml", '[[scenario]]\nname = "s"\nmatrix = [["-a", "-b", "-c"], ["x", "y [*]"]]');
  const broken = `case $1 in -c) echo "$2" > made ;; *) echo "cannot read the index of '$2'" >&2; exit 3 ;; esac`;
  const { summary, dir } = await diff(broken, "true", ["--suite", suite], 1);
  expect(summary.findings.map(({ count, title }) => [count, title])).toEqual([
    [4, `in the scenario "s", A exits 3 where B exits 0, and says "cannot read the index of ''"`],
    [2, "with -c, A leaves the file made, which B does not"],
  ]);

  const [first, second] = ["001", "002"].map((name) => ["--allow", join(dir, `findings/${name}.allow.toml`)]);
  const partly = await diff(broken, "true", ["--suite", suite, ...first], 1);
  expect(partly.summary.outcome_counts).toMatchObject({ ALLOW: 4, DIFF: 2 });
  const worse = await diff(broken.replace("exit 3", "exit 4"), "true", ["--suite", suite, ...first, ...second], 1);
  expect(worse.summary.outcome_counts).toMatchObject({ ALLOW: 2, DIFF: 4 });
});

test("among explored scenarios, one that only adds to another's needs has its cause, unless it says otherwise", () => {
  const failing = (needs, said = "", status = 1) => ({
    ...{ needs, scenario: { lane: "local" } },
    differences: [difference("exit", status, 0), ...(said ? [difference("stderr", said, "")] : [])],
  });
  const plain = failing(["-n"], "not replacing it");
  expect(shareCause(plain, failing(["-n", "-v"]), true)).toBe(true);
  expect(shareCause(plain, failing(["-n", "-v"], "", 2), true)).toBe(false);
  expect(shareCause(plain, failing(["-n", "-v"], "out of memory"), true)).toBe(false);
  expect(shareCause(plain, failing(["-v"]), true)).toBe(false);
});

test("a difference that shows only beside a commoner one is a finding of its own", async () => {
  const [a, b] = ['echo new > f; [ "$1" != --own ] || chmod 600 f', "echo old > f"];
  const flags = ["--record", "tool; rm f; tool -x; rm f; tool --own", "--input", fileOf("unused", "")];
  const { summary } = await diff(a, b, flags, 1);
  expect(summary.findings.map(({ count, title }) => [count, title])).toEqual([
    [2, 'A leaves "new\\n" in f where B leaves "old\\n"'],
    [1, "with --own, A leaves 0600 as the mode of f where B leaves 0644"],
  ]);
});

test("a short scenario is repeated until its ratio is no noise", () => {
  const costs = (...times) => times.map((ms) => ({ memory: 1, cpu: ms, wall: 1 }));
  expect(runsToConfirm(costs(28, 30), costs(5, 5))).toBe(11);
  expect(suspectedCosts(costs(28, 30), costs(5, 5))).toEqual([difference("cpu", 28, 5)]);
  expect(suspectedCosts(costs(28, 9), costs(5, 5))).toEqual([]);
  expect(suspectedCosts(costs(1.5, 1.5), costs(0.5, 0.5))).toEqual([]);
});

test("a slowdown far under 250 ms is a regression with --cost, and a caveat without", async () => {
  const slow = "i=0; while [ $((i += 1)) -lt 15000 ]; do :; done";
  const measured = await diff(slow, "true", ["--cost"], 1);
  expect(namesOf(measured.run)).toContain("cpu");
  expect((await reproduce(measured)).status).toBe(1);

  const { run, summary } = await diff(slow, "true");
  expect(run.outcome).toBe("OK");
  expect(summary.caveats.join()).toMatch(/A is slower: .* --cost was off/);
});
