// Tells a client that has been given an error from one that has been given a wrong answer.

import { FILES } from "../server/files.js";
import type { Comparison, Difference } from "./compare.js";
import { isPrinted, type Outputs, STREAMS } from "./outputs.js";
import type { ClientOutput, ServerEvidence } from "./server-verdict.js";

/** Some clients print a server's errors among its answers, and exit with 0. */
const ERROR_LINES = [
  // redis-cli
  /\(error\) /,
  /-?(ERR|WRONGTYPE|MISCONF|LOADING|READONLY|NOAUTH|NOPERM|OOM|BUSY|EXECABORT|NOSCRIPT|MASTERDOWN|NOREPLICAS)\b/,
  // memcached, SQL servers and HTTP
  /((CLIENT_|SERVER_)?ERROR|FATAL|PANIC)\b/,
  /[Ee]rror:/,
  /HTTP\/[\d.]+ [45]\d\d\b/,
];
const ERROR_LINE = new RegExp(`^(?:${ERROR_LINES.map(({ source }) => source).join("|")}).*`, "gm");
const ANY_LINE = /^.+/gm;
const SHOWN_CHARACTERS = 200;

export function errorLinesIn(bytes: Buffer, pattern: RegExp = ERROR_LINE): string[] {
  return bytes.toString("latin1").match(pattern) ?? [];
}

/** `streams` names the client's stdout and stderr. Any line on its stderr is an error. */
function clientOutput(
  streams: readonly [string, string],
  { expected, found }: { expected: Outputs; found: Outputs },
  differences: readonly Difference[],
  comparison: Comparison,
): ClientOutput {
  const newError = (name: string, pattern: RegExp): string | undefined => {
    const [usual = [], lines = []] = [expected, found].map((outputs) => {
      const output = outputs.get(name);
      return output && errorLinesIn(comparison.normalised(output), pattern);
    });
    // With no more of them than usual, a line that differs is a wrong answer.
    const line = lines.length > usual.length ? (lines.find((each) => !usual.includes(each)) ?? lines[0]) : undefined;
    return line && Buffer.from(line.slice(0, SHOWN_CHARACTERS), "latin1").toString();
  };
  const [stdout, stderr] = streams;
  const wrong = streams.map((stream) => differences.find(({ name }) => name === stream)?.summary).find(Boolean);
  const mayDiffer = wrong !== undefined || !comparison.isCompared(stdout);
  return { wrong, error: mayDiffer ? (newError(stderr, ANY_LINE) ?? newError(stdout, ERROR_LINE)) : undefined };
}

export type ClientOutputs = Pick<ServerEvidence, "driver" | "verifier" | "replica" | "wrongFile">;

export function clientOutputsOf(
  expected: Outputs,
  found: Outputs,
  differences: readonly Difference[],
  comparison: Comparison,
): ClientOutputs {
  const of = (streams: readonly [string, string]): ClientOutput =>
    clientOutput(streams, { expected, found }, differences, comparison);
  const wrongFile = differences.find(({ name }) => !isPrinted(name))?.summary;
  return { driver: of(STREAMS), verifier: of(FILES.verify), replica: of(FILES.verifyReplica), wrongFile };
}
