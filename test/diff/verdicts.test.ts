import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { processes } from "../../bench/processes.ts";
import { diff, diffEach, everyFourth, namesOf, reproduce, script } from "../support/diff.ts";
import { newFolder, newPath } from "../support/folders.ts";
import { fileOf } from "../support/inject.ts";
import { campaign, exported, readJson, startUpset, upset } from "../support/upset.ts";

const RANDOM = "od -An -N8 -tx8 /dev/urandom";

const LITTER = [
  "n=$(printf %0200d 0); for i in $(seq 30); do mkdir $n; cd -P $n; done 2> /dev/null; true",
  'rm -rf "$TMPDIR"',
  'mkdir "$HOME/c"; touch "$HOME/c/f"; chmod 500 "$HOME/c"',
];
let regressions;
let littering;

beforeAll(async () => {
  const pairs = {
    "beside noise": [`${RANDOM}; touch f`, RANDOM],
    "within noise": [`${RANDOM}; echo wrong`, `${RANDOM}; echo right`],
    undoing: ["echo 9 > f; echo 2 > g", "echo 1 > f; exit 1"],
  };
  regressions = await diffEach(pairs, [], 1);
  for (const run of regressions.values()) expect(run.regression, run.scenario).toBe(true);
  littering = await diffEach(Object.fromEntries(LITTER.map((body) => [body, [body, body]])));
});

test("what varies on both sides, or in B alone, is FLAKY", async () => {
  expect((await diff(RANDOM, RANDOM, [], 1)).run).toMatchObject({
    outcome: "FLAKY",
    regression: false,
    runs_per_side: 7,
  });
  expect((await diff("true", RANDOM, [], 1)).run.outcome).toBe("FLAKY");
});

test("noise does not hide a steady difference beside it", () => {
  expect(namesOf(regressions.get("beside noise"))).toEqual(["type f"]);
});

test("what A alone gets wrong most of the time is a finding, by an exact test", async () => {
  const result = await diff(`${everyFourth()} || echo wrong`, "true", ["--no-sandbox"], 1);
  expect(result.run).toMatchObject({ outcome: "DIFF", runs_per_side: 30, differences: [{ a: "wrong\n" }] });
  expect(result.run.intermittent.p).toBeLessThan(0.001);
  expect((await reproduce(result)).status).toBe(1);
});

test("failing alike is VACUOUS, unless that status is expected", async () => {
  expect((await diff("exit 1", "exit 1", [], 1)).run).toMatchObject({
    outcome: "VACUOUS",
    detail: "on both sides, exit 1",
  });
  expect((await diff("exit 1", "exit 1", ["--expect-exit", 1])).run.outcome).toBe("OK");
});

test("succeeding where B fails is BETTER, but not if A undoes what B did", async () => {
  const better = await diff("echo 1 > f; echo 2 > g", "echo 1 > f; exit 1");
  expect([better.run.outcome, namesOf(better.run)]).toEqual(["BETTER", ["exit", "type g"]]);
  expect(regressions.get("undoing").outcome).toBe("DIFF");
});

test("an entry of the allowlist excuses what it names and no more", async () => {
  const allow = [
    "--allow",
    fileOf(
      "allow.toml",
      '\ufeff[[allow]]\r\nreason = "reworded"\r\nobservable = "stderr"\r\na = "^new"\r\nb = "^old"\r\n',
    ),
  ];
  const old = "echo old >&2";
  expect((await diff("echo new >&2", old, allow)).run).toMatchObject({ outcome: "ALLOW", detail: "reworded" });
  expect((await diff("echo new >&2; echo other >&2", old, allow, 1)).run.outcome).toBe("DIFF");
  const { run } = await diff("echo new >&2; touch f", old, allow, 1);
  expect([namesOf(run), run.allowed.map(({ reason }) => reason)]).toEqual([["type f"], ["reworded"]]);
});

test.each([[[]], [["--no-sandbox"]]])("a hang is timed out, and all that it started is reaped %j", async (flags) => {
  const mark = `9${process.pid}${flags.length}`;
  const hang = `setsid sleep ${mark} & sleep ${mark}`;
  expect((await diff(hang, "true", ["--timeout", 1.5, ...flags], 1)).run).toMatchObject({
    outcome: "TIMEOUT",
    regression: true,
  });
  expect((await diff(hang, hang, ["--timeout", 0.5, ...flags], 1)).run).toMatchObject({
    outcome: "TIMEOUT",
    regression: false,
  });
  expect(processes().filter(({ command }) => command.includes(`sleep\0${mark}`))).toEqual([]);
});

test("a build cannot write outside its tree, nor see the host's network", async () => {
  const victim = join(newFolder(), "victim");
  const body = `touch "${victim}" 2> /dev/null; mount -o remount,rw / 2> /dev/null; touch "${victim}" 2> /dev/null; grep -c : /proc/net/dev`;
  const { dir } = await diff(body, body, ["--keep"]);
  expect(existsSync(victim)).toBe(false);
  expect(readFileSync(join(dir, "run_00000/a.txt"), "utf8")).toContain("stdout : 1\n");
});

