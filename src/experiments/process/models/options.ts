import * as z from "zod";
import { listOf, TEXT, wholeNumber } from "../../../campaign/option-types.js";
import { UsageError } from "../../../host/errors.js";
import type { FaultSettings, Region } from "../../../schemas/program.js";
import { MODEL_NAMES, MODELS, type ModelName } from "./models.js";

export const REGIONS: readonly Region[] = ["stack", "heap", "globals"];

export interface FaultOptions {
  /** By default `result`, and for RocksDB `critical`. */
  model?: ModelName;
  /** How many neighbouring bits each fault flips. */
  bits?: number;
  /** Mnemonics or globs, as `objdump -M intel` spells them: only these instructions. */
  instruction?: string[];
  /** With `stuck`: wrong one time in this many. With `defect`: for one set of operands in this many. */
  every?: number;
  /** With `memory`: where faults land. */
  region?: Region[];
}

export const FAULT_OPTIONS = {
  model: z.enum(MODEL_NAMES, `must be one of ${MODEL_NAMES.join(", ")}`).optional(),
  bits: wholeNumber(1, 512).optional(),
  instruction: listOf(TEXT).optional(),
  every: wholeNumber(1, 2 ** 31 - 1).optional(),
  region: listOf(z.enum(REGIONS, `must be one of ${REGIONS.join(", ")}`)).optional(),
} satisfies Record<keyof FaultOptions, z.ZodType>;

/** The models that take an option, as in "stuck or memory". */
export function modelsTaking(option: "every" | "region"): string {
  return MODEL_NAMES.filter((name) => MODELS[name].options?.includes(option)).join(" or ");
}

/** It throws if the model does not take them. */
export function faultSettingsOf(options: FaultOptions & { faults?: number }, usualModel: ModelName): FaultSettings {
  const { model = usualModel, bits = 1, faults = 1, every = MODELS[model].usualEvery ?? 1, region = [] } = options;
  const instructions = options.instruction?.map((pattern) => pattern.toLowerCase()) ?? [];
  for (const option of ["every", "region"] as const) {
    if (options[option] === undefined || MODELS[model].options?.includes(option)) continue;
    throw new UsageError(`--${option} is for --model ${modelsTaking(option)}`);
  }
  const settings = { model, bits, faults, every, regions: region.length > 0 ? region : [...REGIONS] };
  const refusal = MODELS[model].refusal?.(settings);
  if (refusal !== undefined) throw new UsageError(`--model ${model} ${refusal}`);
  return instructions.length > 0 ? { ...settings, instructions } : settings;
}

/** It throws if a mnemonic is misspelt. Only the decoder knows them, so that is loaded only where some are given. */
export async function assertInstructions({ instructions }: FaultSettings): Promise<void> {
  if (instructions) (await import("../x86/mnemonics.js")).assertMnemonics(instructions);
}

/** The flags that leave some instructions out, in words that follow the model's name. */
export function narrowing({ bits, instructions = [] }: FaultSettings): string {
  const flags = [...(bits > 1 ? [`--bits ${bits}`] : []), ...instructions.map((pattern) => `--instruction ${pattern}`)];
  return flags.length > 0 ? ` with ${flags.join(" ")}` : "";
}
