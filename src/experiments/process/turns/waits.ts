// How the waits end that upset keeps in the kernel's place. Each waiting thread stands just after its `syscall`.
import { constants } from "node:os";
import { AREAS, IMAGE, SLOT } from "../dbt/layout.js";
import type { Task } from "../dbt/task.js";
import { remoteSystemCall } from "../tracer/remote.js";
import { bitOf, effectOf, signalSetsOf } from "../tracer/signals.js";
import type { Thread } from "../tracer/thread.js";
import { writeTime } from "./clock.js";
import type { Wait } from "./schedule.js";

const { EINTR, ETIMEDOUT } = constants.errno;
const { SIGTRAP } = constants.signals;
const [SIGNAL_SET_BYTES, ACTION_FLAGS, SA_RESTART] = [8, 8, 0x1000_0000];

/** `woken` is by a futex's waker, or for a poll, by anything that may have made a descriptor ready. */
export type WakeCause = "woken" | "timeout" | "signal";

/** Whether the signal's handler has asked for calls to be made again. A signal with no handler ends the process anyway. */
function restartsCalls(thread: Thread, signal: number): boolean {
  const mask = thread.signalMask();
  // Or the signal would come during this call. To block SIGTRAP would remove its handler.
  thread.setSignalMask(~bitOf(SIGTRAP));
  remoteSystemCall(thread, "rt_sigaction", [signal, 0, AREAS + SLOT.scratch, SIGNAL_SET_BYTES], IMAGE.cold);
  thread.setSignalMask(mask);
  return (thread.memory.read(AREAS + SLOT.scratch + ACTION_FLAGS, 4).readUInt32LE() & SA_RESTART) !== 0;
}

export function endWait(task: Task, wait: Wait, cause: WakeCause, nowNs: number): void {
  const { thread } = task;
  // The call's result is 0 already.
  if ((wait.kind === "futex" && cause === "woken") || (wait.kind === "sleep" && cause === "timeout")) return;
  // The kernel would make such a call again, and its caller does so after a wake for no reason.
  const signal = wait.kind === "futex" && wait.deadline === Infinity ? pendingSignal(task)?.signal : undefined;
  if (signal !== undefined && restartsCalls(thread, signal)) return;

  const registers = thread.registers();
  if (cause === "signal") {
    registers.set("rax", BigInt(-EINTR));
    if (wait.kind === "sleep" && wait.remainderAt !== 0)
      writeTime(thread.memory, wait.remainderAt, wait.deadline - nowNs);
  } else if (wait.kind === "poll") {
    registers.set("rax", wait.number);
    registers.pc = wait.retryAt;
  } else {
    registers.set("rax", BigInt(-ETIMEDOUT));
  }
  thread.setRegisters(registers);
}

/** Undefined if it cannot be read. */
export function futexWord({ thread }: Task, address: number): number | undefined {
  try {
    return thread.memory.read(address, 4).readUInt32LE();
  } catch {
    return undefined;
  }
}

/** The signal that would interrupt the thread, if one waits: for it alone, or else for any thread of its process. */
export function pendingSignal({ thread }: Task, mask?: bigint): { signal: number; isShared: boolean } | undefined {
  const setOf = signalSetsOf(thread);
  for (const isShared of [false, true]) {
    const pending = setOf(isShared ? "ShdPnd" : "SigPnd") & ~(mask ?? setOf("SigBlk"));
    for (let signal = 1; bitOf(signal) <= pending; signal++) {
      if (pending & bitOf(signal) && effectOf(thread, signal) !== "none") return { signal, isShared };
    }
  }
  return undefined;
}
