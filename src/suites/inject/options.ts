import { fileURLToPath } from "node:url";
import * as z from "zod";
import { FLAG, listOf, PATTERN, TEXT, WORD, wholeNumber } from "../../campaign/option-types.js";
import { type CampaignOptions, LONGEST_TIMEOUT, TIMEOUT_RULE } from "../../campaign/options.js";
import { MODEL_NAMES, modelOf } from "../../experiments/process/models/models.js";
import {
  FAULT_OPTIONS,
  type FaultOptions,
  faultSettingsOf,
  modelsTaking,
  REGIONS,
} from "../../experiments/process/models/options.js";
import { ElfFile } from "../../experiments/process/symbols/elf.js";
import { ownStackLimit } from "../../experiments/process/tracer/resources.js";
import { UsageError } from "../../host/errors.js";
import { existingFile } from "../../host/existing-file.js";
import { assertSmall } from "../../host/inputs.js";
import { isScript, programPath } from "../../host/program-path.js";
import { userOf } from "../../host/users.js";
import type { ProgramSpec } from "../../schemas/inject.js";
import type { FaultSettings } from "../../schemas/program.js";
import { environmentOf } from "./environment.js";
import { inputsOf, outputPath } from "./files.js";
import { commandsOf, SERVER_OPTIONS, type ServerOptions, serverSpecOf } from "./server-options.js";

export { MODEL_NAMES, modelsTaking, REGIONS };

export const DEFAULT_MODEL = "result";

export interface InjectOptions extends FaultOptions, ServerOptions {
  /** The program and its arguments. */
  command: string[];
  /** What relative paths start from. By default, the working folder. */
  cwd?: string;
  /** A file for the program to read. */
  stdin?: string;
  /** Files and folders to copy into each run's folder. */
  input?: string[];
  /** Lets the inputs hold more than 1 GiB or 10,000 files. */
  largeInputs?: boolean;
  /** Each is `NAME=VALUE`, or a `NAME` to pass on. */
  env?: string[];

  /** Whom the program and every command run as, for one that refuses root. */
  user?: string;
  /** Names or globs: only these functions' own instructions. */
  function?: string[];
  /** Only what runs under a call of one of these. */
  within?: string[];
  /** Only these programs or libraries. */
  module?: string[];

  /** How many faults each run gets. */
  faults?: number;

  /** Files and folders that the program writes, relative to the run's folder. */
  output?: string[];
  /** Regular expressions. What they match is cut out before outputs are compared. */
  ignore?: string[];
  /** How far a number may be off, relative to its fault-free value. */
  tolerance?: number;
  absoluteTolerance?: number;
  /** What a fault-free run exits with. 0 by default. */
  expectExit?: number;
  /** Exit statuses, and patterns in stdout or stderr, by which the program says that it has caught an error. */
  detectedExit?: number[];
  detectedPattern?: string[];
  /** A shell command that fails if the output is wrong. It replaces the comparison of stdout and stderr. */
  check?: string;
  /** A module whose default export is an `Oracle`. */
  oracle?: string | URL;
  /** Seconds that the oracle, the check and the patterns may each take over one run. */
  judgeTimeout?: number;

  /** How many schedules the runs of a threaded program draw from. 4 by default. */
  schedules?: number;
  /** Leaves threads and clocks to the kernel. */
  realTime?: boolean;

  /** Makes every possible fault once. */
  exhaustive?: boolean;
  /** False goes to every site and changes nothing, as a control. */
  flip?: boolean;
  /** False runs everything from start to end. */
  shortcuts?: boolean;
}

const tolerance = z.number("must be a number").min(0, "must not be negative");

