import { readFileSync } from "node:fs";
import { constants } from "node:os";
import type { Thread } from "./thread.js";

const { SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH } = constants.signals;
const HARMLESS: ReadonlySet<number> = new Set([SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH]);

/** What would come of delivering a signal. */
export function effectOf(thread: Thread, signal: number): "handler" | "death" | "none" {
  const status = readFileSync(`/proc/${thread.pid}/task/${thread.id}/status`, "latin1");
  const isIn = (field: string): boolean => {
    const mask = BigInt(`0x${new RegExp(`^${field}:\\s*(\\w+)`, "m").exec(status)?.[1] ?? 0}`);
    return ((mask >> BigInt(signal - 1)) & 1n) === 1n;
  };
  if (isIn("SigCgt")) return "handler";
  return isIn("SigIgn") || HARMLESS.has(signal) ? "none" : "death";
}
