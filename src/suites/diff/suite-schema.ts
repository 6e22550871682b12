import { normalize } from "node:path";
import * as z from "zod";
import { FLAG, flagCase, listOf, oneOrMore, PATTERN, TEXT, WORD, wholeNumber } from "../../campaign/option-types.js";
import { table } from "../../campaign/user-file.js";
import { ACL_TEXT } from "../../experiments/differential/acl.js";
import { ARGS, MOST_STEPS } from "../../experiments/differential/scenario.js";
import { ENTRY_TYPES, type Entry } from "../../schemas/scenario.js";
import { plainProblem, respelt, respeltFile, scriptProblem, wordProblem } from "./placeholders.js";

/** A shell command; a program and its arguments; or either, with more to say. */
export type StepFile =
  string | string[] | { run: string | string[]; cwd?: string; stdin?: string; background?: boolean };

export interface ScenarioFile {
  name: string;
  /** On top of the suite's. */
  tree?: Entry[];
  /** By default, the program with the arguments. */
  steps?: StepFile[];
  args?: string[];
  /** One scenario for each way to pick one choice from every list. A choice is no argument (`""`), one, or several. */
  matrix?: (string | string[])[][];
  /** For the first step. */
  stdin?: string;
  env?: Record<string, string>;
  expectExit?: number[];
  /** Compares access times too. */
  atime?: boolean;
  /** Globs of files whose content is free to differ. */
  opaque?: string[];
}

/** What a suite's TOML file holds, or its module exports. */
export interface SuiteFile {
  /** The name by which steps run the build. By default, A's own. */
  program?: string;
  tree?: Entry[];
  /** Files and folders to copy into every tree. */
  input?: string[];
  env?: Record<string, string>;
  /** Regular expressions: what to cut out of stdout and stderr, and by what a build says that it lacks a feature. */
  ignore?: string[];
  skipIf?: string[];
  sortLines?: boolean;
  /** What `--loop` combines. */
  loopArgs?: (string | string[])[];
  scenario: ScenarioFile[];
}

export const MOST_LOOP_ARGS = 40;
export const MOST_WRITTEN_SCENARIOS = 10_000;
const MIB = 1024 ** 2;

function refusing<T>(problemOf: (value: T) => string | undefined): (value: T, context: z.RefinementCtx) => void {
  return (value, context) => {
    const problem = problemOf(value);
    if (problem !== undefined) context.addIssue(problem);
  };
}

function relative(path: string): string {
  return normalize(respeltFile(path).replace(/^\{\{root\}\}(?=\/|$)/, "."));
}

function withoutSlash(path: string): string {
  return path.replace(/(?<=.)\/$/, "");
}

/** It keeps a slash at its end. */
const inside = TEXT.transform(relative)
  .refine((path) => !/^(\/|\.\.(\/|$))/.test(path), "must be a relative path that stays inside the tree")
  .superRefine(refusing(plainProblem));
const word = WORD.transform(respelt).superRefine(refusing(wordProblem));
const stdin = z.string("must be text").superRefine(refusing(plainProblem));
const TIME_RULE = "must be seconds since 1970, or a date and time without quotes";
const time = z
  .union([z.number(), z.string(), z.date()], TIME_RULE)
  // TOML's time of day without a date arrives in the year 0.
  .refine((value) => !(value instanceof Date) || value.getUTCFullYear() > 0, TIME_RULE)
  .transform((value) => (value instanceof Date ? value.getTime() / 1000 : value))
  .refine((value) => /^-?\d{1,11}(\.\d{1,9})?$/.test(String(value)), TIME_RULE);
const MODE_RULE = 'must be octal, as in 0o644 or "644"';
const mode = z.preprocess(
  (value) =>
    typeof value === "string" && /^(0o?)?[0-7]{3,4}$/.test(value) ? Number.parseInt(value.replace("o", ""), 8) : value,
  z.number(MODE_RULE).int(MODE_RULE).min(0, MODE_RULE).max(0o7777, MODE_RULE),
);
const ACL_RULE = 'must be like "u::rw,u:1000:r,g::r,m::r,o::-", with a mask if it names anyone';
const acl = z
  .string(ACL_RULE)
  .regex(ACL_TEXT, ACL_RULE)
  .refine((text) => ["u::", "g::", "o::", /\d/.test(text) ? "m::" : ""].every((part) => text.includes(part)), ACL_RULE);
const id = wholeNumber(0, 2 ** 32 - 2);
const env = z.record(z.string().regex(/^[A-Za-z_]\w*$/), word, "must be a table of variables");
const choice = z
  .union([WORD, listOf(WORD)], "must be an argument or a list of them")
  .transform(respeltWords)
  .superRefine(refusing((words) => [words].flat().map(wordProblem).find(Boolean)));
