// Whether a run with no fault in it is fit to judge others by, and what to tell the user if it is not.
import { basename } from "node:path";
import { ROOM_HINT } from "../../../host/inputs.js";
import { accessHint } from "../../../host/sandbox.js";
import type { Facts } from "../../../schemas/inject.js";
import type { Ended } from "../run/run.js";
import { FILES } from "../server/files.js";
import { errorLinesIn } from "./client-output.js";
import type { Difference } from "./compare.js";
import { logEnd, userHint } from "./log-end.js";
import type { OutputJudge } from "./output-judge.js";
import {
  bytesIn,
  isLog,
  MOST_OUTPUT_BYTES,
  MOST_TEXT_BYTES,
  type Outputs,
  outputName,
  STREAMS,
  streamsOf,
} from "./outputs.js";
import { keepsOutputs } from "./settings.js";
import { contentsOf, digestOf } from "./stored-outputs.js";

const MIB = 1024 ** 2;
/** Of outputs that the store keeps whole. Longer ones have to repeat exactly, and it keeps their digest. */
const MOST_KEPT_BYTES = 64 * MIB;
const SHOWN_DIFFERENCES = 5;

function ending(outputs: Outputs): string {
  const said = outputs.get("stderr")?.size ? "stderr" : "stdout";
  return logEnd(`Its ${said}`, outputs.get(said)?.bytes);
}

/** The last to have been started of each kind. */
function serverLogs(outputs: Outputs, { served }: Ended): string {
  if (!served) return "";
  const said = (name: string): string => logEnd(name, outputs.get(name)?.bytes);
  const streams = served.client ? [STREAMS, FILES.verifyReplica, FILES.verify].map(([, errors]) => errors) : [];
  return [FILES.commands, FILES.beside, ...streams, FILES.server, FILES.restart].map(said).join("");
}

function adviceOn(failure: string, { end, served }: Ended): string {
  if (end.kind === "timeout" && end.limit === "readiness") return "\nIf it needs longer to start, pass a --timeout.";
  if (end.kind === "timeout" && served?.phase === "stopping") {
    return "\nIt has to end at SIGTERM, or at the command that --stop gives. If it needs longer, pass a --timeout.";
  }
  if (end.kind === "timeout" && end.limit === "wallMs")
    return `\nIt ${end.reason}. If it needs that long, pass a longer --timeout.`;
  if (/No space left on device/.test(failure)) return ROOM_HINT;
  if (/Read-only file system/.test(failure)) {
    return "\nA run may write only in its own working folder, and in $TMPDIR. Give it relative paths.";
  }
  if (/error while loading shared libraries/.test(failure)) {
    return "\nIt cannot be loaded. LD_LIBRARY_PATH is passed on, and has to hold absolute paths.";
  }
  if (/No such file|not found|cannot open/i.test(failure)) {
    return "\nEach run has a fresh working folder. Name the files that it reads with --input, even those that are an --output too.";
  }
  if (served?.phase === "starting" && end.kind === "exited" && end.code === 0) {
    return "\nA server has to stay in the foreground.";
  }
  const last = served ? served.client : end;
  if (last?.kind !== "exited" || last.code === 0) return userHint(failure);
  return accessHint(failure) || userHint(failure) || `\nIf that status is right, pass --expect-exit ${last.code}.`;
}

function variation(differences: readonly Difference[]): string {
  const shown = differences.slice(0, SHOWN_DIFFERENCES).map(({ name, summary, lines }) => {
    if (!lines) return `  ${summary}`;
    return `  ${name}, line ${lines.number}:\n    < ${lines.expected.trimEnd()}\n    > ${lines.found.trimEnd()}`;
  });
  const advice = [
    ...(differences.some(({ lines }) => lines) ? ["--ignore REGEX to cut out what varies, such as a time"] : []),
    ...(differences.some(({ isNumeric }) => isNumeric) ? ["--tolerance to let numbers differ a little"] : []),
    "--check COMMAND to judge the output yourself, in place of comparing stdout and stderr",
  ];
  return `${shown.join("\n")}\nEvery run would look corrupted. Pass one of these:\n  ${advice.join("\n  ")}`;
}

