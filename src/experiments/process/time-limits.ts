import type { Timing } from "../../campaign/experiment.js";
import type { TimeLimits } from "./tracer/watchdog.js";

/** Before there is a baseline. */
const PROFILE_LIMIT_MS = 30 * 60_000;
const FACTOR = 4;

export function profileLimits(timeoutMs: number | undefined): TimeLimits {
  // Profiling slows a run down, and the user's limit is for runs.
  return { wallMs: timeoutMs === undefined ? PROFILE_LIMIT_MS : 10 * timeoutMs + 60_000 };
}

/** Neither derived limit counts time spent waiting for a processor, so load cannot turn a slow run into a hang. */
export function runLimits(faultFree: Timing | undefined, timeoutMs: number | undefined): TimeLimits {
  if (timeoutMs !== undefined || !faultFree) return { wallMs: timeoutMs ?? PROFILE_LIMIT_MS };
  // Programs back off after an error that they have caught, often for a second, and that is no hang.
  return { cpuMs: FACTOR * faultFree.cpuMs + 250, idleMs: FACTOR * faultFree.idleMs + 2500 };
}