const command = z
  .union([TEXT, listOf(WORD).min(1)], "must be a shell command, or a program and its arguments")
  .transform(respeltWords)
  .superRefine(refusing(commandProblem));

function respeltWords(words: string | string[]): string | string[] {
  return Array.isArray(words) ? words.map(respelt) : respelt(words);
}

function commandProblem(run: string | string[]): string | undefined {
  if (!Array.isArray(run)) return scriptProblem(run);
  return run.map((each) => (each === ARGS ? undefined : wordProblem(each))).find(Boolean);
}

const CONTENT = ["hole", "size", "seed", "text", "from"] as const;
const METADATA = ["mode", "owner", "group", "mtime", "atime", "xattrs", "acl"] as const;

function entryProblem(entry: Entry): string | undefined {
  const { type = "file", target, mode, xattrs = {} } = entry;
  if ((type === "symlink" || type === "hardlink") !== (target !== undefined)) {
    return 'must have a "target" if its "type" is symlink or hardlink, and only then';
  }
  const idle: (keyof Entry)[] = [
    ...(type === "file" ? [] : CONTENT),
    ...(type === "char" || type === "block" ? [] : ["device" as const]),
    ...(type === "dir" ? [] : ["defaultAcl" as const]),
    ...(type === "hardlink" ? METADATA : []),
    ...(type === "symlink" && mode !== 0o777 ? ["mode" as const] : []),
  ];
  const key = idle.find((each) => entry[each] !== undefined);
  if (key !== undefined) return `is of the type ${type}, which takes no "${flagCase(key)}"`;
  const beside = CONTENT.find((each) => each !== "from" && entry[each] !== undefined);
  if (entry.from !== undefined && beside) return `has its content "from" a file, and so takes no "${beside}"`;
  const name = Object.keys(xattrs).find((each) => !each.includes("."));
  return name && `has the attribute "${name}", which needs a namespace, as in "user.${name}"`;
}

/** A path that ends in a slash is a folder. */
function entryAsMeant({ path, target, ...rest }: Entry): Entry {
  const isFolder = rest.type === undefined && (path.endsWith("/") || path === ".");
  return {
    path: withoutSlash(path),
    ...(isFolder && { type: "dir" }),
    ...rest,
    ...(target !== undefined && { target: rest.type === "hardlink" ? relative(target) : respeltFile(target) }),
  };
}

const entry = table({
  path: inside,
  type: z.enum(ENTRY_TYPES, `must be one of ${ENTRY_TYPES.join(", ")}`).optional(),
  hole: wholeNumber(0, 8192 * MIB).optional(),
  size: wholeNumber(0, 256 * MIB).optional(),
  seed: wholeNumber(0, 1e9).optional(),
  text: z.string("must be text").transform(respeltFile).optional(),
  from: TEXT.optional(),
  target: TEXT.optional(),
  device: z.tuple([wholeNumber(0, 4095), wholeNumber(0, 2 ** 20 - 1)], "must be [major, minor]").optional(),
  ...{ mode: mode.optional(), owner: id.optional(), group: id.optional() },
  ...{ mtime: time.optional(), atime: time.optional(), acl: acl.optional(), defaultAcl: acl.optional() },
  xattrs: z.record(TEXT, z.string("must be text"), "must be a table").optional(),
})
  .transform(entryAsMeant)
  .superRefine(refusing(entryProblem));

const step = z.preprocess(
  (value) => (typeof value === "string" || Array.isArray(value) ? { run: value } : value),
  table({
    run: command,
    cwd: inside.transform(withoutSlash).optional(),
    stdin: stdin.optional(),
    background: FLAG.optional(),
  }),
);

export const SUITE_FILE = table({
  program: TEXT.regex(/^[^/]+$/, "must be a name, not a path").optional(),
  tree: listOf(entry, 200_000).default([]),
  input: oneOrMore(TEXT).default([]),
  env: env.default({}),
  ignore: oneOrMore(PATTERN).default([]),
  skipIf: oneOrMore(PATTERN).default([]),
  sortLines: FLAG.default(false),
  loopArgs: listOf(choice, MOST_LOOP_ARGS).default([]),
  scenario: listOf(
    table({
      name: TEXT,
      tree: listOf(entry, 200_000).default([]),
      steps: listOf(step, MOST_STEPS).min(1, "must not be empty").optional(),
      args: listOf(word).default([]),
      matrix: listOf(listOf(choice).min(1, "must not be empty"), 32).default([]),
      stdin: stdin.optional(),
      env: env.default({}),
      expectExit: oneOrMore(wholeNumber(0, 255)).default([]),
      atime: FLAG.default(false),
      opaque: oneOrMore(inside.transform(withoutSlash)).default([]),
    }),
    MOST_WRITTEN_SCENARIOS,
  ).min(1, "must not be empty"),
});

export type CheckedSuite = z.output<typeof SUITE_FILE>;
