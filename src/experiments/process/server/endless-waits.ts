// Whether an untraced thread waits with no timeout, so that only another process can wake it.
import { readlinkSync } from "node:fs";
import { procFile, type ThreadFiles } from "../../../host/proc.js";
import { type SystemCall, systemCallName } from "../tracer/system-calls.js";

function isNegative(timeout: bigint | undefined): boolean {
  return BigInt.asIntN(32, timeout ?? 0n) < 0n;
}

/** A socket can have a timeout of its own. */
function isPipe(pid: number, fd: bigint | undefined): boolean {
  try {
    return readlinkSync(`/proc/${pid}/fd/${fd}`).startsWith("pipe:");
  } catch {
    return false; // It has ended.
  }
}

const IS_ENDLESS: Partial<Record<SystemCall, (args: readonly bigint[], pid: number) => boolean>> = {
  wait4: () => true,
  waitid: () => true,
  read: ([fd], pid) => isPipe(pid, fd),
  poll: (args) => isNegative(args[2]),
  ppoll: (args) => args[2] === 0n,
  select: (args) => args[4] === 0n,
  pselect6: (args) => args[4] === 0n,
};

/** For a thread that is at rest. A timer of `timer_create` counts as a timeout; an `alarm` cannot be seen from outside. */
export function waitsEndlessly(pid: number, files: ThreadFiles): boolean {
  const [number = -1n, ...args] = (files.read("syscall").match(/^\d+|0x\w+/g) ?? []).map(BigInt);
  const name = systemCallName(number);
  return name !== undefined && IS_ENDLESS[name]?.(args, pid) === true && procFile(pid, "timers") === "";
}
