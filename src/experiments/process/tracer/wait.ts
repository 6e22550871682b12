import { constants } from "node:os";
import koffi from "koffi";
import { checked, libc } from "../../../host/libc.js";

/** Why a traced thread stopped. Nothing outside this file reads a raw wait status. */
export type Stop =
  | { kind: "exited"; code: number }
  | { kind: "killed"; signal: number }
  /** The signal is delivered only if the tracer passes it on. */
  | { kind: "signal"; signal: number }
  /** The new thread or process reports a stop of its own, before or after this one. */
  | { kind: "cloned" }
  | { kind: "forked" }
  | { kind: "system call" }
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

const wait4 = libc.func("int wait4(int pid, void *status, int options, void *usage)");
const WUNTRACED = 2;
const WALL = 0x40000000;
const WNOTHREAD = 0x20000000;
const SYSTEM_CALL_TRAP = 0x85;
const EVENT_CLONE = 3;
const EVENT_EXEC = 4;
const EVENT_STOP = 128;
export const ANY_THREAD = -1;

const status = Buffer.alloc(4);
const usage = Buffer.alloc(144);

function decode(raw: number): Stop {
  const low = raw & 0x7f;
  const signal = (raw >> 8) & 0xff;
  if (low === 0) return { kind: "exited", code: signal };
  if (low !== 0x7f) return { kind: "killed", signal: low };

  const event = raw >> 16;
  if (event === 0) return signal === SYSTEM_CALL_TRAP ? { kind: "system call" } : { kind: "signal", signal };
  if (event === EVENT_EXEC) return { kind: "exec" };
  if (event === EVENT_STOP) return { kind: signal === constants.signals.SIGTRAP ? "paused" : "suspended" };
  return { kind: event === EVENT_CLONE ? "cloned" : "forked" };
}

function timevalMs(offset: number): number {
  return usage.readUInt32LE(offset) * 1000 + usage.readUInt32LE(offset + 8) / 1000;
}

/**
 * The next stop, or undefined if a signal to the tracer came first. Waiting for any thread also reaps children of
 * `child_process`, so a process that traces may start others only synchronously.
 */
export function waitForStop(which: number): Report | undefined {
  const result = wait4(which, status, WALL | WNOTHREAD | WUNTRACED, usage);
  if (result === -1 && koffi.errno() === constants.errno.EINTR) return undefined;
  const thread = checked("wait4", result);
  return { thread, stop: decode(status.readInt32LE()), cpuMs: timevalMs(0) + timevalMs(16) };
}

export function waitUntilStop(which: number): Report {
  for (;;) {
    const report = waitForStop(which);
    if (report) return report;
  }
}

export function hasEnded(stop: Stop): stop is Extract<Stop, { kind: "exited" | "killed" }> {
  return stop.kind === "exited" || stop.kind === "killed";
}

export function signalName(signal: number): string {
  const entry = Object.entries(constants.signals).find(([, number]) => number === signal);
  return entry?.[0] ?? `SIG${signal}`;
}
