import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { Store } from "../../dist/campaign/store.js";
import { resume, runDiff } from "../../dist/index.js";
import { findOnPath } from "../../src/host/program-path.ts";
import { optionsIn } from "../../src/suites/diff/explore/help-options.ts";
import { endsInWord, subcommandsIn, wordOperandsIn } from "../../src/suites/diff/explore/help-usage.ts";
import { edgesFor, valuesFor } from "../../src/suites/diff/explore/values.ts";
import { diff, reproduce, script } from "../support/diff.ts";
import { newPath } from "../support/folders.ts";

/** It packs FILE to FILE.p, and unpacks that with -d. `more` is a row of its help, and `fault` runs before it writes. */
function packer({ version, more, fault = ":" }) {
  return `while [ $# -gt 0 ]; do case $1 in
  --help) printf '%s\\n' 'Usage: tool [OPTION]... FILE' '  -d, --decompress  unpack' '  -b, --backup  keep the old output' \\
    '      --level=N  how hard' '  -v, --verbose  say more' '      --${more}  only here' '      --version  show the version'; exit ;;
  --version) echo "tool ${version}"; exit ;;
  -d | --decompress) unpack=1 ;; -b | --backup) backup=1 ;; --${more}) ;; -v | --verbose) echo "tool ${version} at work" ;;
  --level=[1-9]) ;; -*) echo "${more}: cannot take $1" >&2; exit 2 ;; *) break ;;
esac; shift; done
[ $# = 1 ] && [ -f "$1" ] || { echo "${more}: give one file" >&2; exit 2; }
out=$1.p; [ -z "$unpack" ] || out=\${1%.p}
[ "$out" != "$1" ] || { echo "not packed" >&2; exit 1; }
${fault}
[ -z "$backup" ] || [ ! -e "$out" ] || echo saved > "$out~"
while IFS= read -r line && [ $((n += 1)) -lt 4 ]; do echo "$line"; done < "$1" > "$out"`;
}

const OLD = packer({ version: "1.0", more: "old-flag" });
const FAULT = `[ -z "$backup" ] || [ ! -e "$out" ] || exit 23; [ -z "$unpack" ] || umask 077`;
const NEW = packer({ version: "2.0", more: "new-flag", fault: FAULT });
const RUNS = 36;
const suite = newPath("kept.toml");
let explored;

function plansIn(dir) {
  using store = Store.openToRead(dir);
  return Array.from({ length: RUNS }, (_, index) => store.run(index).plan.scenario);
}

beforeAll(async () => {
  explored = await diff(NEW, OLD, ["--explore", "--runs", RUNS, "--seed", 1, "--save-suite", suite], 1);
});

test("it finds what hangs on a starting state or a round trip, and not versions, refusals or one build's options", async () => {
  const titles = explored.summary.findings.map(({ title }) => title);
  expect(titles.toSorted()).toEqual([
    expect.stringMatching(/^with --backup, when the output exists, A exits 23 where B exits 0/),
    "with --decompress, A leaves 0600 as the mode of data.txt where B leaves 0644",
  ]);
  expect((await reproduce(explored)).status).toBe(1);
  expect(explored.runs[0]).toMatchObject({ args: [], outcome: "OK" });
  expect(explored.runs.flatMap(({ args }) => args).filter((arg) => /-flag|version/.test(arg))).toEqual([]);
});

test("a seed gives the same scenarios at any -j, and across an interruption", async () => {
  const stop = new AbortController();
  const options = { a: script(packer({ version: "2.0", more: "new-flag" })), b: script(OLD), explore: true };
  const onProgress = ({ done }) => done > 5 && stop.abort();
  const part = await runDiff({
    ...options,
    runs: RUNS,
    seed: 1,
    jobs: 2,
    out: newPath(),
    signal: stop.signal,
    onProgress,
  });
  expect(part.isComplete).toBe(false);
  const { summary } = await resume(part.dir, { jobs: 1 });
  expect([summary.runs_counted, summary.findings]).toEqual([RUNS, []]);
  expect(plansIn(part.dir)).toEqual(plansIn(explored.dir));
});

