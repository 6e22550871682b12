import { readFileSync, statSync } from "node:fs";
import { toBytes } from "../../host/names.js";
import type { Secrets } from "../../host/secrets.js";
import { quote } from "../../host/shell.js";
import { withVariables } from "../../host/shell-secrets.js";
import type { DiffBaseline, Difference, Reading } from "../../schemas/differential.js";
import type { Entry, Scenario } from "../../schemas/scenario.js";
import { COST_OBSERVABLES, TREE_OBSERVABLES } from "./observation.js";
import { scriptsOf } from "./programs.js";
import { argvOf, DEFAULT_TIMES, inOrder, modeOf, STEP_LIMIT_MS } from "./scenario.js";
import { markedScenario, markedText, secretsIn } from "./secrets.js";
import { quoteExpanding } from "./shell.js";
import { INTERMITTENT_RUNS } from "./significance.js";
import type { DiffVerdict } from "./spec.js";

/** A larger input, or one that holds a secret, is copied from where it was. */
const EMBEDDED_BYTES = 1024 ** 2;
const SHOWN_DIFFERENCES = 20;
const FLOOD_LIMIT = "ulimit -f 2097152 # A side floods its disk, so no file may pass 1 GiB.\n";

/** For each observable of a file, the command that prints it. */
const PROBES: Record<string, string> = {
  ...{ type: "stat -c %F", mode: "stat -c %a", owner: "stat -c %u", group: "stat -c %g", size: "stat -c %s" },
  ...{ blocks: "stat -c %b", device: "stat -c %t:%T", hardlinks: "names_of", symlink: "readlink", content: "sha1sum" },
  ...{ mtime: "time_of Y", atime: "time_of X", xattrs: "getfattr -hd -m -", acl: "getfacl -cn" },
};

const HELPERS = `# A time during the run only says "now".
time_of() { if [ "$(stat -c "%$1" "$2")" -ge "$since" ] && [ "$(stat -c "%$1" "$2")" -le "$(date +%s)" ]; then echo now; else stat -c "%.9$1" "$2"; fi; }
names_of() { find . -samefile "$1" | sort; }
replace() { P=$1 R=$2 perl -0777 -pe 's/$ENV{P}/$ENV{R}/gm'; }
lines() { P=$2 perl -ne "print $1 /\\$ENV{P}/"; }
await_port() { n=0; until grep -q ":$(printf %04X "$port") 0*:0000 0A" /proc/net/tcp || [ $((n += 1)) -gt 100 ]; do sleep 0.1; done; }
remove() { [ ! -e "$1" ] || { chmod -R u+rwx "$1"; rm -rf "$1"; }; }`;

/** Runs a command, and notes its memory, CPU time and wall time. `time` would round to a hundredth of a second. */
const METER = `METER='sub now { syscall(96, my $t = "\\0" x 16, 0); my @t = unpack "q2", $t; $t[0] * 1e3 + $t[1] / 1e3 }
open LOG, ">>", shift; $start = now(); fork or exec { $ARGV[0] } @ARGV or exit 127; wait;
syscall(98, -1, $usage = "\\0" x 144); @u = unpack "q5", $usage;
print LOG $u[4] / 1024, " ", ($u[0] + $u[2]) * 1e3 + ($u[1] + $u[3]) / 1e3, " ", now() - $start, "\\n";
exit($? & 127 ? 128 + ($? & 127) : $? >> 8)'
# Of the side $1, in the column $2: the lowest cost of $3 runs.
best() {
  for try in $(seq "$3"); do
    perform "$1" > /dev/null
    awk -v at="$2" '{ sum += $at } END { printf "%.1f\\n", sum }' "$work/cost"
  done | sort -n | head -n 1
}`;

function comment(text: string): string {
  return `# ${text.replaceAll(/\p{Cc}/gu, " ")}`;
}

