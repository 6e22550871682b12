// What every campaign stores, whatever its kind.
import * as z from "zod";
import { DIFFERENCE } from "./differential.js";

/** An unsigned 64-bit integer. One that a number cannot hold exactly is its digits, so that JSON keeps it. */
const SEED = z.union([z.int().min(0), z.string().regex(/^\d+$/)]);
export type Seed = z.infer<typeof SEED>;

/** What the runs are a sample of. It goes into summary.json as `fault_space`. */
const SAMPLING = z.object({
  model: z.string(),
  /** Executions of eligible instructions in a fault-free run. */
  instructions: z.number(),
  /** Those, times the faults that each can take. Null where that is not known. */
  faults: z.number().nullable(),
  /** Each way in which the draw is not uniform over all of a run, in a sentence. */
  departures: z.array(z.string()),
});
export type Sampling = z.infer<typeof SAMPLING>;

/** A campaign fails if the outcome's rate is above `limit`, a fraction. */
const GATE = z.object({ outcome: z.string(), limit: z.number() });
export type Gate = z.infer<typeof GATE>;

/** Shard `number` of `of`, counting from 1, has every `of`-th run, so that all shards take about as long. */
const SHARD = z.object({ number: z.int().min(1), of: z.int().min(1) });
export type Shard = z.infer<typeof SHARD>;

/** Everything about a campaign that is fixed before its first run. The schemas of its kind check the two unknowns. */
export const HEADER = z.object({
  kind: z.string(),
  spec: z.unknown(),
  baseline: z.unknown(),
  baseSeed: SEED,
  runs: z.int().min(0),
  outcomes: z.array(z.string()).readonly(),
  unrated: z.array(z.string()).readonly(),
  /** SHA-256 by path. */
  binaries: z.record(z.string(), z.string()),
  repeatable: z.boolean(),
  /** Where a machine is the reason that it is not: what is wrong with that machine, and the cure. */
  whyInexact: z.string().optional(),
  timeoutSeconds: z.number().optional(),
  /** While this is set, `runs` is only the most that there may be. */
  timelimitSeconds: z.number().optional(),
  sampling: SAMPLING.optional(),
  startedAt: z.string(),
  /** A line for the shell that repeats the campaign. */
  command: z.string().optional(),
  gates: z.array(GATE).optional(),
  /** `runs` is then the size of the whole campaign. */
  shard: SHARD.optional(),
});
export type Header = z.infer<typeof HEADER>;

/** What outcomes are spread by, as in `{ "corruption type": "bit_flip" }`. */
export const FACETS = z.record(z.string(), z.string());
export type Facets = z.infer<typeof FACETS>;

/** Runs that share a cause. */
const FINDING = z.object({
  title: z.string(),
  count: z.number(),
  /** A few of them, by index. */
  examples: z.array(z.number()),
  /** All of them. Only the store keeps this. */
  runs: z.array(z.number()).optional(),
  /** Whether it fails the campaign. */
  regression: z.boolean().optional(),
  /** A script, relative to the campaign's folder. */
  reproducer: z.string().optional(),
  /** The entries of an allowlist that would excuse it, as TOML. */
  allow: z.string().optional(),
  /** What the findings of several shards are joined by, where their titles can differ. */
  cause: z.string().optional(),
  /** Of the builds that the user has listed. */
  first_bad: z.string().optional(),
  /** The rest is of a regression's shrunk scenario. */
  scenario: z.string().optional(),
  lane: z.string().optional(),
  args: z.array(z.string()).optional(),
  files: z.array(z.string()).optional(),
  differences: z.array(DIFFERENCE).optional(),
});
export type Finding = z.infer<typeof FINDING>;

export const FINDINGS = z.array(FINDING);
