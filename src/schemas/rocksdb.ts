// What a campaign of `upset rocksdb` stores.
import * as z from "zod";
import { ENDING, FAULT, FAULT_SETTINGS, OPERAND, PLACE } from "./program.js";

/** Checked, with defaults filled in and paths absolute. */
const SPEC = z.object({
  op: z.string(),
  entryFn: z.string(),
  targetFns: z.array(z.string()),
  stressCmd: z.string().optional(),
  rocksdbPrefix: z.string().optional(),
  /** The user's overrides, `--max-key` among them. */
  stressFlags: z.record(z.string(), z.string()),
  randomize: z.boolean(),
  variants: z.number(),
  variantSeed: z.number(),
  stopAfter: z.number().optional(),
  fastForward: z.boolean(),
  flip: z.boolean(),
  /** Without it, one bit of a critical instruction, as in RocksDB's own injector. */
  fault: FAULT_SETTINGS.optional(),
});
export type RocksdbSpec = z.infer<typeof SPEC>;

/** Functions by which runs are shortened: by name in a scope, and by their places in a plan. */
function marksOf<T extends z.ZodType>(mark: T) {
  return z.object({
    /** Called once as the program starts each unit of work. A run ends some calls after its faulty op. */
    milestone: mark.optional(),
    /** A check that returns nothing. It is skipped until shortly before the fault, as the profile has passed it. */
    bypass: mark.optional(),
  });
}
export type Marks<T> = Partial<Record<keyof z.infer<ReturnType<typeof marksOf>>, T>>;

/** Which functions hold the sites. The fault model says which of their instructions are eligible. */
const SCOPE = z.object({
  /** Called once for each op. */
  entry: z.string(),
  /** A call counts only on the thread of an op, while the op lasts. */
  targets: z.array(z.string()),
  /** Regular expressions. A callee counts if its name matches one, or its module's file name matches the other. */
  callees: z.object({ functions: z.string(), modules: z.string() }),
  marks: marksOf(z.string()).optional(),
});
export type Scope = z.infer<typeof SCOPE>;

/** One way to run the program. Paths in it are relative to the run's own folder. */
const VARIANT = z.object({
  number: z.number(),
  argv: z.array(z.string()),
  env: z.record(z.string(), z.string()),
  /** Made before each run. */
  folders: z.array(z.string()),
  scope: SCOPE,
  /** Its settings that outcomes are to be spread by. */
  facets: z.record(z.string(), z.string()),
  /** The spec's. */
  fault: FAULT_SETTINGS.optional(),
});
export type Variant = z.infer<typeof VARIANT>;

const BASELINE = z.object({
  variants: z.array(VARIANT).min(1),
  /** False for a control campaign, which goes to every site and changes nothing. */
  flip: z.boolean(),
  /**
   * For variants that may be unsound in themselves. One that fails its profile does not stop the campaign, and a run
   * that goes wrong is repeated without its fault, to make sure that the fault is the cause.
   */
  confirm: z.boolean(),
  /** Ends a run this many milestones after the op that took its fault. */
  stopAfter: z.number().optional(),
  /** Unset where the records have no `damage`. The runs of one campaign are all to be alike. */
  measuresDamage: z.boolean().optional(),
});
export type OpBaseline = z.infer<typeof BASELINE>;

/** The `hit`-th time that execution reaches a place, counting from 1. */
const WAYPOINT = z.object({ place: PLACE, hit: z.number() });
export type Waypoint = z.infer<typeof WAYPOINT>;

/** An instruction that can take a fault of the campaign's model. */
const SITE_INSTRUCTION = z.object({
  text: z.string(),
  /** Present only for the default fault, as is `when`. */
  operand: OPERAND.optional(),
  /** Whether the fault comes before the instruction uses the operand, or after it has produced it. */
  when: z.enum(["before", "after"]).optional(),
  place: PLACE,
  function: z.string(),
});
export type SiteInstruction = z.infer<typeof SITE_INSTRUCTION>;

/** One execution of one instruction, and the way there: each waypoint's hits are counted from the one before. */
const SITE = z.object({
  /** `index` counts from 1. */
  op: z.object({ ...WAYPOINT.shape, index: z.number(), isOneThread: z.boolean().optional() }),
  call: z.object({ ...WAYPOINT.shape, target: z.string() }),
  /** `index` counts from 0, among the eligible instructions that the call executes. */
  instruction: z.object({ ...SITE_INSTRUCTION.shape, hit: z.number(), index: z.number() }),
  /** An index among the instruction's targets. */
  target: z.number().optional(),
  /** The bit's own number where the instruction has an `operand`, and otherwise an index among the target's bits. */
  bit: z.number(),
  /** From 0 up to 1, for what can only be chosen in the running program. */
  draw: z.number().optional(),
});
export type Site = z.infer<typeof SITE>;

const PLAN = z.object({
  variant: z.number(),
  /** Null where the variant never calls a target, or fails with no fault in it. */
  site: SITE.nullable(),
  marks: marksOf(z.array(PLACE)).optional(),
});
export type OpPlan = z.infer<typeof PLAN>;

/** Why a run never got to its site: it went another way than its profile, or ended early. */
const MISS = z.enum(["op_not_reached", "target_fn_not_reached", "no_critical_instruction"]);
export type Miss = z.infer<typeof MISS>;

/** The exported fields of a run. */
const RECORD = z.object({
  ...ENDING.shape,
  injection_result: z.enum(["injected", "flip_disabled", "error", ...MISS.options]),
  /** Which workload of the pool it ran. */
  variant: z.number(),
  entry_fn: z.string(),
  /** Null, as are the other parts of a site, if the run got none. */
  op_index: z.number().nullable(),
  target_fn: z.string().nullable(),
  /** How many ops had begun when the run reached its site, or gave up. */
  ops_seen: z.number(),
  /** The site's place among the call's eligible instructions, from 0. */
  critical_instruction_index: z.number().nullable(),
  faults: z.array(FAULT),
  /** What the program itself recorded. */
  finding: z.record(z.string(), z.unknown()).optional(),
  /** Whether a rerun without the fault was clean, where one was made. */
  confirmed: z.boolean().optional(),
  stopped_early: z.literal(true).optional(),
});
export type OpRecord = z.infer<typeof RECORD>;

export const ROCKSDB = { spec: SPEC, baseline: BASELINE, plan: PLAN, record: RECORD };
