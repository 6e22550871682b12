import { closeSync, constants, fstatSync, readdirSync, readlinkSync } from "node:fs";
import { lseek } from "../../../host/file-calls.js";
import { checked, libc } from "../../../host/libc.js";
import { SYSTEM_CALLS } from "../tracer/system-calls.js";

const syscall = libc.func("long syscall(long number, long first, long second, long third)");
const fcntl = libc.func("int fcntl(int fd, int command, int value)");
const [SEEK_SET, SEEK_CUR, F_GETFL, F_SETFL] = [0, 1, 3, 4];
const STATELESS_DEVICES = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];
const MOST_OPEN_FILES = 64;

interface Held {
  /** This process's own descriptor for the same open file. */
  fd: number;
  position: number;
  flags: number;
}

/** Copies of a process share its open files, and with them their positions. This puts those back. */
export class Descriptors implements Disposable {
  readonly #held: Held[] = [];
  /** Why copies cannot share these files, if they cannot. */
  readonly problem: string | undefined;

  /** Only files under `scratch` are restored, so only those may be open for writing. */
  constructor(pid: number, scratch: string) {
    const handle = Number(syscall(SYSTEM_CALLS.pidfd_open, pid, 0, 0));
    const numbers = readdirSync(`/proc/${pid}/fd`);
    if (numbers.length > MOST_OPEN_FILES) this.problem = "it has many files open";
    for (const number of numbers) this.problem ??= this.#hold(handle, pid, Number(number), scratch);
    if (handle >= 0) closeSync(handle);
  }

  #hold(handle: number, pid: number, number: number, scratch: string): string | undefined {
    const path = readlinkSync(`/proc/${pid}/fd/${number}`);
    if (STATELESS_DEVICES.includes(path)) return undefined;
    const fd = Number(syscall(SYSTEM_CALLS.pidfd_getfd, handle, number, 0));
    if (fd < 0) return "this system does not let upset take hold of its open files";
    const flags = fcntl(fd, F_GETFL, 0);
    this.#held.push({ fd, flags, position: Number(lseek(fd, 0, SEEK_CUR)) });

    const stats = fstatSync(fd);
    const isOrdinary = (stats.isFile() || stats.isDirectory()) && stats.nlink > 0 && !/^\/(proc|sys)\//.test(path);
    const isWritable = (flags & (constants.O_WRONLY | constants.O_RDWR)) !== 0;
    return isOrdinary && (!isWritable || path.startsWith(`${scratch}/`)) ? undefined : `it has ${path} open`;
  }

  restore(): void {
    for (const { fd, position, flags } of this.#held) {
      if (position < 0) continue; // Opened as a path alone.
      checked("lseek", lseek(fd, position, SEEK_SET));
      checked("fcntl", fcntl(fd, F_SETFL, flags));
    }
  }

  /** Whether the files stand where they did, whichever copy has moved them since. */
  areUnmoved(): boolean {
    return this.#held.every(({ fd, position }) => Number(lseek(fd, 0, SEEK_CUR)) === position);
  }

  [Symbol.dispose](): void {
    for (const { fd } of this.#held.splice(0)) closeSync(fd);
  }
}
