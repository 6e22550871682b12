import type { Instruction } from "iced-x86";
import { code } from "./code.js";
import { critical } from "./critical.js";
import { memory } from "./memory.js";
import type { Model, Target } from "./model.js";
import { register } from "./register.js";
import { result } from "./result.js";
import type { FaultSettings, ModelName } from "./settings.js";
import { skip } from "./skip.js";
import { stuck } from "./stuck.js";

const MODELS: Record<ModelName, Model> = { result, critical, register, memory, code, skip, stuck };

/** Leaves out those too narrow for the burst. */
export function targetsOf(instruction: Instruction, settings: FaultSettings): Target[] {
  if (instruction.isInvalid) return [];
  return MODELS[settings.model](instruction, settings).filter(({ bits }) => bits.length >= settings.bits);
}
