// From a recorded call to the scenario that repeats it.
import { type RecordedCall, type Recording, TEMPORARY } from "../../../experiments/differential/recording/recorder.js";
import { ARGS, FEEDER } from "../../../experiments/differential/scenario.js";
import { PIPE_BYTES } from "../../../experiments/differential/streams.js";
import { fromBytes } from "../../../host/names.js";
import { quote } from "../../../host/shell.js";
import type { Entry, Scenario, Step } from "../../../schemas/scenario.js";
import { keepingBuilds } from "../suite-file.js";

const ROOT = "{{root}}";
const STDIN_FILE = ".upset-stdin";
const USUAL_UMASK = "0022";
/** A longer text is a file of the campaign's, and not a part of each scenario. */
const MOST_TEXT_BYTES = 1024;
const MOST_NAME = 100;
/** A shell sets these for itself. */
const NOT_PASSED = /^(PWD|OLDPWD|SHLVL|_|UPSET_\w+)$/;
const ABOUT_ITSELF = /^(--?(help|usage|version)|help|version)$/;
/** A shell adds this to the number of a signal. */
const KILLED = 128;
const [SIGINT, SIGKILL, SIGPIPE, SIGTERM] = [2, 9, 13, 15];

export interface Replaying {
  recording: Recording;
  program: string;
  /** The campaign's PATH. */
  path: string;
  /** Gives the file that holds the content of this key. */
  fileFor(key: string): string;
}

/** With the recording's folders as those of any run. */
function placed(text: string, { root, tmp }: Recording): string {
  return text.replaceAll(root, ROOT).replaceAll(tmp, `${ROOT}/${TEMPORARY}`);
}

/** Undefined if it is outside the tree. */
function inTree(path: string, recording: Recording): string | undefined {
  const own = placed(path, recording);
  return own === ROOT ? "." : own.startsWith(`${ROOT}/`) ? own.slice(ROOT.length + 1) : undefined;
}

/** Undefined unless a suite could hold it as text, with no placeholder that it did not mean. */
function textOf(key: string, { contents }: Recording, mostBytes: number): string | undefined {
  const content = contents.get(key);
  const text = content && !content.isSparse && content.bytes.length <= mostBytes ? fromBytes(content.bytes) : undefined;
  return text === undefined || /[\0\p{Cs}]|\{\{/u.test(text) ? undefined : text;
}

function entryFor({ from, target, ...entry }: Entry, { recording, fileFor }: Replaying): Entry {
  if (from === undefined) return target === undefined ? entry : { ...entry, target: placed(target, recording) };
  const text = textOf(from, recording, MOST_TEXT_BYTES);
  return text === undefined ? { ...entry, from: fileFor(from) } : { ...entry, text: placed(text, recording) };
}

/** The variables that the command has set or changed. */
function environmentOf(
  { env }: RecordedCall,
  { recording, path }: Replaying,
  hasTemporary: boolean,
): Record<string, string> {
  const isOwn = ([name, value]: [string, string]): boolean =>
    /^[A-Za-z_]\w*$/.test(name) &&
    !NOT_PASSED.test(name) &&
    (value !== recording.env[name] || (hasTemporary && value === recording.tmp));
  const withoutStandIn = (value: string): string =>
    value
      .split(":")
      .filter((folder) => folder !== recording.bin)
      .join(":");
  const own = Object.entries(env)
    .filter(isOwn)
    .map(([name, value]) => [name, placed(name === "PATH" ? withoutStandIn(value) : value, recording)]);
  return keepingBuilds(Object.fromEntries(own), path);
}

/** The step, and the file that it takes its stdin from, if the tree lacks that. */
function stepOf(call: RecordedCall, replaying: Replaying): { step: Step; files: Entry[] } {
  const { recording, program } = replaying;
  const { stdin: input, umask, env } = call;
  const cwd = inTree(call.cwd, recording);
  const text = input?.isPiped ? textOf(input.content, recording, PIPE_BYTES) : undefined;
  const stdin = text?.includes(recording.root) || text?.includes(recording.tmp) ? undefined : text;
  const own = input?.path === undefined ? undefined : inTree(input.path, recording);
  const isFed = input !== undefined && stdin === undefined;
  const files = isFed && own === undefined ? [entryFor({ path: STDIN_FILE, from: input.content }, replaying)] : [];

  const unset = Object.keys(recording.env).filter(
    (name) => !(name in env) && !NOT_PASSED.test(name) && name !== "PATH",
  );
  const before = [
    ...(cwd === undefined ? [`cd ${quote(call.cwd)}`] : []),
    ...(umask === USUAL_UMASK ? [] : [`umask ${umask}`]),
    ...(unset.length === 0 ? [] : [`unset ${unset.join(" ")}`]),
  ];
  const place = { cwd: cwd === "." ? undefined : cwd, stdin };
  if (!isFed && before.length === 0) return { step: { argv: [program, ARGS], ...place }, files };

  const source = quote(`${ROOT}/${own ?? STDIN_FILE}`);
  const start = `exec ${quote(program)} ${ARGS}`;
  const fed = !isFed ? start : input.isPiped ? `${FEEDER} ${source} | ${start}` : `${start} < ${source}`;
  return { step: { argv: [[...before, fed].join(" && ")], isShell: true, ...place }, files };
}

function whySkipped({ args, status, problem, tree }: RecordedCall): string | undefined {
  if (problem !== undefined) return `it could not be recorded: ${problem}`;
  if (status === undefined || [SIGINT, SIGKILL, SIGPIPE, SIGTERM].includes(status - KILLED)) {
    return "the recorded command ended it, or stopped reading from it";
  }
  if (args.length === 1 && ABOUT_ITSELF.test(args[0] ?? "")) return "it prints the program's help or version";
  const fifos = tree.filter(({ type }) => type === "fifo").map(({ path }) => path.split("/").at(-1));
  const isShared = (arg: string): boolean =>
    /\/(dev|proc\/self)\/fd\/([3-9]|\d\d)/.test(arg) || fifos.includes(arg.split(/[/=]/).at(-1));
  const shared = args.find(isShared);
  return shared && `another process was at the other end of ${shared}`;
}

export function scenarioOfCall(call: RecordedCall, index: number, replaying: Replaying): Scenario {
  const { recording, program } = replaying;
  const args = call.args.map((arg) => placed(arg, recording));
  const isTemporary = ({ path }: Entry): boolean => path.startsWith(`${TEMPORARY}/`);
  const hasTemporary =
    call.tree.some(isTemporary) || [call.cwd, ...call.args].some((word) => word.includes(recording.tmp));
  const entries = call.tree.filter(({ path }) => hasTemporary || path !== TEMPORARY);
  const { step, files } = stepOf(call, replaying);
  const skip = whySkipped(call);
  return {
    name: `call ${index + 1}: ${[program, ...args]
      .map(quote)
      .join(" ")
      .slice(0, MOST_NAME)
      .replace(/\p{Cs}$/u, "")}`,
    ...{ sweep: "recorded", lane: "local", args, steps: [step], skip },
    tree: skip === undefined ? [...entries.map((entry) => entryFor(entry, replaying)), ...files] : [],
    env: environmentOf(call, replaying, hasTemporary),
    expectExit: call.status ? [call.status] : [],
  };
}