const SUITE = fileOf(
  "suite.toml",
  `program = "tool"
tree = [{ path = "one" }, { path = "deep/needed", text = "x" }, { path = "two" }]
[[scenario]]
name = "s"
matrix = [["", "-a"], ["", "-b"], ["", ["-k", "2"]], ["", "-c"]]`,
);
const HAS = 'has() { case " $args " in *" $1 "*) ;; *) return 1 ;; esac; }; args="$*"';
const BROKEN = `${HAS}; has -a && has -b && [ -e deep/needed ] && exit 4; has -c && exit 4; true`;

test("findings are grouped by cause, logged, and shrunk to the fewest arguments and files", async () => {
  const result = await diff(BROKEN, "true", ["--suite", SUITE], 1);
  expect(result.summary.outcome_counts).toMatchObject({ DIFF: 10, OK: 6 });
  expect(result.summary.findings).toMatchObject([
    { count: 8, args: ["-c"], files: [] },
    { count: 2, args: ["-a", "-b"], files: ["deep/needed"] },
  ]);
  expect(readFileSync(join(result.dir, "findings.log"), "utf8").trim().split("\n")).toHaveLength(10);
  expect((await reproduce(result, 1)).stdout).toContain("-0\n+4\n");
});

test("it names the first bad build, and a replay with another suits git bisect", async () => {
  const builds = ["true", "true", `${HAS}; has -c && exit 4; true`, BROKEN, BROKEN].map((body) => script(body));
  const { summary, dir } = await campaign(["--builds", builds.join(), "--suite", SUITE], {
    command: "diff",
    status: 1,
  });
  expect(summary.findings.map(({ first_bad }) => first_bad)).toEqual([builds[2], builds[3]]);

  const [index] = summary.findings[1].examples;
  const statusWith = async (build) => (await upset(["replay", dir, index, "--a", build])).status;
  expect([await statusWith(builds[2]), await statusWith(builds[3])]).toEqual([0, 1]);
  expect((await upset(["replay", dir, index])).stdout).toContain("The outcome held: DIFF");
});

test("--loop takes systematic and seeded random scenarios in turn", async () => {
  const loop = async (seed) =>
    (await diff("true", "true", ["--suite", SUITE, "--loop", "--runs", 60, "--seed", seed])).runs;
  const [first, again, other] = [await loop(1), await loop(1), await loop(500)];
  expect(first.map(({ sweep }) => sweep)).toEqual(Array(30).fill(["systematic", "random"]).flat());
  expect(again).toEqual(first);
  expect(other.map(({ args }) => args)).not.toEqual(first.map(({ args }) => args));
});

test("Ctrl-C ends a loop with its findings shrunk", async () => {
  const dir = newPath();
  const { child, done } = startUpset([
    "diff",
    "--a",
    script(BROKEN),
    "--b",
    script("true"),
    "--suite",
    SUITE,
    "--loop",
    "--out",
    dir,
  ]);
  await once(child.stderr, "data");
  while (!existsSync(join(dir, "findings.log"))) await setTimeout(50);
  child.kill("SIGINT");
  expect((await done).status).toBe(1);
  const summary = readJson(dir, "summary.json");
  expect(summary.runs_planned).toBe((await exported(dir)).length);
  expect(summary.findings[0].reproducer).toBe("findings/001.sh");
});

test("a line that varies does not hide a steady one in the same stream", () => {
  const run = regressions.get("within noise");
  expect(run.differences).toEqual([{ observable: "stdout", path: null, a: "wrong\n", b: "right\n" }]);
});

test("B's failure excuses neither a damaged input nor an earlier step", async () => {
  expect((await diff("echo junk > in", "exit 1", ["--input", fileOf("in", "text")], 1)).run.outcome).toBe("DIFF");
  const suite = fileOf("suite.toml", '[[scenario]]\nname = "s"\nsteps = ["tool 0", "tool 1"]');
  expect((await diff("echo wrong", "echo right; exit $1", ["--suite", suite], 1)).run.outcome).toBe("DIFF");
});

test("a hang in most of A's runs is a regression", async () => {
  const { run } = await diff(`${everyFourth()} || sleep 60`, "true", ["--timeout", 0.8, "--no-sandbox"], 1);
  expect(run).toMatchObject({ outcome: "TIMEOUT", regression: true });
});

test.each(LITTER)("what a build leaves behind does not spoil later runs: %s", (body) => {
  expect(littering.get(body).outcome).toBe("OK");
});

test("a wrapper can call the real program of its own name", async () => {
  const wrapper = script('exec sort "$@"', "sort");
  const args = ["--a", wrapper, "--b", "sort", "--timeout", 5, "--", "--version"];
  expect((await campaign(args, { command: "diff" })).runs[0].outcome).toBe("OK");
});

test("an entry that names only A's lines excuses none of B's", async () => {
  const allow = fileOf("allow.toml", '[[allow]]\nreason = "noise"\nobservable = "stdout"\na = "^warning"');
  expect((await diff("printf warning", "printf answer", ["--allow", allow], 1)).run.outcome).toBe("DIFF");
});
