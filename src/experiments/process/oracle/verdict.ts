import type { RunEnd } from "../inject.js";
import type { Verdict } from "../judge.js";
import { BREACHES } from "../judge.js";
import type { Place } from "../symbols/modules.js";
import { type Outputs, STREAMS } from "./compare.js";
import { bytePattern, type OracleSettings } from "./settings.js";

export interface Crash {
  signal: string;
  /** Innermost first. Empty where the place is not known. */
  chain: Place[];
}

export interface Behaviour {
  end: Exclude<RunEnd, { kind: "stopped" }>;
  /** A fault that the program's own handler got, or that killed another of its processes. */
  mishap?: Crash & { isFatal: boolean };
  outputs: Outputs;
}

/** The first line in which the program says that it has caught something. */
function detection(outputs: Outputs, { detectedPattern }: OracleSettings): string | undefined {
  for (const stream of detectedPattern.length > 0 ? STREAMS : []) {
    const text = outputs.get(stream)?.toString("latin1") ?? "";
    const at = detectedPattern.map((pattern) => text.search(bytePattern(pattern))).find((index) => index >= 0);
    if (at === undefined) continue;
    const [line = ""] = text.slice(text.lastIndexOf("\n", at - 1) + 1).split("\n", 1);
    return `${stream}: ${Buffer.from(line.slice(0, 200), "latin1")}`;
  }
  return undefined;
}

/**
 * What can be said without looking at whether the output is right; undefined if that decides. A check that fired
 * outranks the crash or hang that follows it.
 */
export function judgeEnding({ end, mishap, outputs }: Behaviour, settings: OracleSettings): Verdict | undefined {
  const detected = detection(outputs, settings);
  if (detected !== undefined) return { outcome: "CORRUPTION", detail: detected };
  if (end.kind === "timeout") return { outcome: "HANG", detail: BREACHES[end.limit] };
  if (end.kind === "signal") return { outcome: "CRASH", detail: end.signal };
  if (end.code === settings.expectExit) return undefined;

  const detail = `exited with status ${end.code}`;
  if (settings.detectedExit.includes(end.code)) return { outcome: "CORRUPTION", detail };
  if (end.code === 0) return { outcome: "SDC", detail: `${detail}, not ${settings.expectExit}` };
  return { outcome: "CRASH", detail: mishap ? `${detail} after ${mishap.signal}` : detail };
}

/** Wrong output is no silent corruption if a process died of a fault on the way, as in a shell's pipeline. */
export function judgeOutput({ mishap }: Behaviour, wrong: string | undefined): Verdict {
  if (wrong === undefined) return { outcome: "NO_EFFECT" };
  return mishap?.isFatal
    ? { outcome: "CRASH", detail: `a child died of ${mishap.signal}; ${wrong}` }
    : { outcome: "SDC", detail: wrong };
}