test("its saved suite gives the same outcomes", async () => {
  const { runs } = await diff(NEW, OLD, ["--suite", suite, "--only", "-b", "--repeat", 1], 1);
  const outcomes = new Map(explored.runs.map(({ scenario, outcome }) => [scenario, outcome]));
  expect(runs.length).toBeGreaterThan(3);
  expect(runs.map(({ outcome }) => outcome)).toEqual(runs.map(({ scenario }) => outcomes.get(scenario)));
});

test("an option of the manual page that A fails on is a finding, and one that A lacks is none", async ({ skip }) => {
  skip(!findOnPath("groff"), "groff is not installed");
  const build = (cases) => script(`case $1 in ${cases} -*) exit 2 ;; esac; echo done`);
  const [a, b] = [build("--broken) exit 23 ;;"), build("--broken | --gone) ;;")];
  const rows = ["broken", "gone"].map((name) => `.TP\n.B \\-\\-${name}\nIt does something.\n`);
  writeFileSync(`${b}.1`, `.TH TOOL 1\n.SH OPTIONS\n${rows.join("")}`);
  const { summary } = await runDiff({ a, b, explore: true, runs: 8, seed: 1, jobs: 1, out: newPath() });
  expect(summary.findings.map(({ title }) => title)).toEqual([expect.stringMatching(/^with --broken, A exits 23/)]);
});

test.each([
  ["echo 42", {}, /cannot learn how to call.*--record COMMAND/],
  ['echo "usage: tool KEY" >&2; exit 2', {}, /no call that .* accepts \(usage: tool KEY\)\. --input PATH/],
  ["true", { record: "tool" }, /only one of/],
  ["true", { loop: true }, /--loop does not go with --explore/],
  ["true", { saveSuite: suite }, /it exists/],
])("%s with %j is refused, with what to do", async (body, options, message) => {
  const path = script(body);
  await expect(runDiff({ a: path, b: path, explore: true, jobs: 1, out: newPath(), ...options })).rejects.toThrow(
    message,
  );
});

const HELP = `Usage: tool [-ab] [-o FILE] PATTERN [FILE]...

Commands:
  add      put a file in
  list, ls   show them
  help     print this

Options:
  -c, --color[=WHEN]     use colours; WHEN is 'always' or 'never'
  -w N, --width N        at most 80 columns
      --[no-]check       verify
  -#                     the level
  --mode {fast,small}    how to do it
  --block-size <SIZE>
          the size of a block
`;

test("help in the usual layouts is read", () => {
  const options = optionsIn([HELP], HELP.split("\n")[0]);
  const rows = options.map(({ spellings, placeholders }) => [...spellings.map(({ name }) => name), ...placeholders]);
  expect(rows.map((row) => row.join(" "))).toEqual([
    ...["-c --color WHEN", "-w --width N", "--check", "--no-check", "- #", "--mode {fast,small}", "--block-size SIZE"],
    ...["-a", "-b", "-o FILE"],
  ]);
  expect(valuesFor(options[0], HELP).named).toEqual(["always", "never"]);
  expect(valuesFor(options[5], HELP).named).toEqual(["fast", "small"]);
  expect(edgesFor(options[1])).toEqual(expect.arrayContaining(["0", "79", "81", "-1", "4294967296"]));
  expect(edgesFor(options[6])).toContain("1K");
  expect(subcommandsIn(HELP)).toEqual(["add", "list"]);
  expect(wordOperandsIn(HELP)).toEqual(["PATTERN"]);
  expect([HELP, "usage: tool [OPTIONS] FILE [QUERY]"].map(endsInWord)).toEqual([false, true]);
});

test("the explorer names none of the programs that it was tried on", () => {
  const folder = join(import.meta.dirname, "../../src/suites/diff/explore");
  const code = readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
  expect(code.join("").match(/\b(gzip|zstd|xz|lz4|tar|cp|jq|sed|grep|rg|ripgrep|rsync|sqlite3?|xsv)\b/gi)).toBeNull();
});
