// `poll` and its relatives never block. They only look, and look again once something has happened or time is up.
import { constants } from "node:os";
import { SLOT } from "../dbt/layout.js";
import type { Task } from "../dbt/task.js";
import type { Registers } from "../tracer/registers.js";
import { ARGUMENT_REGISTERS } from "../tracer/remote.js";
import { nowOf, readTime, type TimeUnit, writeTime } from "./clock.js";
import type { Scheduler } from "./scheduler.js";
import { pendingSignal } from "./waits.js";

interface PollCall {
  /** Which argument is its timeout. */
  timeout: number;
  /** That argument is the address of a time in this unit. Without one, it is a number of milliseconds. */
  unit?: TimeUnit;
  /** Its second to fourth arguments are sets of descriptors, which it overwrites. */
  hasSets?: boolean;
  /** Which argument is a signal mask that it heeds only if it has time to wait. */
  mask?: number;
}

export const POLL_CALLS = {
  poll: { timeout: 2 },
  ppoll: { timeout: 2, unit: 1 },
  select: { timeout: 4, unit: 1000, hasSets: true },
  pselect6: { timeout: 4, unit: 1, hasSets: true },
  epoll_wait: { timeout: 3 },
  epoll_pwait: { timeout: 3, mask: 4 },
} satisfies Record<string, PollCall>;

const MOST_SET_BYTES = 128 * 1024;

/** What is left to do once a system call has returned, or a signal has ended it. It changes `registers`. */
export type CallEnding = (registers: Registers, isInterrupted: boolean) => void;

function timeoutOf({ timeout, unit }: PollCall, { thread }: Task, args: readonly number[]): number {
  const given = args[timeout] ?? 0;
  if (unit) return given === 0 ? Infinity : readTime(thread.memory, given, unit);
  return (given | 0) < 0 ? Infinity : (given | 0) * 1e6;
}

/** Makes the call in `registers` one that returns at once. Undefined if it does so anyway. */
export function startPoll(
  scheduler: Scheduler,
  task: Task,
  call: PollCall,
  registers: Registers,
  args: readonly number[],
): CallEnding | undefined {
  const { schedule } = scheduler;
  const { memory } = task.thread;
  const timeoutNs = timeoutOf(call, task, args);
  if (!(timeoutNs > 0)) return undefined;
  const deadline = schedule.pollDeadlines.get(task.name) ?? nowOf(schedule) + timeoutNs;
  schedule.pollDeadlines.delete(task.name);
  const maskAt = call.mask && args[call.mask];
  if (maskAt && pendingSignal(task, memory.read(maskAt, 8).readBigUInt64LE())) return undefined;

  const setBytes = Math.min(MOST_SET_BYTES, 8 * Math.ceil(Math.max(0, (args[0] ?? 0) | 0) / 64));
  const addresses = call.hasSets ? args.slice(1, 4).filter((address) => address !== 0) : [];
  const sets = addresses.map((address) => ({ address, bytes: memory.read(address, setBytes) }));
  const name = ARGUMENT_REGISTERS[call.timeout] ?? "rdi";
  const [number, given] = [registers.get("rax"), registers.get(name)];
  const retryAt = task.startOfSystemCall(registers.pc);
  registers.set(name, BigInt(call.unit ? task.area.address + SLOT.noTime : 0));

  return (after, isInterrupted) => {
    after.set(name, given);
    const leftNs = Math.max(0, deadline - nowOf(schedule));
    if (after.get("rax") !== 0n || leftNs === 0) {
      if (call.unit && given !== 0n) writeTime(memory, Number(given), leftNs, call.unit);
      return;
    }
    for (const { address, bytes } of sets) memory.write(address, bytes);
    if (isInterrupted) {
      after.set("rax", BigInt(-constants.errno.EINTR));
      return;
    }
    schedule.pollDeadlines.set(task.name, deadline);
    scheduler.wait(task, { kind: "poll", number, retryAt, deadline });
  };
}
