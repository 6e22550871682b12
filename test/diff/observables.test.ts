import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { diff, diffEach, namesOf, script } from "../support/diff.ts";
import { newFolder } from "../support/folders.ts";
import { fileOf } from "../support/inject.ts";
import { launch } from "../support/upset.ts";

const isRoot = process.getuid() === 0;
const MAKE = "printf 12345 > f; printf 12345 > g; ln -s f l; truncate -s 1M h; touch -d @1000.5 f g";

const DEEDS = [
  ["exit 3", ["exit"]],
  ["echo more", ["stdout"]],
  ["echo more >&2", ["stderr"]],
  ["printf 12346 > f; touch -d @1000.5 f", ["content f"]],
  ["rm g; mkdir g", ["type g"]],
  ["chmod 4644 f", ["mode f"]],
  ["chmod 777 .", ["mode ."]],
  ["touch -d @1000.500000001 f", ["mtime f"]],
  ["dd if=/dev/zero of=h bs=1M count=1 status=none", ["blocks h"]],
  ["ln -sfn g l", ["symlink l"]],
  ["ln -f f g", ["hardlinks f", "hardlinks g"]],
  ["setfattr -n user.a -v 1 f", ["xattrs f"]],
  ["setfacl -m u:$(id -u):r f", ["acl f"]],
  ["touch \"$(printf 'bad\\377 \\nname')\"", ["type bad\udcff \nname"]],
  ["touch ../stray", ["type ../stray"]],
  ["truncate -s 1T h", ["content h", "size h"], "no script"],
  ["chown 5:6 f", ["owner f", "group f"], "root"],
  ["mknod d c 1 3", ["type d"], "root"],
];

describe("a deed of A's", () => {
  let runs;
  beforeAll(async () => {
    const possible = DEEDS.filter(([, , needs]) => needs !== "root" || isRoot);
    runs = await diffEach(Object.fromEntries(possible.map(([deed]) => [deed, [`${MAKE}; ${deed}`, MAKE]])), [], 1);
  });

  test.for(DEEDS)("%s shows, and its script tells the builds apart", async ([deed, expected, needs], { skip }) => {
    skip(needs === "root" && !isRoot, "it needs root");
    const run = runs.get(deed);
    expect([run.outcome, run.regression, namesOf(run)]).toEqual(["DIFF", true, expected]);
    if (needs === "no script") return;
    expect((await launch(["sh", run.reproducer]).done).status).toBe(1);
    expect(await launch(["sh", run.reproducer, script(MAKE)]).done).toMatchObject({ status: 0, stderr: "" });
  });
});

test("times that only say now, the paths of the run and the build's own path are no difference", async () => {
  const body = 'sleep 0.01; touch f; mkdir -m 0 locked; ln -s "$PWD" l; date "+%F %T"; pwd; echo "$0"; pwd > where';
  expect((await diff(body, body)).run).toMatchObject({ outcome: "OK", differences: [], runs_per_side: 2 });
});

test("atime is compared only where the scenario asks", async () => {
  const flags = ["--input", fileOf("in", "text")];
  expect((await diff("cat in > /dev/null", "true", flags)).run.outcome).toBe("OK");
  expect(namesOf((await diff("cat in > /dev/null", "true", [...flags, "--atime"], 1)).run)).toEqual(["atime in"]);
});

test("inputs arrive whole and fresh for every run, are observed, and stay as they are on the host", async () => {
  const folder = newFolder();
  const name = basename(folder);
  const prepare =
    "echo one > a; ln a b; ln -s a c; truncate -s 1M d; setfattr -n user.k -v v a; chmod 640 a; touch -d @5.25 a";
  execFileSync("sh", ["-c", prepare], { cwd: folder });
  const look = `cd ${name}; stat -c '%a %h %.2Y' a; readlink c; stat -c %b d; getfattr --only-values -n user.k a; cat b`;
  const { run, dir } = await diff(`${look}; echo two >> a`, look, ["--input", folder], 1);
  expect(readFileSync(join(dir, "run_00000/a.txt"), "utf8")).toContain("640 2 5.25\na\n0\nvone\n");
  expect(namesOf(run)).toContain(`content ${name}/a`);
  expect(readFileSync(join(folder, "a"), "utf8")).toBe("one\n");
});

test("arguments, stdin and the environment reach both builds as they are", async () => {
  const flags = ["--stdin", fileOf("in", "fed {{root}}\n"), "--env", "V=a 'b", "--", "$(x)", "it's", ""];
  const result = await diff('cat; echo "$V"; [ $# = 3 ] && printf "<%s>" "$@"; true', "true", flags, 1);
  expect(result.run.differences[0].a).toBe("fed {{root}}\n[$V]\n<$(x)><it's><>");
  const reproducer = join(result.dir, result.summary.findings[0].reproducer);
  const { stdout } = await launch(["sh", reproducer], { env: { ...process.env, V: "a 'b" } }).done;
  expect(stdout).toContain("+fed {{root}}\n+a 'b\n");
});

describe("a build's cost", () => {
  const USUAL = "sleep 0.2";
  const COSTLY = {
    wall: "sleep 0.7",
    cpu: "perl -e 'do { 1 for 1 .. 1e5 } while (times)[0] < 0.3'",
    // The step ends once its helper has the memory.
    memory: `(perl -e '$x = "x" x 60e6; $| = 1; print "\\n"; select undef, undef, undef, 0.2' &) | read -r line; sleep 0.1`,
  };
  let unasked;
  let asked;
  beforeAll(async () => {
    const pairs = Object.fromEntries(Object.entries(COSTLY).map(([name, deed]) => [name, [deed, USUAL]]));
    unasked = await diffEach(pairs);
    asked = await diffEach({ ...pairs, wall: [COSTLY.wall, "true"] }, ["--cost"], 1);
  });

  test.each(Object.keys(COSTLY))("in %s is seen with --cost, and only then", (observable) => {
    expect(unasked.get(observable).outcome).toBe("OK");
    expect(namesOf(asked.get(observable))).toContain(observable);
    expect(asked.get(observable).regression).toBe(true);
  });
});
