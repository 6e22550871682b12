import { closeSync, constants as fileConstants, openSync, readSync, writeSync } from "node:fs";
import { checked, libc } from "../../../host/libc.js";
import { openProcess } from "../process-tree.js";
import { openPipe, PIPE_BYTES } from "../streams.js";

const tee = libc.func("long tee(int from, int to, size_t length, unsigned int flags)");
const recv = libc.func("long recv(int fd, void *buffer, size_t length, int flags)");
const ioctl = libc.func("int ioctl(int fd, unsigned long request, void *value)");
const syscall = libc.func("long syscall(long number, long first, long second, long third)");

const PIDFD_GETFD = 438;
const FIONREAD = 0x541b;
const SPLICE_NONBLOCK = 2;
const [MSG_PEEK, MSG_DONTWAIT] = [2, 0x40];

/** A socket cannot be opened through /proc. */
function stdinOf(pid: number, isSocket: boolean): number {
  if (!isSocket) return openSync(`/proc/${pid}/fd/0`, fileConstants.O_RDONLY | fileConstants.O_NONBLOCK);
  const handle = openProcess(pid);
  try {
    return checked("taking the socket that is its stdin", syscall(PIDFD_GETFD, handle, 0, 0));
  } finally {
    closeSync(handle);
  }
}

function unreadIn(fd: number): number {
  const count = new Int32Array(1);
  checked("ioctl", ioctl(fd, FIONREAD, count));
  return count[0] ?? 0;
}

/**
 * Passes a pipe or a socket on to a call, and keeps what the call reads. It takes from the source only what has been
 * read, as the rest can be meant for the caller: a loop that reads lines and calls the program for each.
 */
export class StdinRelay implements Disposable {
  /** For the call to open as its stdin. */
  readonly path: string;
  readonly #source: number;
  readonly #isSocket: boolean;
  readonly #reading: number;
  #writing: number | undefined;
  readonly #taken: Buffer[] = [];
  /** How many bytes have been passed on, and are still in the source too. */
  #offered = 0;

  constructor(pid: number, isSocket: boolean) {
    this.#source = stdinOf(pid, isSocket);
    this.#isSocket = isSocket;
    [this.#reading, this.#writing] = openPipe();
    this.path = `/proc/${process.pid}/fd/${this.#reading}`;
  }

  /** It never waits. */
  advance(): void {
    if (this.#writing === undefined || unreadIn(this.#reading) > 0) return;
    this.#take(this.#offered);
    const length = this.#offer(this.#writing);
    this.#offered = Math.max(0, length);
    if (length !== 0) return;
    closeSync(this.#writing);
    this.#writing = undefined;
  }

  /** Once the call has ended: all that it has read. */
  finish(): Buffer {
    this.#take(this.#offered - unreadIn(this.#reading));
    return Buffer.concat(this.#taken);
  }

  /** Copies what the source holds, and leaves it there. 0 at its end, and less if it has nothing yet. */
  #offer(to: number): number {
    if (!this.#isSocket) return Number(tee(this.#source, to, PIPE_BYTES, SPLICE_NONBLOCK));
    const bytes = Buffer.allocUnsafe(PIPE_BYTES);
    const length = Number(recv(this.#source, bytes, bytes.length, MSG_PEEK | MSG_DONTWAIT));
    return length > 0 ? writeSync(to, bytes, 0, length) : length;
  }

  #take(length: number): void {
    // Another process can read from the same source.
    const bytes = Buffer.allocUnsafe(Math.min(length, unreadIn(this.#source)));
    if (bytes.length > 0) this.#taken.push(bytes.subarray(0, readSync(this.#source, bytes)));
  }

  [Symbol.dispose](): void {
    for (const fd of [this.#source, this.#reading, this.#writing]) if (fd !== undefined) closeSync(fd);
  }
}