function contentLines(
  path: string,
  { hole = 0, size = 0, seed = 1, text = "", from }: Entry,
  secrets: Secrets,
): string[] {
  if (from !== undefined) {
    const stats = statSync(toBytes(from));
    const content = stats.size > EMBEDDED_BYTES ? undefined : readFileSync(toBytes(from));
    if (!content?.equals(Buffer.from(secrets.hideInBytes(content)))) return [`cp ${quote(from)} ${path}`];
    const encoded = content.toString("base64").replaceAll(/.{1,100}/g, "$&\n");
    return [
      `base64 -d > ${path} << '.'\n${encoded}.`,
      ...(stats.blocks * 512 < stats.size ? [`fallocate -d ${path}`] : []),
    ];
  }
  return [
    hole > 0 ? `truncate -s ${hole} ${path}` : `: > ${path}`,
    ...(size > 0 ? [`seq ${seed} 9999999999 | head -c ${size} >> ${path}`] : []),
    ...(text === "" ? [] : [`${printed(text)} >> ${path}`]),
  ];
}

/** A shell's word cannot hold a NUL. */
function printed(text: string, quoted = quoteExpanding): string {
  const parts = text.split("\0");
  return `printf '${parts.map(() => "%s").join("\\000")}' ${parts.map(quoted).join(" ")}`;
}

function creationLines(entry: Entry, secrets: Secrets): string[] {
  const { type = "file", target = "", device = [0, 0] } = entry;
  const path = quote(`./${entry.path}`);
  const lines = {
    file: () => contentLines(path, entry, secrets),
    dir: () => (entry.path === "." ? [] : [`mkdir ${path}`]),
    symlink: () => [`ln -s -- ${quoteExpanding(target)} ${path}`],
    hardlink: () => [`ln -P ${quote(`./${target}`)} ${path}`],
    fifo: () => [`mkfifo ${path}`],
    socket: () => [`perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Local => shift)' ${path}`, `chmod 644 ${path}`],
    char: () => [`mknod ${path} c ${device.join(" ")}`],
    block: () => [`mknod ${path} b ${device.join(" ")}`],
  };
  return lines[type]();
}

function metadataLines(entry: Entry): string[] {
  const { owner, group, xattrs = {}, acl, defaultAcl, mtime, atime } = entry;
  const path = quote(`./${entry.path}`);
  const attribute = ([name, value]: [string, string]): string =>
    `setfattr -h -n ${quote(name)} -v ${value ? `0x${toBytes(value).toString("hex")}` : "''"} ${path}`;
  return [
    ...((owner ?? group) === undefined
      ? []
      : [`chown -h ${owner ?? ""}${group === undefined ? "" : `:${group}`} ${path}`]),
    ...Object.entries(xattrs).map(attribute),
    ...(entry.mode === undefined || entry.type === "symlink"
      ? []
      : [`chmod 0${modeOf(entry).toString(8).padStart(4, "0")} ${path}`]),
    ...(acl === undefined ? [] : [`setfacl --set ${acl} ${path}`]),
    ...(defaultAcl === undefined ? [] : [`setfacl -d --set ${defaultAcl} ${path}`]),
    ...(mtime === undefined ? [] : [`touch -hm -d @${mtime} ${path}`]),
    ...(atime === undefined ? [] : [`touch -ha -d @${atime} ${path}`]),
  ];
}

function treeLines({ tree }: Scenario, secrets: Secrets): string[] {
  const { created, described } = inOrder(tree);
  const stamp = (flag: string, time: number): string => `find . -depth -exec touch -h${flag} -d @${time} {} +`;
  return [
    ...created.flatMap((entry) => creationLines(entry, secrets)),
    ...[stamp("m", DEFAULT_TIMES.mtime), stamp("a", DEFAULT_TIMES.atime)],
    ...described.flatMap(metadataLines),
  ];
}

/** The script's own variables could have the same name, so it keeps a copy from its start. */
function copyOf(name: string): string {
  return `given_${name}`;
}

function takingLines(names: readonly string[]): string[] {
  return names.flatMap((name) => [
    `[ -n "\${${name}+set}" ] || { echo "set ${name} to the value that it had in the campaign" >&2; exit 2; }`,
    `${copyOf(name)}=$${name}`,
  ]);
}

