// The limits on a run. None that is derived counts time spent waiting for a processor, so load cannot make a hang.
import type { Timing } from "../../../campaign/experiment.js";
import type { Usage } from "../../../schemas/inject.js";
import type { TimeLimits } from "../tracer/watchdog.js";
import type { VirtualLimits } from "../turns/scheduler.js";

/** Before there is a baseline. */
const PROFILE_LIMIT_MS = 30 * 60_000;
const FACTOR = 4;
const GIB = 1024 ** 3;
/** Where the fault-free run's memory was not measured. */
const USUAL_MEMORY_BYTES = 4 * GIB;
const LEAST_CPU_MS = 100;

/** Of a variant's fault-free run. Some stored campaigns have neither of the last two. */
export type VariantUsage = Timing & { memoryBytes?: number; diskBytes?: number };

export function profileLimits(timeoutMs: number | undefined): TimeLimits {
  // Profiling slows a run down, and the user's limit is for runs.
  const wallMs = timeoutMs === undefined ? PROFILE_LIMIT_MS : 10 * timeoutMs + 60_000;
  // Any limit on memory makes the watchdog measure it.
  return { wallMs, memoryBytes: Infinity };
}

/** For a run of a program with threads, which make CPU time vary severalfold as they spin for each other. */
export function runLimits(faultFree: VariantUsage | undefined, timeoutMs: number | undefined): TimeLimits {
  const memoryBytes = faultFree?.memoryBytes === undefined ? USUAL_MEMORY_BYTES : FACTOR * faultFree.memoryBytes + GIB;
  if (timeoutMs !== undefined || !faultFree) return { wallMs: timeoutMs ?? PROFILE_LIMIT_MS, memoryBytes };
  // Programs back off after an error that they have caught, often for a second, and that is no hang.
  return { cpuMs: FACTOR * faultFree.cpuMs + 250, idleMs: FACTOR * faultFree.idleMs + 2500, memoryBytes };
}

/** On the way to a fault, where only a failure of the harness can take long. */
export function prefixLimits(counted: Usage): TimeLimits {
  return { cpuMs: 20 * counted.cpuMs + 30_000, idleMs: 20 * counted.idleMs + 30_000 };
}

/** For each step that follows the end of a server. A restart may have a crash to recover from. */
export function aftermathLimits(faultFree: Usage | undefined, timeoutMs: number | undefined): TimeLimits {
  if (!faultFree) return profileLimits(timeoutMs);
  const { cpuMs, idleMs, ...others } = runLimits(faultFree, timeoutMs);
  return { ...others, cpuMs: cpuMs && cpuMs + 5000, idleMs };
}

/** For what is left of a run after its fault. With one thread, the limits on time are tighter. */
export function faultyLimits(faultFree: Usage, timeoutMs: number | undefined): TimeLimits {
  const limits = { threads: FACTOR * faultFree.threads + 64, ...runLimits(faultFree, timeoutMs) };
  if (timeoutMs !== undefined || faultFree.threads > 1) return limits;
  const cpuMs = Math.max(LEAST_CPU_MS, 2 * faultFree.cpuMs + 20);
  return { ...limits, cpuMs, idleMs: FACTOR * faultFree.idleMs + 1000 };
}

/** For a whole run in turns. They hold alike on every machine. The user's own limit replaces them, and counts sleeps in full. */
export function virtualLimits({ busyNs, idleNs }: VirtualLimits, timeoutMs: number | undefined): VirtualLimits {
  if (timeoutMs !== undefined) return { busyNs: Infinity, idleNs: 1e6 * timeoutMs };
  return { busyNs: FACTOR * busyNs + 100e6, idleNs: FACTOR * idleNs + 2500e6 };
}
