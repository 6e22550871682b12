// What campaigns that compare two builds store. `upset diff` and `upset rsync` differ only in their specs.
import * as z from "zod";
import { EXPLORATION, RECIPE } from "./exploration.js";
import { unpackScenarios } from "./packed-scenarios.js";
import { SCENARIO } from "./scenario.js";
import { firstIssue } from "./validate.js";

const BUILD = z.object({
  path: z.string(),
  /** Those that ship with it. */
  scripts: z.record(z.string(), z.string()),
});
export type Build = z.infer<typeof BUILD>;

/** A difference that is known and meant. Each field that is given has to match. */
const ALLOWANCE = z.object({
  reason: z.string(),
  observable: z.array(z.string()),
  /** Globs. */
  scenario: z.string().optional(),
  lane: z.string().optional(),
  path: z.string().optional(),
  /** All of these must be among the scenario's. */
  args: z.array(z.string()).optional(),
  /** Regular expressions. Of a text, each line that differs has to match. */
  a: z.string().optional(),
  b: z.string().optional(),
});
export type Allowance = z.infer<typeof ALLOWANCE>;

/** What every A/B campaign is asked. A is the build under test, and B the one that it should behave as. */
const SETTINGS = z.object({
  a: BUILD,
  b: BUILD,
  /** From the oldest to the newest, to name the first bad one. */
  builds: z.array(BUILD),
  env: z.record(z.string(), z.string()),
  repeat: z.number(),
  cost: z.boolean(),
  scale: z.number(),
  allow: z.array(ALLOWANCE),
  only: z.string().optional(),
  /** `mixed` takes systematic and random combinations in turn. */
  loop: z.enum(["mixed", "random"]).optional(),
  /** Keeps what every run showed, not only those that differ. */
  keep: z.boolean(),
});
export type DiffSettings = z.infer<typeof SETTINGS>;

const DIFF_SPEC = z.object({
  ...SETTINGS.shape,
  suite: z.string().optional(),
  inputs: z.array(z.string()),
  ignore: z.array(z.string()),
  /** The one scenario, where there is no suite. */
  command: z.object({
    args: z.array(z.string()),
    stdin: z.string().optional(),
    expectExit: z.array(z.number()),
    atime: z.boolean(),
  }),
  /** `surveySeconds` is how long it may take to learn the program. */
  explore: z.object({ surveySeconds: z.number().optional() }).optional(),
  /** The command, and the folder that it was given in. */
  record: z.object({ command: z.string(), cwd: z.string() }).optional(),
  saveSuite: z.string().optional(),
});
export type DiffSpec = z.infer<typeof DIFF_SPEC>;

const RSYNC_SPEC = z.object({
  ...SETTINGS.shape,
  sweeps: z.array(z.string()),
  matrix: z.boolean(),
  rootExtra: z.boolean(),
});
export type RsyncSpec = z.infer<typeof RSYNC_SPEC>;

/** How a program's stdout and stderr are to be read. Patterns are regular expressions, matched line by line. */
const READING = z.object({
  /** What each pattern matches is replaced, in order, by its text. */
  replace: z.array(z.tuple([z.string(), z.string()])),
  /** By name: the lines of stdout that are an observable of their own. */
  observables: z.record(z.string(), z.string()),
  /** For a program whose processes race to print. */
  sortsLines: z.boolean(),
  /** A failure that says this on stderr shows that the build lacks a feature. */
  skipIf: z.array(z.string()),
});
export type Reading = z.infer<typeof READING>;

