import { accessSync, constants, existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type * as z from "zod";
import { FLAG, flagCase, listOf, PATTERN, TEXT, WORD, wholeNumber } from "../../campaign/option-types.js";
import { COMPARISON_OPTIONS, type ComparisonOptions, toSettings } from "../../experiments/differential/options.js";
import { variablesOf } from "../../host/environment.js";
import { messageOf, UsageError } from "../../host/errors.js";
import { fromBytes, toBytes } from "../../host/names.js";
import type { DiffSpec } from "../../schemas/differential.js";

export interface DiffOptions extends ComparisonOptions {
  /** A TOML file, or a module in TypeScript or JavaScript. Without one, there is one scenario: the program, `args`. */
  suite?: string;
  /** Makes scenarios from B's help and manual page, until `timelimit` or `runs`. `args` then start every call. */
  explore?: boolean;
  /** A shell command. It runs once, and each call of B in it becomes a scenario. */
  record?: string;
  /** With either of those: a new file, to which the scenarios are written as a suite. */
  saveSuite?: string;
  args?: string[];
  /** Files and folders to copy into the tree. */
  input?: string[];
  /** Each is `NAME=VALUE`, or a `NAME` to pass on. */
  env?: string[];
  /** Regular expressions. What they match is cut out of stdout and stderr. */
  ignore?: string[];
  /** These three are for the one scenario: a file to read, other statuses than 0 that are right, and access times. */
  stdin?: string;
  expectExit?: number[];
  atime?: boolean;
}

const MOST_STDIN_BYTES = 16 * 1024 ** 2;
/** Of `--timelimit`, the most that goes into learning the program. */
const SURVEY_SHARE = 0.5;
/** For an exploration with no other limit. */
export const EXPLORED_RUNS = 2000;

export const DIFF_OPTIONS = {
  ...COMPARISON_OPTIONS,
  ...{ suite: TEXT.optional(), stdin: TEXT.optional(), atime: FLAG.optional() },
  ...{ explore: FLAG.optional(), record: TEXT.optional(), saveSuite: TEXT.optional() },
  ...{ args: listOf(WORD).optional(), input: listOf(TEXT).optional(), env: listOf(TEXT).optional() },
  ...{ ignore: listOf(PATTERN).optional(), expectExit: listOf(wholeNumber(0, 255)).optional() },
} satisfies Record<keyof DiffOptions, z.ZodType>;

function readStdin(path: string): string {
  try {
    const stats = statSync(toBytes(path));
    if (stats.size > MOST_STDIN_BYTES || !stats.isFile())
      throw new Error("it must be a regular file of at most 16 MiB");
    return fromBytes(readFileSync(toBytes(path)));
  } catch (error) {
    throw new UsageError(`--stdin ${path}: ${messageOf(error)}`);
  }
}

function assertOneSource(options: DiffOptions, isListing: boolean): void {
  const { suite, explore, record, args = [], saveSuite } = options;
  if ([suite, explore || undefined, record].filter((source) => source !== undefined).length > 1) {
    throw new UsageError("give only one of --suite, --explore and --record");
  }
  if (!explore && record === undefined) {
    if (saveSuite !== undefined) throw new UsageError("--save-suite is for --explore and --record");
    return;
  }
  const flag = explore ? "--explore" : "--record";
  if (isListing) {
    throw new UsageError(
      `${flag} has to run the program, so it cannot --list. --save-suite FILE writes its scenarios.`,
    );
  }
  if (!explore && args.length > 0) throw new UsageError("--record takes one shell command. Put all of it in quotes.");
  const idle = ["stdin", "expectExit", "atime", "loop", "fuzz", ...(explore ? ["only" as const] : [])] as const;
  const key = idle.find((each) => options[each]);
  if (key !== undefined)
    throw new UsageError(`--${flagCase(key)} does not go with ${flag}, which makes its own scenarios`);
}

/** It is written at the end, which is too late to refuse it. Somebody may have edited an earlier one. */
function newSuitePath(path: string): string {
  if (!path.endsWith(".toml")) throw new UsageError(`--save-suite ${path}: the name must end in .toml`);
  if (existsSync(path)) throw new UsageError(`--save-suite ${path}: it exists. Remove it, or choose another name.`);
  try {
    mkdirSync(dirname(path), { recursive: true });
    accessSync(dirname(path), constants.W_OK);
  } catch (error) {
    throw new UsageError(`--save-suite ${path}: ${messageOf(error)}`);
  }
  return path;
}

export function toSpec(options: DiffOptions & { runs?: number; timelimit?: number }, isListing = false): DiffSpec {
  const {
    cwd = ".",
    suite,
    args = [],
    stdin,
    expectExit,
    atime,
    explore,
    record,
    saveSuite,
    runs,
    timelimit,
  } = options;
  assertOneSource(options, isListing);
  const surveySeconds = runs === undefined && timelimit !== undefined ? SURVEY_SHARE * timelimit : undefined;
  if (suite !== undefined && (args.length > 0 || (stdin ?? expectExit ?? atime) !== undefined)) {
    throw new UsageError("with --suite, arguments, --stdin, --expect-exit and --atime belong in its scenarios");
  }
  const settings = toSettings(options, isListing);
  return {
    ...settings,
    env: { ...settings.env, ...variablesOf(options.env ?? [], process.env) },
    suite: suite && resolve(cwd, suite),
    inputs: (options.input ?? []).map((path) => resolve(cwd, path)),
    ignore: options.ignore ?? [],
    command: {
      args,
      stdin: stdin && readStdin(resolve(cwd, stdin)),
      expectExit: expectExit ?? [],
      atime: atime ?? false,
    },
    ...(explore && { explore: { surveySeconds } }),
    ...(record !== undefined && { record: { command: record, cwd: resolve(cwd) } }),
    ...(saveSuite !== undefined && { saveSuite: newSuitePath(resolve(cwd, saveSuite)) }),
  };
}
