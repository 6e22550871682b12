import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runDiff, UsageError } from "../../dist/index.js";
import { diff, script } from "../support/diff.ts";
import { newFolder, newPath } from "../support/folders.ts";
import { fileOf } from "../support/inject.ts";
import { campaign, ROOT, refusal, upset } from "../support/upset.ts";

const tool = script("true");
const ONE = '[[scenario]]\nname = "s"\n';

test("the example compares BusyBox's tar with GNU's", async () => {
  const suite = ["--suite", join(ROOT, "examples/tar/suite.toml")];
  const same = await campaign(["--a", "tar", "--b", "tar", ...suite], { command: "diff" });
  expect(same.summary.outcome_counts.OK).toBe(26);

  const allow = ["--allow", join(ROOT, "examples/tar/busybox.toml")];
  const { summary } = await campaign(["--a", "busybox", "--b", "tar", ...suite, ...allow], {
    command: "diff",
    status: 1,
  });
  expect(summary.outcome_counts).toMatchObject({ ALLOW: 1, ERROR: 0, VACUOUS: 0 });
  expect(summary.findings.flatMap(({ differences }) => differences)).toContainEqual(
    expect.objectContaining({ observable: "mtime", path: "out/src", a: "now" }),
  );
});

test("a suite and an allowlist read the same with a byte-order mark, CRLF and names that are not ASCII", async () => {
  const suite = 'program = "tool"\n[[scenario]]\nname = "größe"\nstdin = """\nå\nb\n"""\ntree = [{ path = "日本" }]\n';
  const allow = '[[allow]]\nreason = "geändert"\nobservable = "stdout"\n';
  const runOf = async (save) => {
    const files = ["--suite", fileOf("süite.toml", save(suite)), "--allow", fileOf("alløw.toml", save(allow))];
    return { ...(await diff("ls; cat", "true", ["--seed", 1, ...files])).run, slowdown: "measured" };
  };
  const [clean, saved] = await Promise.all(
    [(text) => text, (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`].map(runOf),
  );
  expect(clean).toMatchObject({ outcome: "ALLOW", detail: "geändert", allowed: [{ a: "日本\nå\nb\n" }] });
  expect(saved).toEqual(clean);
});

test("a suite can be TypeScript, and size its fixtures by --scale", async () => {
  const suite = fileOf(
    "suite.ts",
    `export default ({ scale }: { scale: number }) => ({
      program: "tool",
      scenario: [{ name: "many", tree: Array.from({ length: scale }, (_, n: number) => ({ path: "d/" + n })) }],
    });`,
  );
  const { run } = await diff("ls d | wc -l", "true", ["--suite", suite, "--scale", 7], 1);
  expect(run.differences[0].a).toBe("7\n");
});

test("steps run in order, with their own stdin and folder, beside a daemon on a port of its own", async () => {
  const serve =
    "use IO::Socket::INET; $s = IO::Socket::INET->new(LocalAddr => qq(127.0.0.1:$ARGV[0]), Listen => 1, ReuseAddr => 1); print { $s->accept } qq(hi\\n) while 1";
  const ask = "use IO::Socket::INET; print readline IO::Socket::INET->new(qq(127.0.0.1:$ARGV[0]))";
  const suite = fileOf(
    "suite.toml",
    `program = "tool"
    [[scenario]]
    name = "s"
    matrix = [["1", "2", "3", "4", "5", "6", "7", "8"]]
    tree = [{ path = "sub", type = "dir" }]
    steps = [
      { run = ["perl", "-e", '${serve}', "{{port}}"], background = true },
      ["perl", "-e", '${ask}', "{{port}}"],
      { run = "tool > f; test -e {{root}}/sub/f", cwd = "sub", stdin = "fed" },
    ]`,
  );
  const { runs } = await diff("cat", "true", ["--suite", suite, "-j", 4, "--no-sandbox"], 1);
  for (const { differences } of runs)
    expect(differences[0]).toEqual({ observable: "content", path: "sub/f", a: '"fed"', b: '""' });
  expect((await diff("cat", "cat", ["--suite", suite])).summary.outcome_counts.OK).toBe(8);
});

test("a feature that a build lacks is a SKIP with the reason", async () => {
  const suite = fileOf("suite.toml", `skip_if = "unknown option"\n${ONE}`);
  const { run } = await diff("true", "echo '-x: unknown option' >&2; exit 1", ["--suite", suite], 1);
  expect(run).toMatchObject({ outcome: "SKIP", detail: "B lacks a feature: -x: unknown option" });
});

test("--workdir runs on that file system, and leaves nothing there", async () => {
  const workdir = newFolder();
  const body = `[ "$(stat -c %d .)" = "$(stat -c %d "${workdir}")" ]`;
  expect((await diff(body, body, ["--workdir", workdir])).run.outcome).toBe("OK");
  expect(readdirSync(workdir)).toEqual([]);
});

test("a campaign file can describe a comparison, and --list runs nothing", async () => {
  const suite = fileOf("suite.toml", `${ONE}matrix = [["", "-x"]]`);
  const file = fileOf(
    "campaign.toml",
    `kind = "diff"\nbuilds = "${tool},${tool}"\nsuite = "${suite}"\nfuzz = 0\nenv = { MODE = "fast" }`,
  );
  expect((await campaign([file], { command: "run" })).summary.outcome_counts.OK).toBe(2);
  expect((await upset(["diff", "--suite", suite, "--list"])).stdout).toBe("s\tlocal\t\ns -x\tlocal\t-x\n");
});

test.each([
  ["", /suite\.toml, "scenario" is missing/],
  [`${ONE}matrx = []`, /"scenario" 1 has no key "matrx"\. Did you mean "matrix"/],
  [`${ONE}tree = [{ path = "../up" }]`, /"scenario" 1, "tree" 1, "path" must be a relative path that stays inside/],
  [`${ONE}tree = [{ path = "f", mode = 99999 }]`, /"mode" must be octal/],
  [`${ONE}tree = [{ path = "l", type = "symlink" }]`, /must have a "target"/],
  [
    `${ONE}tree = [{ path = "l", type = "symlink", target = "/" }, { path = "l/f" }]`,
    /l\/f lies under something that is not a folder/,
  ],
  [`${ONE}matrix = [${'["a", "b", "c", "d"],'.repeat(20)}]`, /makes \d+ scenarios, and the most is 100000/],
  [`${ONE}tree = [{ path = "f", from = "absent" }]`, /"f" is "from" .*absent, and there is no such file/],
  [`${ONE}tree = [{ path = "f", from = "suite.toml", text = "x" }]`, /"from" a file, and so takes no "text"/],
  [`ignore = "("\n${ONE}`, /"ignore" 1 must be a regular expression/],
])("mistake %# in a suite is named", async (text, reason) => {
  const started = runDiff({ a: tool, b: tool, suite: fileOf("suite.toml", text), out: newPath() });
  await expect(started).rejects.toThrow(UsageError);
  await expect(started).rejects.toThrow(reason);
});

test.each([
  [["--b", tool], /--a is missing/],
  [["--a", "./absent", "--b", tool], /there is no program .*absent/],
  [["--a", tool, "--b", tool, "--only", "comand"], /--only comand matches none .* Near matches: command/],
  [["--a", tool, "--b", tool, "--input", "absent"], /--input .*absent: ENOENT/],
  [
    ["--a", tool, "--b", tool, "--allow", fileOf("allow.toml", '[[allow]]\nobservable = "exit"')],
    /"reason" is missing/,
  ],
  [["--a", tool, "--b", tool, "--allow", fileOf("allow.toml", '[[allow]]\nreason = "all"')], /"observable"/],
])("%j is refused", async (args, reason) => {
  expect(await refusal(args, { command: "diff" })).toMatch(reason);
});
