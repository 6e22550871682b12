import iced from "iced-x86";
import type { Model } from "./model.js";
import { result } from "./result.js";

/** As `result`, for the first time that it strikes. The cache's `Defect` repeats it, and cannot follow a branch. */
export const stuck: Model = (instruction, settings) =>
  instruction.flowControl === iced.FlowControl.Next ? result(instruction, settings) : [];
