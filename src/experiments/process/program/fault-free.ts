import { createHash } from "node:crypto";
import { basename } from "node:path";
import { accessHint } from "../../../host/sandbox.js";
import type { Difference, Outputs } from "../oracle/compare.js";
import { bytesIn, MOST_OUTPUT_BYTES, outputName, streamsOf } from "../oracle/outputs.js";
import { keepsOutputs } from "../oracle/settings.js";
import type { Finished, Rig } from "./rig.js";
import type { Facts } from "./spec.js";

const SHOWN_LINES = 10;
const SHOWN_DIFFERENCES = 5;

function ending(outputs: Outputs): string {
  const said = outputs.get("stderr")?.length ? "stderr" : "stdout";
  const tail = String(outputs.get(said)?.subarray(-2000) ?? "").trimEnd();
  return tail && `\nIts ${said} ends:\n  ${tail.split("\n").slice(-SHOWN_LINES).join("\n  ")}`;
}

function adviceOn(failure: string, { end }: Finished): string {
  if (/Read-only file system/.test(failure)) {
    return "\nA run may write only in its own working folder, and in $TMPDIR. Give it relative paths.";
  }
  if (/error while loading shared libraries/.test(failure)) {
    return "\nIt cannot be loaded. LD_LIBRARY_PATH is passed on, and has to hold absolute paths.";
  }
  if (/No such file|not found|cannot open/i.test(failure)) {
    return "\nEach run has a fresh working folder. Name the files that it reads with --input, even those that are an --output too.";
  }
  if (end.kind !== "exited" || end.code === 0) return "";
  return accessHint(failure) || `\nIf that status is right, pass --expect-exit ${end.code}.`;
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

/** What is wrong with a run that had no fault, if anything. The first such run becomes the one that others must match. */
export async function faultFreeProblem(rig: Rig, finished: Finished): Promise<string | undefined> {
  const { outputs } = finished;
  const program = basename(rig.spec.argv[0] ?? "");
  if (bytesIn(outputs) >= MOST_OUTPUT_BYTES) {
    return `${program} writes more than the ${MOST_OUTPUT_BYTES / 1024 ** 2} MiB of output that upset can compare`;
  }

  const { verdict, differences } = await rig.examine(finished);
  if (differences.length > 0) return `two fault-free runs of ${program} differ:\n${variation(differences)}`;
  if (verdict.outcome === "CORRUPTION") {
    return `a fault-free run of ${program} already counts as caught (${verdict.detail}), so every run would`;
  }
  if (verdict.outcome !== "NO_EFFECT") {
    const failure = `a fault-free run of ${program} failed: ${verdict.detail ?? verdict.outcome}${ending(outputs)}`;
    return failure + adviceOn(failure, finished);
  }

  const missing = rig.spec.oracle.outputs.find(
    (path) => !outputs.has(outputName(path)) && !outputs.has(`${outputName(path)}/`),
  );
  if (missing !== undefined)
    return `--output ${missing}: a fault-free run of ${program} leaves no such file in its folder`;
  rig.expected ??= outputs;
  return undefined;
}

export function caveatsOn({ expected = new Map(), spec: { oracle } }: Rig, { leftRunning }: Finished): string[] {
  const [said] = String(streamsOf(expected).stderr.subarray(0, 200)).trim().split("\n", 1);
  const isBlind = bytesIn(expected) === 0 && oracle.check === undefined && oracle.module === undefined;
  return [
    ...(said ? [`a fault-free run writes to stderr, and that is taken for right: ${said}`] : []),
    ...(isBlind ? ["a fault-free run prints nothing. To compare the files that it writes, pass --output."] : []),
    ...(leftRunning ? ["a run ends with its first process, and this one leaves others running. They are killed."] : []),
  ];
}

/** What the baseline keeps of the outputs, so that every worker judges by the same. */
export function outputsRecord({ expected = new Map(), examiner: { comparison }, spec }: Rig): Facts["outputs"] {
  if (keepsOutputs(spec.oracle)) {
    return { contents: [...expected].map(([name, bytes]) => [name, bytes.toString("base64")]) };
  }
  const digest = createHash("sha256");
  for (const [name, bytes] of [...expected].filter(([each]) => comparison.isCompared(each))) {
    const normalised = comparison.normalised(bytes);
    digest.update(`${name} ${normalised.length}\n`).update(normalised);
  }
  return { digest: digest.digest("hex") };
}
