import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { FLAG, listOf, TEXT, wholeNumber } from "../../campaign/option-types.js";
import { modelOf } from "../../experiments/process/models/models.js";
import { FAULT_OPTIONS, type FaultOptions, faultSettingsOf } from "../../experiments/process/models/options.js";
import { DEFAULT_MODEL, USUAL_FAULT } from "../../experiments/process/sampling/ops/draw.js";
import { UsageError } from "../../host/errors.js";
import type { RocksdbSpec } from "../../schemas/rocksdb.js";
import { checkedOverrides } from "./overrides.js";
import { MEMTABLE_ADD, OPS } from "./sites.js";
import { workloadOf } from "./spec.js";

export { DEFAULT_MODEL };

export interface RocksdbOptions extends FaultOptions {
  /** `write`, `flush` or `compaction`; with `entryFn`, any name. */
  op?: string;
  /** The function that is called once for each op. */
  entryFn?: string;
  /** The functions to inject into, callees included. */
  targetFn?: string[];
  /** A db_stress to run in place of the bundled workload. */
  stressCmd?: string;
  /** Where the RocksDB for the bundled workload is installed. */
  rocksdbPrefix?: string;
  maxKey?: number;
  /** Overrides of the preset, by flag name. */
  stressFlag?: Record<string, string>;
  randomizeStressFlags?: boolean;
  /** How many differently seeded workloads the runs pick from. */
  variants?: number;
  /** The seed of the first of them. 1 by default, whatever the campaign's seed. */
  variantSeed?: number;
  /** Ends each run this many writes after the op that took its fault. */
  stopAfter?: number;
  /** Skips the read-backs until a few ops before the fault. Not for writes. */
  fastForward?: boolean;
  /** False goes to every site and changes nothing, as a control. */
  flip?: boolean;
}

export const ROCKSDB_OPTIONS = {
  op: TEXT.optional(),
  entryFn: TEXT.optional(),
  targetFn: listOf(TEXT, 64).optional(),
  stressCmd: TEXT.optional(),
  rocksdbPrefix: TEXT.optional(),
  maxKey: wholeNumber(1, 1_000_000).optional(),
  stressFlag: z.record(z.string(), z.string("must give each flag one value"), "must be a table of flags").optional(),
  randomizeStressFlags: FLAG.optional(),
  variants: wholeNumber(1, 1024).optional(),
  variantSeed: wholeNumber(1, 2 ** 31).optional(),
  stopAfter: wholeNumber(0, 1_000_000).optional(),
  fastForward: FLAG.optional(),
  flip: FLAG.optional(),
  ...FAULT_OPTIONS,
} satisfies Record<keyof RocksdbOptions, z.ZodType>;

/** Each variant costs one profiled run. A db_stress run is long, and varied in itself. */
const DEFAULT_VARIANTS = { bundled: 8, db_stress: 4, randomized: 64 };

function sitesOf({ op, entryFn, targetFn = [] }: RocksdbOptions): Pick<RocksdbSpec, "op" | "entryFn" | "targetFns"> {
  const known = op === undefined ? undefined : OPS.get(op);
  const entry = entryFn ?? known?.entry;
  if (entry === undefined) {
    const problem = op === undefined ? "--op is missing" : `there is no op "${op}"`;
    throw new UsageError(`${problem}. Choose one of ${[...OPS.keys()].join(", ")}, or define one with --entry-fn.`);
  }
  const targetFns = targetFn.length > 0 ? [...new Set(targetFn)] : (known?.targets ?? [entry]);
  return { op: op ?? "custom", entryFn: entry, targetFns };
}

/** Undefined for the fault of RocksDB's own injector. */
function faultOf(options: RocksdbOptions): RocksdbSpec["fault"] {
  const fault = faultSettingsOf(options, DEFAULT_MODEL);
  if (modelOf(fault).isLasting && options.stopAfter !== undefined) {
    throw new UsageError(`--stop-after is not for --model ${fault.model}, whose faults go on to the end of the run`);
  }
  return isDeepStrictEqual(fault, USUAL_FAULT) ? undefined : fault;
}

export function toSpec(options: RocksdbOptions): RocksdbSpec {
  const { stressCmd, rocksdbPrefix, maxKey, randomizeStressFlags: randomize = false } = options;
  if (stressCmd !== undefined && rocksdbPrefix !== undefined) {
    throw new UsageError(
      "--rocksdb-prefix is for the bundled workload, which --stress-cmd replaces. Give one of them.",
    );
  }
  const stressFlags = checkedOverrides(options.stressFlag ?? {});
  if (maxKey !== undefined) {
    if (stressFlags.max_key !== undefined) throw new UsageError("give --max-key or --stress-flag max_key, not both");
    stressFlags.max_key = String(maxKey);
  }
  const sites = sitesOf(options);
  if (options.fastForward && sites.entryFn === MEMTABLE_ADD) {
    throw new UsageError(
      "--fast-forward is not for writes: reads draw from the generator that shapes the memtable, " +
        "so without them a write leaves its profiled path.",
    );
  }
  return {
    ...sites,
    stressCmd: stressCmd && resolve(stressCmd),
    rocksdbPrefix: rocksdbPrefix && resolve(rocksdbPrefix),
    stressFlags,
    randomize,
    variants: options.variants ?? DEFAULT_VARIANTS[randomize ? "randomized" : workloadOf(options)],
    variantSeed: options.variantSeed ?? 1,
    stopAfter: options.stopAfter,
    fastForward: options.fastForward ?? false,
    flip: options.flip ?? true,
    fault: faultOf(options),
  };
}

/** Whether a user's own functions are part of a write cannot be told from their names, so these refuse nothing. */
export function warningsOf({ entryFn, targetFns, fastForward, stopAfter }: RocksdbSpec): string[] {
  const isOwnOp = ![...OPS.values()].some(({ entry }) => entry === entryFn);
  const mayWrite = isOwnOp || targetFns.some((name) => name.split("(")[0] === MEMTABLE_ADD);
  const warnings: string[] = [];
  if (fastForward && mayWrite) {
    warnings.push(
      "if these functions add to the memtable, drop --fast-forward: without the reads before it, " +
        "a write leaves its profiled path, and its fault can miss or land elsewhere.",
    );
  }
  if (stopAfter === 0 && isOwnOp) {
    warnings.push(
      `if ${entryFn} returns in the middle of a write, --stop-after 0 can end the run before the keys are read back. ` +
        "Use --stop-after 1 or more.",
    );
  }
  return warnings;
}