/** What a suite says besides its scenarios. */
const SUITE_SETTINGS = z.object({
  /** The names under which steps find the build. */
  programs: z.array(z.string()),
  /** By name: scripts that steps find on their PATH. */
  scripts: z.record(z.string(), z.string()),
  reading: READING,
  /** What `--loop` combines. */
  loopArgs: z.array(z.array(z.string())),
  /** Where the scenarios come from, if nobody wrote them. */
  origin: z.enum(["explored", "recorded"]).optional(),
  /** The one name of each option, by each of its spellings. */
  synonyms: z.record(z.string(), z.string()).optional(),
  /** What the scenarios are made from, as the campaign goes. */
  exploration: EXPLORATION.optional(),
  /** On each step of B, if it is not the usual limit. Time spent waiting for a core does not count. */
  limitMs: z.number().optional(),
  /** Where the scenarios are written as a suite, at the end. */
  saveSuite: z.string().optional(),
});
export type SuiteSettings = z.infer<typeof SUITE_SETTINGS>;

/** A store is opened several times as a campaign starts, and can have thousands of scenarios. */
let lastSound: string | undefined;

function checkScenarios(packed: string, context: z.RefinementCtx): void {
  if (packed === lastSound) return;
  let scenarios: [number, unknown][];
  try {
    scenarios = [...unpackScenarios(packed).entries()];
  } catch {
    context.addIssue({ code: "custom", message: "cannot be unpacked" });
    return;
  }
  // One at a time, so that the schema gets compiled.
  for (const [index, scenario] of scenarios) {
    const issue = firstIssue(SCENARIO, scenario);
    if (!issue) continue;
    context.addIssue({ code: "custom", path: [index, ...issue.path], message: issue.message });
    return;
  }
  lastSound = packed;
}

const BASELINE = z.object({
  ...SETTINGS.shape,
  ...SUITE_SETTINGS.shape,
  /** The variables whose values are hidden in all that is shown. Some stored baselines do not say. */
  secrets: z.record(z.string(), z.string()).optional(),
  /** A campaign that was stored without it resumes to findings that are named by their symptoms. */
  plainFindings: z.boolean().optional(),
  /** Packed, and kept so that a later upset resumes with the same. */
  scenarios: z.string().superRefine(checkScenarios),
});
export type DiffBaseline = z.infer<typeof BASELINE>;

const PLAN = z.object({ scenario: SCENARIO, recipe: RECIPE.optional() });
export type DiffPlan = z.infer<typeof PLAN>;

const VALUE = z.union([z.string(), z.number()]);
export type Value = z.infer<typeof VALUE>;

export const DIFFERENCE = z.object({
  observable: z.string(),
  /** Of a file; `step 2` among several steps; null for the run as a whole. */
  path: z.string().nullable(),
  /** Null where that side has no such thing. Of a text, only the lines that the other side lacks. */
  a: VALUE.nullable(),
  b: VALUE.nullable(),
});
export type Difference = z.infer<typeof DIFFERENCE>;

/** The exported fields of a run. */
const RECORD = z.object({
  detail: z.string().optional(),
  scenario: z.string(),
  sweep: z.string(),
  lane: z.string(),
  args: z.array(z.string()),
  /** Without those that the allowlist excuses, unless it excuses all. */
  differences: z.array(DIFFERENCE),
  /** Where there are more than `differences` lists. */
  difference_count: z.number().optional(),
  allowed: z.array(z.object({ ...DIFFERENCE.shape, reason: z.string() })).optional(),
  /** Where A differed only sometimes: in how many runs, and the chance of that were the builds alike. */
  intermittent: z.object({ runs: z.number(), p: z.number() }).optional(),
  runs_per_side: z.number(),
  /** A DIFF, or a TIMEOUT of A alone. */
  regression: z.boolean(),
  /** Of a TIMEOUT: about how long a step was given. */
  limit_ms: z.number().optional(),
  /** What it is grouped by. */
  symptom: z.string().optional(),
  /** Where costs are not compared, and A is slower by as much as would count. Only a few runs are checked for it. */
  slowdown: DIFFERENCE.optional(),
});
export type DiffRecord = z.infer<typeof RECORD>;

export const DIFF = { spec: DIFF_SPEC, baseline: BASELINE, plan: PLAN, record: RECORD };
export const RSYNC = { ...DIFF, spec: RSYNC_SPEC };