/** Which limit of upset's a run has met, if any. */
function limitMet({ comparison }: OutputJudge, outputs: Outputs): string | undefined {
  const most = comparison.isLenient ? MOST_TEXT_BYTES : MOST_OUTPUT_BYTES;
  const [name] = [...outputs].find(([each, { size }]) => size > most && comparison.isCompared(each)) ?? [];
  if (name === undefined) return undefined;
  const limit = `${Math.round(most / MIB)} MiB that upset can compare${comparison.isLenient ? " with --ignore or --tolerance" : ""}`;
  return `writes more to ${name} than the ${limit}. Judge it with --check instead.`;
}

/** Without the outputs in the store, each worker compares with a fault-free run of its own. */
function variesTooLong({ expected, spec, comparison }: OutputJudge, outputs: Outputs): boolean {
  if (!expected || !keepsOutputs(spec.oracle) || bytesIn(expected) <= MOST_KEPT_BYTES) return false;
  return digestOf(expected, comparison) !== digestOf(outputs, comparison);
}

/** What is wrong with a run that had no fault, if anything. The first such run becomes the one that others must match. */
export async function faultFreeProblem(judge: OutputJudge, ended: Ended): Promise<string | undefined> {
  const outputs = judge.read(ended.end);
  const program = basename(judge.spec.argv[0] ?? "");
  const limit = limitMet(judge, outputs);
  if (limit !== undefined) return `a fault-free run of ${program} ${limit}`;

  const { verdict, differences } = await judge.check(ended, outputs, true);
  const logs = serverLogs(outputs, ended);
  if (differences.length > 0 && verdict.outcome === "SDC") {
    return `two fault-free runs of ${program} differ:\n${variation(differences)}${logs}`;
  }
  if (verdict.outcome === "ERROR") return `a fault-free run of ${program} cannot be judged: ${verdict.detail}`;
  if (verdict.outcome === "CORRUPTION") {
    return `a fault-free run of ${program} already counts as caught (${verdict.detail}), so every run would`;
  }
  if (verdict.outcome !== "NO_EFFECT") {
    const failure = `a fault-free run of ${program} failed: ${verdict.detail ?? verdict.outcome}${ended.served ? logs : ending(outputs)}`;
    return failure + adviceOn(failure, ended);
  }

  if (variesTooLong(judge, outputs)) {
    return `the output of ${program} varies, and may then be at most ${MOST_KEPT_BYTES / MIB} MiB. Judge it with --check instead.`;
  }

  const missing = judge.spec.oracle.outputs.find(
    (path) => !outputs.has(outputName(path)) && !outputs.has(`${outputName(path)}/`),
  );
  if (missing !== undefined)
    return `--output ${missing}: a fault-free run of ${program} leaves no such file in its folder`;
  judge.expected ??= outputs;
  return undefined;
}

export function outputCaveats({ expected = new Map(), spec: { oracle, server } }: OutputJudge): string[] {
  const [said] = String(streamsOf(expected).stderr.subarray(0, 200)).trim().split("\n", 1);
  const [error] = errorLinesIn(expected.get("stdout")?.bytes ?? Buffer.alloc(0));
  const printed = new Map([...expected].filter(([name]) => !isLog(name)));
  const isBlind = bytesIn(printed) === 0 && oracle.check === undefined && oracle.module === undefined;
  return [
    ...(said ? [`a fault-free run writes to stderr, and that is taken for right: ${said}`] : []),
    ...(server && error
      ? [`a fault-free driver gets an error, and that is taken for right: ${error.slice(0, 200)}`]
      : []),
    ...(isBlind ? ["a fault-free run prints nothing. To compare the files that it writes, pass --output."] : []),
  ];
}

/** What the baseline keeps of the outputs, so that every worker judges by the same. */
export function outputsRecord({ expected = new Map(), comparison, spec }: OutputJudge): Facts["outputs"] {
  const isKept = keepsOutputs(spec.oracle) && bytesIn(expected) <= MOST_KEPT_BYTES;
  return isKept ? { contents: contentsOf(expected) } : { digest: digestOf(expected, comparison) };
}