/** `passed` are the secrets that the steps get as variables. */
function stepLines(scenario: Scenario, isMeasured: boolean, passed: readonly string[]): string[] {
  const exports = passed.map((name) => `export ${name}="$${copyOf(name)}" && `).join("");
  const env = Object.entries(scenario.env ?? {}).map(([name, value]) => quoteExpanding(`${name}=${value}`));
  let number = 0;
  return scenario.steps.flatMap((step) => {
    const meter = isMeasured && !step.background ? ['perl -e "$METER" "$work/cost"'] : [];
    const limit = step.background ? [] : ['timeout "$LIMIT"'];
    const words = [
      ...limit,
      ...meter,
      ...(env.length > 0 ? ["env", ...env] : []),
      ...argvOf(step, scenario).map(quoteExpanding),
    ];
    const command = `(cd ${quote(`./${step.cwd ?? ""}`)} && ${exports}exec ${words.join(" ")})`;
    if (step.background) return [`${command} < /dev/null > /dev/null 2>&1 &`, 'daemons="$daemons $!"', "await_port"];
    const fed = step.stdin === undefined ? `${command} < /dev/null` : `${printed(step.stdin, quote)} | ${command}`;
    number++;
    return [`${fed} > "$work/stdout${number}" 2> "$work/stderr${number}"`, `echo $? > "$work/exit${number}"`];
  });
}

function probeLine({ observable, path }: Difference, { observables, sortsLines }: Reading): string {
  const label = `echo ${quote(`== ${observable} ${path ?? ""}`.replaceAll("\\", "/"))}`;
  if (TREE_OBSERVABLES.has(observable)) return `${label}; ${PROBES[observable]} ${quote(`./${path}`)} 2>&1`;

  const step = path?.replace("step ", "") ?? 1;
  if (observable === "exit") return `${label}; cat "$work/exit${step}"`;
  const own = observables[observable];
  const others = observable === "stdout" ? Object.values(observables) : [];
  const filters =
    own === undefined ? others.map((pattern) => `lines unless ${quote(pattern)}`) : [`lines if ${quote(own)}`];
  const source = `normalised < "$work/${observable === "stderr" ? "stderr" : "stdout"}${step}"`;
  return `${label}; ${[source, ...filters, ...(sortsLines ? ["sort"] : [])].join(" | ")}`;
}

/** By ratio, as this may be another machine. */
function costLines({ observable, a, b }: Difference): string {
  const [column, runs] = [COST_OBSERVABLES.indexOf(observable) + 1, Number(a) < 1000 ? 5 : 2];
  const factor = Math.min(1.5, (1 + Number(a) / Number(b)) / 2).toFixed(2);
  return `b=$(best b ${column} ${runs}) a=$(best a ${column} ${runs})
if awk "BEGIN { exit !($a > ${factor} * $b) }"; then printf '%s\\n' '== ${observable}' "-$b" "+$a"; exit 1; fi
`;
}

function installLines(baseline: DiffBaseline, { fromB = [], steps, env = {} }: Scenario): string[] {
  const scriptLines = (side: "a" | "b"): string[] => {
    const scripts = scriptsOf(baseline, baseline[side]);
    const words = [...steps.flatMap(({ argv }) => argv), ...Object.values(env)].join(" ");
    // One script may start another.
    const direct = scripts.filter(([name]) => words.includes(name));
    const wanted = scripts.filter(([name]) => words.includes(name) || direct.some(([, text]) => text.includes(name)));
    return wanted.map(
      ([name, text]) =>
        `printf %s ${quote(text)} > "$work/${side}"/${quote(name)}; chmod +x "$work/${side}"/${quote(name)}`,
    );
  };
  return (["a", "b"] as const).flatMap((side) => [
    ...baseline.programs.map(
      (name) => `offer "$${fromB.includes(name) ? "B" : side.toUpperCase()}" "$work/${side}"/${quote(name)}`,
    ),
    ...scriptLines(side),
  ]);
}

