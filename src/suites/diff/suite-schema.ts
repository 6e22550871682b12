import { normalize } from "node:path";
import { z } from "zod";
import { FLAG, listOf, oneOrMore, PATTERN, TEXT, WORD, wholeNumber } from "../../campaign/option-types.js";
import { table } from "../../campaign/user-file.js";
import { ACL_TEXT } from "../../experiments/differential/acl.js";
import { ENTRY_TYPES, type Entry } from "../../experiments/differential/scenario.js";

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

const MIB = 1024 ** 2;
const inside = TEXT.transform((path) => normalize(path).replace(/(?<=.)\/$/, "")).refine(
  (path) => !/^(\/|\.\.(\/|$))/.test(path),
  "must be a relative path that stays inside the tree",
);
const TIME_RULE = "must be seconds since 1970, or a date and time";
const time = z
  .union([z.number(), z.string(), z.date()], TIME_RULE)
  .transform((value) => (value instanceof Date ? value.getTime() / 1000 : value))
  .refine((value) => /^-?\d{1,11}(\.\d{1,9})?$/.test(String(value)), TIME_RULE);
const MODE_RULE = 'must be octal, as in 0o644 or "644"';
const mode = z.preprocess(
  (value) => (typeof value === "string" && /^[0-7]{3,4}$/.test(value) ? Number.parseInt(value, 8) : value),
  z.number(MODE_RULE).int(MODE_RULE).min(0, MODE_RULE).max(0o7777, MODE_RULE),
);
const ACL_RULE = 'must be like "u::rw,u:1000:r,g::r,m::r,o::-", with a mask if it names anyone';
const acl = z
  .string(ACL_RULE)
  .regex(ACL_TEXT, ACL_RULE)
  .refine((text) => ["u::", "g::", "o::", /\d/.test(text) ? "m::" : ""].every((part) => text.includes(part)), ACL_RULE);
const id = wholeNumber(0, 2 ** 32 - 2);
const env = z.record(z.string().regex(/^[A-Za-z_]\w*$/), WORD, "must be a table of variables");
const choice = z.union([WORD, listOf(WORD)], "must be an argument or a list of them");
const command = z.union([TEXT, listOf(WORD).min(1)], "must be a shell command, or a program and its arguments");

const entry = table({
  path: inside,
  type: z.enum(ENTRY_TYPES, `must be one of ${ENTRY_TYPES.join(", ")}`).optional(),
  hole: wholeNumber(0, 8192 * MIB).optional(),
  size: wholeNumber(0, 256 * MIB).optional(),
  seed: wholeNumber(0, 1e9).optional(),
  text: z.string("must be text").optional(),
  target: TEXT.optional(),
  device: z.tuple([wholeNumber(0, 4095), wholeNumber(0, 2 ** 20 - 1)], "must be [major, minor]").optional(),
  ...{ mode: mode.optional(), owner: id.optional(), group: id.optional() },
  ...{ mtime: time.optional(), atime: time.optional(), acl: acl.optional(), defaultAcl: acl.optional() },
  xattrs: z.record(TEXT, z.string("must be text"), "must be a table").optional(),
}).refine(({ type, target }) => (type === "symlink" || type === "hardlink") === (target !== undefined), {
  error: 'must have a "target" if its "type" is symlink or hardlink, and only then',
});

const step = z.preprocess(
  (value) => (typeof value === "string" || Array.isArray(value) ? { run: value } : value),
  table({
    run: command,
    cwd: inside.optional(),
    stdin: z.string("must be text").optional(),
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
  loopArgs: listOf(choice, 40).default([]),
  scenario: listOf(
    table({
      name: TEXT,
      tree: listOf(entry, 200_000).default([]),
      steps: listOf(step, 100).min(1, "must not be empty").optional(),
      args: listOf(WORD).default([]),
      matrix: listOf(listOf(choice).min(1, "must not be empty"), 32).default([]),
      stdin: z.string("must be text").optional(),
      env: env.default({}),
      expectExit: oneOrMore(wholeNumber(0, 255)).default([]),
      atime: FLAG.default(false),
      opaque: oneOrMore(TEXT).default([]),
    }),
    10_000,
  ).min(1, "must not be empty"),
});

export type CheckedSuite = z.output<typeof SUITE_FILE>;
