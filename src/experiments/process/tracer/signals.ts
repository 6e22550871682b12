import { constants } from "node:os";
import { procFile } from "../../../host/proc.js";
import type { Thread } from "./thread.js";

const { SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH } = constants.signals;
const HARMLESS: ReadonlySet<number> = new Set([SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH]);

export function bitOf(signal: number): bigint {
  return 1n << BigInt(signal - 1);
}

/** Gives the thread's sets of signals as they are now, by their names in proc(5). */
export function signalSetsOf(thread: Thread): (name: "SigPnd" | "ShdPnd" | "SigBlk" | "SigIgn" | "SigCgt") => bigint {
  const status = procFile(`${thread.pid}/task/${thread.id}`, "status");
  return (name) => BigInt(`0x${new RegExp(`^${name}:\\s*(\\w+)`, "m").exec(status)?.[1] ?? 0}`);
}

/** What would come of delivering a signal. */
export function effectOf(thread: Thread, signal: number): "handler" | "death" | "none" {
  const setOf = signalSetsOf(thread);
  const isIn = (name: "SigCgt" | "SigIgn"): boolean => (setOf(name) & bitOf(signal)) !== 0n;
  if (isIn("SigCgt")) return "handler";
  return isIn("SigIgn") || HARMLESS.has(signal) ? "none" : "death";
}
