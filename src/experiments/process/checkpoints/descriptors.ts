import { type BigIntStats, closeSync, constants, fstatSync, readdirSync } from "node:fs";
import { lseek } from "../../../host/file-calls.js";
import type { FolderSnapshots } from "../../../host/folder-snapshots.js";
import { checked, libc } from "../../../host/libc.js";
import { SYSTEM_CALLS } from "../tracer/system-calls.js";
import { type Channel, channelOf, mayHoldOneTwice } from "./channels.js";
import { pathOfDescriptor } from "./paths.js";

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
  /** For a folder that is being listed. */
  listed?: { stats: BigIntStats; moves: number };
}

function isWritable(flags: number): boolean {
  return (flags & (constants.O_WRONLY | constants.O_RDWR)) !== 0;
}

/** Copies of a process share its open files, and with them their positions. This puts those back. */
export class Descriptors implements Disposable {
  /** Those that each copy gets anew. */
  readonly channels: Channel[] = [];
  readonly #held: Held[] = [];
  readonly #snapshots: FolderSnapshots;
  /** Why copies cannot share these files, if they cannot. */
  readonly problem: string | undefined;

  /** Only the files in the snapshots are restored, so only those may be open for writing. */
  constructor(pid: number, snapshots: FolderSnapshots, renewsChannels: boolean) {
    this.#snapshots = snapshots;
    const handle = Number(syscall(SYSTEM_CALLS.pidfd_open, pid, 0, 0));
    const numbers = readdirSync(`/proc/${pid}/fd`);
    if (numbers.length > MOST_OPEN_FILES) this.problem = "it has many files open";
    for (const number of numbers) this.problem ??= this.#hold(handle, pid, Number(number), renewsChannels);
    if (mayHoldOneTwice(pid, this.channels)) this.problem ??= "it has several epolls or eventfds open";
    if (handle >= 0) closeSync(handle);
  }

  #hold(handle: number, pid: number, number: number, renewsChannels: boolean): string | undefined {
    const path = pathOfDescriptor(pid, number) ?? "";
    const fd = Number(syscall(SYSTEM_CALLS.pidfd_getfd, handle, number, 0));
    if (fd < 0) return "this system does not let upset take hold of its open files";
    const channel = renewsChannels && !path.startsWith("/") ? channelOf(pid, number, path, fd) : undefined;
    if (channel) {
      this.channels.push(channel);
      return undefined;
    }
    const held: Held = { fd, flags: fcntl(fd, F_GETFL, 0), position: Number(lseek(fd, 0, SEEK_CUR)) };
    this.#held.push(held);
    if (STATELESS_DEVICES.includes(path)) return undefined;

    const stats = fstatSync(fd, { bigint: true });
    if (stats.isDirectory() && held.position > 0) held.listed = { stats, moves: this.#snapshots.movesIn(stats) };
    const isOrdinary = (stats.isFile() || stats.isDirectory()) && stats.nlink > 0 && !/^\/(proc|sys)\b/.test(path);
    if (isOrdinary && (!isWritable(held.flags) || this.#snapshots.holds(path))) return undefined;
    return `it has ${Buffer.from(path, "latin1")} open`;
  }

  /** False if a file is gone, or a position has lost its meaning. */
  restore(): boolean {
    for (const { fd, position, flags, listed } of this.#held) {
      if (listed && listed.moves !== this.#snapshots.movesIn(listed.stats)) return false;
      const stats = fstatSync(fd, { bigint: true });
      if (stats.nlink === 0n) return false;
      if (isWritable(flags)) this.#snapshots.distrust(stats);
      if (position < 0) continue; // Opened as a path alone.
      checked("lseek", lseek(fd, position, SEEK_SET));
      checked("fcntl", fcntl(fd, F_SETFL, flags));
    }
    return true;
  }

  /** Whether the files stand where they did, whichever copy has moved them since. */
  areUnmoved(): boolean {
    return this.#held.every(({ fd, position }) => Number(lseek(fd, 0, SEEK_CUR)) === position);
  }

  [Symbol.dispose](): void {
    for (const { fd } of this.#held.splice(0)) closeSync(fd);
  }
}
