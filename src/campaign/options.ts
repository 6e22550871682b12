import * as z from "zod";
import { UsageError } from "../host/errors.js";
import { runsForMargin } from "../stats/sample-size.js";
import type { Hooks } from "./campaign.js";
import { MOST_RUNS } from "./experiment.js";
import { FLAG, flagCase, listOf, TEXT, wholeNumber } from "./option-types.js";
import { MOST_SEED } from "./seeds.js";

/** Where a campaign's runs happen. It can differ from one resume to the next. */
export interface HostOptions extends Hooks {
  /** How many runs at once. */
  jobs?: number;
  /** False lets a corrupted program write wherever you can. */
  sandbox?: boolean;
  /** Runs work on this folder's file system, not in memory. */
  workdir?: string;
}

export interface QueueOptions {
  /** A `redis://` or `rediss://` URL. The runs are then made by the workers that take them from there. */
  queue?: string;
}

export interface CampaignOptions extends HostOptions, QueueOptions {
  /** A folder that holds no campaign yet. By default, a new one in the working folder. */
  out?: string;
  /** 100 by default. */
  runs?: number;
  /** In place of `runs`: as many as put every rate within this of the truth, at 95%. `"1%"` and 0.01 are the same. */
  margin?: number | string;
  /** Seconds, after which no more runs are started. */
  timelimit?: number;
  /** Run i uses this seed plus i. Drawn if absent. */
  seed?: number;
  /** Seconds. Replaces the time limits that derive from the baseline. */
  timeout?: number;
  /** As in `"sdc=2%"`. The verdicts are in `summary.gates`. */
  failAbove?: string[];
  /** As in `"2/4"`: only that share of the runs, for `merge` to join. */
  shard?: string;
  /** Ends after the preflight, with a manifest for other machines. */
  prepareOnly?: boolean;
}

/** What starts a campaign. A seed above 2^53 - 1 is a bigint, or its digits. */
export interface StartOptions extends Omit<CampaignOptions, "seed"> {
  seed?: number | bigint | string;
}

const DEFAULT_RUNS = 100;
const MARGIN_RULE = "must be from 0.05% to 50%, written as in 1% or 0.01";
const TIMELIMIT_RULE = "must be a number of seconds, above 0";

function fractionOf(margin: number | string): number {
  return typeof margin === "string" && margin.endsWith("%") ? Number(margin.slice(0, -1)) / 100 : Number(margin);
}

function isSeed(value: unknown): boolean {
  const isWhole = ["number", "bigint", "string"].includes(typeof value) && /^\d+$/.test(String(value));
  return isWhole && BigInt(String(value)) <= MOST_SEED;
}

const margin = z
  .union([z.number(), z.string()], MARGIN_RULE)
  .refine((value) => fractionOf(value) >= 0.0005 && fractionOf(value) <= 0.5, MARGIN_RULE);
const SEED_RULE = `must be a whole number from 0 to ${MOST_SEED}`;
const seed = z
  .custom<number | bigint | string>(isSeed, SEED_RULE)
  .refine(
    (value) => typeof value !== "number" || Number.isSafeInteger(value),
    "must be a bigint or text above 2^53 - 1, where a number has lost its last digits",
  );
const callback = z.custom((value) => typeof value === "function", "must be a function");
export const LONGEST_TIMEOUT = 86_400;
export const TIMEOUT_RULE = `must be a number of seconds, above 0 and at most ${LONGEST_TIMEOUT}`;

export const HOST_OPTIONS = {
  jobs: wholeNumber(1, 512).optional(),
  sandbox: FLAG.optional(),
  workdir: TEXT.optional(),
  finish: z.instanceof(AbortSignal).optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onLog: callback.optional(),
  onProgress: callback.optional(),
} satisfies Record<keyof HostOptions, z.ZodType>;

/** The error does not repeat the value, which can hold a password. */
export const QUEUE_URL = z.url({
  protocol: /^rediss?$/,
  hostname: /./,
  error: "must be a URL such as redis://host:6379, or rediss:// for TLS. Percent-encode a password in it.",
});

export const CAMPAIGN_OPTIONS = {
  ...HOST_OPTIONS,
  queue: QUEUE_URL.optional(),
  failAbove: listOf(TEXT).optional(),
  shard: TEXT.optional(),
  prepareOnly: FLAG.optional(),
  out: TEXT.optional(),
  runs: wholeNumber(1, MOST_RUNS).optional(),
  margin: margin.optional(),
  timelimit: z.number(TIMELIMIT_RULE).positive(TIMELIMIT_RULE).optional(),
  seed: seed.optional(),
  timeout: z.number({ error: TIMEOUT_RULE }).positive(TIMEOUT_RULE).max(LONGEST_TIMEOUT, TIMEOUT_RULE).optional(),
} satisfies Record<keyof CampaignOptions, z.ZodType>;

/** With a time limit, the most that there may be. */
export function runsOf({ runs, margin, timelimit }: StartOptions, usual?: number): number {
  if (runs !== undefined && margin !== undefined) throw new UsageError("give --runs or --margin, not both");
  if (margin !== undefined) return runsForMargin(fractionOf(margin));
  return runs ?? usual ?? (timelimit === undefined ? DEFAULT_RUNS : MOST_RUNS);
}

export function firstProblem(shape: z.ZodRawShape, options: unknown): { key?: string; message: string } | undefined {
  const [issue] = z.strictObject(shape).safeParse(options).error?.issues ?? [];
  const [key] = issue?.path ?? [];
  return issue && { key: typeof key === "string" ? key : undefined, message: issue.message };
}

/** Each option is a flag in camel case, and errors name it as the flag. */
export function checkOptions(shape: z.ZodRawShape, options: unknown): void {
  const { key, message } = firstProblem(shape, options) ?? {};
  if (message !== undefined)
    throw new UsageError(`${key === undefined ? "options:" : `--${flagCase(key)}`} ${message}`);
}
