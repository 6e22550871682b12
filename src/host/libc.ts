import { constants } from "node:os";
import koffi, { type LibraryHandle } from "koffi";

export const libc: LibraryHandle = koffi.load("libc.so.6");

export class SystemCallError extends Error {
  readonly code: string;

  constructor(call: string, errno: number) {
    const code = Object.entries(constants.errno).find(([, number]) => number === errno)?.[0] ?? `errno ${errno}`;
    super(`${call} failed with ${code}`);
    this.code = code;
  }
}

/** Passes on a C function's result, or throws its errno. Call it before any other C function. */
export function checked(call: string, result: number | bigint): number {
  if (result === -1) throw new SystemCallError(call, koffi.errno());
  return Number(result);
}

const flock = libc.func("int flock(int fd, int operation)");
const prctl = libc.func("int prctl(int option, unsigned long value)");
const LOCK_EX_NB = 2 | 4;
const PR_SET_PDEATHSIG = 1;
const PR_SET_CHILD_SUBREAPER = 36;
const SIGKILL = 9;

/** False if another process holds the lock. The kernel releases it however this process ends. */
export function tryLock(fd: number): boolean {
  return flock(fd, LOCK_EX_NB) === 0 || koffi.errno() !== constants.errno.EWOULDBLOCK;
}

export function adoptOrphans(): void {
  checked("prctl", prctl(PR_SET_CHILD_SUBREAPER, 1));
}

export function dieWithParent(): void {
  checked("prctl", prctl(PR_SET_PDEATHSIG, SIGKILL));
}