export const INJECT_OPTIONS = {
  command: z.array(WORD, "must be a list: the program, then its arguments").min(1, "must name a program"),
  cwd: TEXT.optional(),
  stdin: TEXT.optional(),
  input: listOf(TEXT).optional(),
  largeInputs: FLAG.optional(),
  env: listOf(TEXT).optional(),
  user: TEXT.optional(),
  ...SERVER_OPTIONS,
  function: listOf(TEXT).optional(),
  within: listOf(TEXT).optional(),
  module: listOf(TEXT).optional(),
  ...FAULT_OPTIONS,
  faults: wholeNumber(1, 16).optional(),
  output: listOf(TEXT).optional(),
  ignore: listOf(PATTERN).optional(),
  tolerance: tolerance.optional(),
  absoluteTolerance: tolerance.optional(),
  expectExit: wholeNumber(0, 255).optional(),
  detectedExit: listOf(wholeNumber(0, 255)).optional(),
  detectedPattern: listOf(PATTERN).optional(),
  check: TEXT.optional(),
  oracle: z.union([TEXT, z.instanceof(URL)], "must be the path of a module, as it runs in other processes").optional(),
  judgeTimeout: z.number(TIMEOUT_RULE).positive(TIMEOUT_RULE).max(LONGEST_TIMEOUT, TIMEOUT_RULE).optional(),
  schedules: wholeNumber(1, 64).optional(),
  realTime: FLAG.optional(),
  exhaustive: FLAG.optional(),
  flip: FLAG.optional(),
  shortcuts: FLAG.optional(),
} satisfies Record<keyof InjectOptions, z.ZodType>;

function assertCompatible(options: InjectOptions & CampaignOptions, fault: FaultSettings): void {
  const { exhaustive, expectExit = 0 } = options;
  const { drawsPlace, isLasting } = modelOf(fault);
  const conflicts: [boolean | undefined, string][] = [
    [exhaustive && (drawsPlace || isLasting), `--exhaustive cannot list the faults of --model ${fault.model}`],
    [
      options.realTime && options.schedules !== undefined,
      "with --real-time the kernel picks the threads, so --schedules does not apply",
    ],
    [
      exhaustive && (options.schedules ?? 1) > 1,
      "--exhaustive goes through the faults of one schedule, so --schedules does not apply",
    ],
    [exhaustive && fault.faults > 1, "--exhaustive makes one fault in each run, so --faults does not apply"],
    [
      exhaustive && [options.runs, options.margin, options.timelimit].some((value) => value !== undefined),
      "--exhaustive sets the number of runs itself, so --runs, --margin and --timelimit do not apply",
    ],
    [options.detectedExit?.includes(expectExit), `--detected-exit ${expectExit} is what a fault-free run exits with`],
  ];
  const [, conflict] = conflicts.find(([applies]) => applies) ?? [];
  if (conflict !== undefined) throw new UsageError(conflict);
}

/** Reading a binary refuses one of another architecture. */
function traceable(path: string): string {
  return isScript(path) ? path : new ElfFile(path).path;
}

export function toSpec(options: InjectOptions & CampaignOptions): ProgramSpec {
  const fault = faultSettingsOf(options, DEFAULT_MODEL);
  assertCompatible(options, fault);
  const { command, cwd = ".", stdin, check, oracle, tolerance: relative, absoluteTolerance: absolute } = options;
  const [program = "", ...args] = command;
  const outputs = [...new Set(options.output?.map(outputPath))];
  const oraclePath = String(oracle).startsWith("file:///") ? fileURLToPath(String(oracle)) : oracle?.toString();
  const argv = [traceable(programPath(program, cwd)), ...args];
  const user = options.user === undefined ? undefined : userOf(options.user);
  const env = environmentOf(options.env ?? [], { ...process.env, ...(user && { USER: user.name, HOME: user.home }) });
  const server = serverSpecOf(options, [...args, ...Object.values(env)]);
  const words = [...args, check ?? "", ...(server ? commandsOf(server) : [])];
  const inputs = inputsOf(options.input ?? [], words, outputs, cwd);
  if (!options.largeInputs) assertSmall(inputs);

  return {
    argv,
    env,
    stdin: stdin && existingFile("--stdin", stdin, cwd),
    stackBytes: ownStackLimit(),
    inputs,
    scope: {
      functions: options.function ?? [],
      within: options.within ?? [],
      modules: options.module ?? [],
      processes: options.process,
    },
    fault,
    oracle: {
      outputs,
      ignore: options.ignore ?? [],
      tolerance:
        (relative ?? absolute) === undefined ? undefined : { relative: relative ?? 0, absolute: absolute ?? 0 },
      expectExit: options.expectExit ?? 0,
      detectedExit: options.detectedExit ?? [],
      detectedPattern: options.detectedPattern ?? [],
      check,
      module: oraclePath && existingFile("--oracle", oraclePath, cwd),
      timeoutMs: options.judgeTimeout && 1000 * options.judgeTimeout,
    },
    exhaustive: options.exhaustive ?? false,
    flip: options.flip ?? true,
    shortcuts: options.shortcuts ?? true,
    realTime: options.realTime || undefined,
    schedules: options.schedules,
    server,
    user: user?.name,
  };
}
