// What `upset explain` finds, and keeps in a campaign's store.
import * as z from "zod";

// biome-ignore format: a table
const STEP_KIND = z.enum([
  "fault", "compute", "move", "load", "store", "copy", "branch", "write", "read", "lost",
  // Those that end a route.
  "output", "crash", "check", "exit", "hang", "masked", "overwritten", "unused",
]);
export type StepKind = z.infer<typeof STEP_KIND>;

const CODE = z.object({
  function: z.string(),
  /** `file:line`, or `module+0xoffset` without debug info. */
  source: z.string(),
  module: z.string(),
});

const STEP = z.object({
  kind: STEP_KIND,
  ...CODE.shape,
  /** What happened there, in a sentence. It is for people: every fact in it has a field too. */
  what: z.string(),
  /** Hex, from the module's start. */
  offset: z.string(),
  instruction: z.string().optional(),
  /** By its line of descent, as in "0.2.1". */
  thread: z.string(),
  /** Each is `function @ source`. Innermost first, inlined functions included. */
  call_chain: z.array(z.string()),
  /** `function @ source`: the nearest caller that is not part of the C runtime. */
  caller: z.string().optional(),
  /** Where the step stands for several lines of its function: the others. */
  also: z.array(z.string()).optional(),
  /** How often a value went wrong there, or the runs parted. */
  times: z.number(),
  /** Hex, and all of the first time. */
  right: z.string().optional(),
  wrong: z.string().optional(),
  address: z.string().optional(),
  /** Of a branch: how many instructions could not be matched, and `function @ source` where that first ended. */
  unmatched_instructions: z.number().optional(),
  rejoins: z.string().nullable().optional(),
  /** The offset is that of the first wrong byte: in a file, or else among the bytes of the call. */
  system_call: z.string().optional(),
  file: z.string().optional(),
  file_offset: z.number().optional(),
});
export type Step = z.infer<typeof STEP>;

const ROUTE = z.object({
  run: z.number(),
  outcome: z.string(),
  /** False where the steps do not lead all the way from the fault to its end. One of them is then `lost`. */
  complete: z.boolean(),
  steps: z.array(STEP),
  /** Where there are over 40 steps: those of the shortest way among them. */
  shortest: z.array(STEP).optional(),
});
export type Route = z.infer<typeof ROUTE>;

/** Somewhere that a check could go, and the offsets of its instructions that the route has passed. */
const WAYPOINT = z.object({ ...CODE.shape, offsets: z.array(z.number()) });
export type RoutePlace = z.infer<typeof WAYPOINT>;

export const STORED_ROUTE = z.object({ route: ROUTE, places: z.array(WAYPOINT) });
export type StoredRoute = z.infer<typeof STORED_ROUTE>;

const SHARE = z.object({ count: z.number(), of: z.number(), low: z.number(), high: z.number() });

const RANKED_PLACE = z.object({
  ...CODE.shape,
  /** Of the routes, those that pass through it. */
  share: SHARE,
  /** In one fault-free run, by the busiest of its instructions that a route has passed. */
  executions: z.number(),
});
export type RankedPlace = z.infer<typeof RANKED_PLACE>;

export const RANKING = z.object({
  /** The silent corruptions of the campaign, and how many of them were drawn to be followed. */
  sdcs: z.number(),
  sampled: z.number(),
  /** Those that could not be followed. No share counts them. */
  failures: z.array(z.object({ run: z.number(), reason: z.string() })),
  /** How many routes have a `lost` step. */
  incomplete: z.number(),
  places: z.array(RANKED_PLACE),
  /** The best place for a check, and then the best for what that leaves. */
  checks: z.array(z.object({ ...RANKED_PLACE.shape, adds: SHARE, together: SHARE })),
});
export type Ranking = z.infer<typeof RANKING>;
