import { constants } from "node:os";
import koffi from "koffi";
import { libc } from "./libc.js";

const flock = libc.func("int flock(int fd, int operation)");
const LOCK_EX_NB = 2 | 4;

/** False if another process holds the lock. The kernel releases it however this process ends. */
export function tryLock(fd: number): boolean {
  return flock(fd, LOCK_EX_NB) === 0 || koffi.errno() !== constants.errno.EWOULDBLOCK;
}