/** A shell script that needs nothing of upset's. It runs both builds, prints what differs, and exits with 1 if any does. */
export function reproducer(baseline: DiffBaseline, scenario: Scenario, verdict: DiffVerdict): Buffer {
  const secrets = secretsIn(baseline);
  const mark = (text: string): string => markedText(text, secrets);
  const marked = markedScenario(scenario, secrets);
  const taken = [...secrets.values.keys()];
  const passed = taken.filter((name) => name in baseline.env && name !== "PATH");
  const differences = verdict.differences
    .slice(0, SHOWN_DIFFERENCES)
    .map((each) => (TREE_OBSERVABLES.has(each.observable) ? { ...each, path: each.path && mark(each.path) } : each));
  const costs = differences.filter(({ observable }) => COST_OBSERVABLES.includes(observable));
  const isMeasured = costs.length > 0;
  // Reading a file changes its atime, so the times are printed first.
  const probes = differences
    .filter((each) => !costs.includes(each))
    .sort((x, y) => Number(y.observable === "atime") - Number(x.observable === "atime"));
  const rules = baseline.reading.replace.map(
    ([pattern, text]) => ` |\n    replace ${quote(mark(pattern))} ${quote(text)}`,
  );
  const variables = Object.entries(baseline.env).filter(([name]) => name !== "PATH" && !taken.includes(name));
  const indented = (lines: string[]): string => lines.map((line) => `  ${line}`).join("\n");

  const script = `#!/bin/sh
${comment(secrets.hide(`${scenario.name}, lane ${scenario.lane}: ${verdict.detail}`))}
# Usage: sh THIS [A [B]]. It prints what differs, B first, and then exits with 1. It runs outside any sandbox.
${takingLines(taken)
  .map((line) => `${line}\n`)
  .join("")}A=${quote(baseline.a.path)} B=${quote(baseline.b.path)} LIMIT=${(verdict.limitMs ?? STEP_LIMIT_MS) / 1000}
[ $# -lt 1 ] || A=$(realpath -s "$1")
[ $# -lt 2 ] || B=$(realpath -s "$2")

make_tree() {
${indented(treeLines(marked, secrets))}
}

run_steps() {
${indented(stepLines(marked, isMeasured, passed))}
}

show() {
${indented([...probes.map((difference) => probeLine(difference, baseline.reading)), ":"])}
}

normalised() {
  cat${rules.join("")}
}

${isMeasured ? `${HELPERS}\n${METER}` : HELPERS}
offer() {
  if [ "$(head -c 2 "$1")" != '#!' ]; then ln -s "$1" "$2"; return; fi
  ln -s "$1" "$2.real"
  printf '#!/bin/sh\\nPATH=$UPSET_PATH exec "$(readlink "$0.real")" "$@"\\n' > "$2"
  chmod +x "$2"
}

perform() (
  remove "$work/run"; rm -f "$work/cost"; mkdir -p "$root"; cd "$root" || exit
  ln -sfn "$work/$1" "$work/bin"
  daemons='' since=$(($(date +%s) - 1))
  make_tree
  PATH=$work/bin:$PATH run_steps
  [ -z "$daemons" ] || { kill $daemons; wait; }
  if cd "$root" 2> /dev/null; then show; else echo "the tree is gone"; fi
)

${verdict.differences.some(({ a, b }) => a === "flood" || b === "flood") ? FLOOD_LIMIT : ""}umask 022
work=$(mktemp -d) || exit 2
trap 'remove "$work"' EXIT
root=$work/run/tree port=$((20000 + $$ % 10000))
${variables.map(([name, value]) => `export ${name}=${quote(value)}\n`).join("")}export HOME="$work" UPSET_ROOT="$root" UPSET_PORT=$port UPSET_PATH="$PATH:$work/bin"
mkdir "$work/a" "$work/b"
${installLines(baseline, scenario).join("\n")}

for try in $(seq ${verdict.intermittent ? INTERMITTENT_RUNS : 1}); do
  perform b > "$work/B"
  perform a > "$work/A"
  (cd "$work" && diff -a -u B A) || exit 1
done
${costs.map(costLines).join("")}echo "no difference after $try run(s) of each"
`;
  return toBytes(withVariables(script, (name) => `$${copyOf(name)}`));
}
