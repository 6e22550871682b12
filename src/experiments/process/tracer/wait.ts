import { constants } from "node:os";
import { SystemCallError } from "../../../host/libc.js";
import { type Ending, endingOf, reap } from "../../../host/wait.js";
import type { Thread } from "./thread.js";

/** Why a traced thread stopped. Nothing outside this file reads ptrace's events. */
export type Stop =
  | Ending
  /** The signal is delivered only if the tracer passes it on. */
  | { kind: "signal"; signal: number }
  /** The new thread or process reports a stop of its own, before or after this one. */
  | { kind: "cloned" }
  | { kind: "system call" }
  /** A seccomp filter has handed a system call to the tracer, before it takes effect. */
  | { kind: "filtered" }
  | { kind: "exec" }
  /** Job control, as by SIGSTOP. */
  | { kind: "suspended" }
  /** A new thread's first stop, the answer to PTRACE_INTERRUPT, or the end of a suspension. */
  | { kind: "paused" };

export interface Report {
  thread: number;
  stop: Stop;
  /** Of the whole process; meaningful once its first thread has ended. */
  cpuMs: number;
}

const WUNTRACED = 2;
const WALL = 0x40000000;
const WNOTHREAD = 0x20000000;
const SYSTEM_CALL_TRAP = 0x85;
const EVENT_EXEC = 4;
const EVENT_SECCOMP = 7;
const EVENT_STOP = 128;
export const ANY_THREAD = -1;

function decode(raw: number): Stop {
  const ending = endingOf(raw);
  if (ending) return ending;

  const signal = (raw >> 8) & 0xff;
  const event = raw >> 16;
  if (event === 0) return signal === SYSTEM_CALL_TRAP ? { kind: "system call" } : { kind: "signal", signal };
  if (event === EVENT_EXEC) return { kind: "exec" };
  if (event === EVENT_SECCOMP) return { kind: "filtered" };
  if (event === EVENT_STOP) return { kind: signal === constants.signals.SIGTRAP ? "paused" : "suspended" };
  return { kind: "cloned" };
}

/**
 * The next stop, or undefined if a signal to the tracer came first. Waiting for any thread also reaps children of
 * `child_process`, so a process that traces may start others only synchronously.
 */
export function waitForStop(which: number): Report | undefined {
  const reaped = reap(which, WALL | WNOTHREAD | WUNTRACED);
  if (reaped === "no child") throw new SystemCallError("wait4", constants.errno.ECHILD);
  return reaped === "not yet" ? undefined : { thread: reaped.pid, stop: decode(reaped.raw), cpuMs: reaped.cpuMs };
}

export function waitUntilStop(which: number): Report {
  for (;;) {
    const report = waitForStop(which);
    if (report) return report;
  }
}

/** The next stop of one thread, or undefined if it has ended. A first thread's end is not reported while it has peers. */
export function waitForThread(thread: Thread): Stop | undefined {
  for (;;) {
    const stop = waitForStop(thread.id)?.stop;
    if (stop) return hasEnded(stop) ? undefined : stop;
    if (thread.status()?.state === "Z") return undefined;
  }
}

export function hasEnded(stop: Stop): stop is Ending {
  return stop.kind === "exited" || stop.kind === "killed";
}
