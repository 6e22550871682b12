import { z } from "zod";
import { UsageError } from "../host/errors.js";
import type { Hooks } from "./campaign.js";

/** Where a campaign's runs happen. It can differ from one resume to the next. */
export interface HostOptions extends Hooks {
  /** How many runs at once. */
  jobs?: number;
  /** False lets a corrupted program write wherever you can. */
  sandbox?: boolean;
}

export interface CampaignOptions extends HostOptions {
  /** A folder that holds no campaign yet. By default, a new one in the working folder. */
  out?: string;
  /** 100 by default. */
  runs?: number;
  /** Run i uses this seed plus i. Drawn if absent. */
  seed?: number;
  /** Seconds. Replaces the time limits that derive from the baseline. */
  timeout?: number;
}

export function wholeNumber(least: number, most: number): z.ZodNumber {
  const error = `must be a whole number from ${least} to ${most}`;
  return z.number({ error }).int({ error }).min(least, { error }).max(most, { error });
}

const callback = z.custom((value) => typeof value === "function", "must be a function");
export const TIMEOUT_RULE = "must be a number of seconds, above 0 and at most 86400";

export const HOST_OPTIONS = {
  jobs: wholeNumber(1, 512).optional(),
  sandbox: z.boolean().optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onLog: callback.optional(),
  onProgress: callback.optional(),
} satisfies Record<keyof HostOptions, z.ZodType>;

export const CAMPAIGN_OPTIONS = {
  ...HOST_OPTIONS,
  out: z.string().min(1, "must not be empty").optional(),
  runs: wholeNumber(1, 10_000_000).optional(),
  seed: wholeNumber(0, Number.MAX_SAFE_INTEGER).optional(),
  timeout: z.number({ error: TIMEOUT_RULE }).positive(TIMEOUT_RULE).max(86_400, TIMEOUT_RULE).optional(),
} satisfies Record<keyof CampaignOptions, z.ZodType>;

/** Each option is a flag in camel case, and errors name it as the flag. */
export function checkOptions(shape: z.ZodRawShape, options: unknown): void {
  const [issue] = z.strictObject(shape).safeParse(options).error?.issues ?? [];
  if (!issue) return;
  const [key] = issue.path;
  const flag = typeof key === "string" ? `--${key.replaceAll(/[A-Z]/g, "-$&").toLowerCase()}` : "options:";
  throw new UsageError(`${flag} ${issue.message}`);
}
