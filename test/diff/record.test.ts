import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { runDiff } from "../../dist/index.js";
import { diff, reproduce, script } from "../support/diff.ts";
import { newFolder, newPath } from "../support/folders.ts";
import { exported, readJson } from "../support/upset.ts";

/** Each shows one thing that a call is given. A prints it, and B does not, so that the difference is what it saw. */
const SHOWING = `case $1 in
  file) cat "$2" ;; stdin) cat ;; line) read -r line; echo "$line" ;; sum) cksum ;; words) printf '[%s]' "$@" ;;
  place) echo "\${PWD##*/} $(umask) \${NOTE-unset} \${TZ-unset}" ;; links) stat -c '%h %a %Y' one; readlink link ;;
  fail) exit 3 ;; endless) yes ;; --version) echo "tool 1.0" ;;
esac`;
const [A, B] = [SHOWING, `[ "$1" = endless ] && exec yes; { ${SHOWING}; } > /dev/null`];

const CALLS = [
  ["echo 1 > f; tool file f", "1\n"],
  ["echo 2 > f; tool file f; rm f", "2\n"],
  ["echo piped | tool stdin", "piped\n"],
  ["tool stdin < given", "from the folder\n"],
  ["printf '1\\n2\\n' | { tool line; read -r rest; [ $rest = 2 ]; }", "1\n"],
  ["head -c 70000 /dev/zero | tool sum", "1774371287 70000\n"],
  [`tool words "it's" '' '$x *'`, "[words][it's][][$x *]"],
  ["mkdir sub; (cd sub; umask 027; unset TZ; NOTE=set tool place)", "sub 0027 set unset\n"],
  ['d=$(mktemp -d); echo temporary > $d/t; tool file $d/t; rm -r "$d"', "temporary\n"],
  ["touch -d @5 one; chmod 600 one; ln one two; ln -s two link; tool links", "2 600 5\ntwo\n"],
];
const OTHERS = ["tool fail || true", "tool --version", "tool endless | head -n 1"];
const suite = newPath("kept.toml");
let recorded;

beforeAll(async () => {
  const cwd = newFolder();
  writeFileSync(join(cwd, "given"), "from the folder\n");
  writeFileSync(join(cwd, "check.sh"), ["set -e", ...CALLS.map(([line]) => line), ...OTHERS].join("\n"));
  const options = { a: script(A), b: script(B), cwd, jobs: 1, out: newPath() };
  const { dir } = await runDiff({ ...options, record: "sh check.sh", saveSuite: suite });
  recorded = { dir, summary: readJson(dir, "summary.json"), runs: await exported(dir) };
});

test("each call is a scenario, with its arguments, variables, stdin, folder and the files of that moment", async () => {
  const shown = recorded.runs.slice(0, CALLS.length).map(({ differences }) => differences.map(({ a }) => a).join());
  expect(shown).toEqual(CALLS.map(([, printed]) => printed));
  expect(recorded.runs.slice(CALLS.length).map(({ outcome }) => outcome)).toEqual(["OK", "SKIP", "SKIP"]);
  expect((await reproduce(recorded)).status).toBe(1);
});

test("its saved suite shows the same", async () => {
  const { dir } = await diff(A, A, ["--suite", suite, "--keep", "--repeat", 1]);
  for (const [index, [, printed]] of CALLS.entries()) {
    expect(readFileSync(join(dir, `run_0000${index}/a.txt`), "utf8")).toContain(`stdout : ${printed}\n`);
  }
});

test("a command that never calls the build is refused, with what to do", async () => {
  const options = { a: script("true"), b: script("true"), cwd: newFolder(), jobs: 1, out: newPath() };
  await expect(runDiff({ ...options, record: "./tool x" })).rejects.toThrow(/never called tool.*PATH.*127.*--input/s);
});
