// Listening sockets, and the pipes, eventfds and epolls that a process keeps to wake itself. Copies cannot share them, so each gets new ones.
import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import { libc } from "../../../host/libc.js";
import { procFile } from "../../../host/proc.js";
import { SYSTEM_CALLS } from "../tracer/system-calls.js";
import type { Thread } from "../tracer/thread.js";
import { type Listener, listenerOf, openListener } from "./listeners.js";
import { callIn, SCRATCH } from "./threads.js";

const ioctl = libc.func("int ioctl(int fd, unsigned long request, _Out_ int *result)");
const fcntl = libc.func("int fcntl(int fd, int command, int value)");
const kcmp = libc.func("long syscall(long number, long pid, long otherPid, long kind, long fd, long otherFd)");
const KCMP_FILE = 0;
const FIONREAD = 0x541b;
const [F_DUPFD, F_SETFL, F_SETPIPE_SZ, F_GETPIPE_SZ] = [0, 4, 1031, 1032];
const O_CLOEXEC = 0x80000;
const USUAL_PIPE_BYTES = 65536;
/** Some programs keep a few bytes in a pipe as a lock, as libuv does. */
const MOST_WAITING_BYTES = 256;
const EPOLL_CTL_ADD = 1;
/** With these, an entry remembers what it has reported. */
const EDGE_OR_ONCE = 0xc000_0000;

type Source =
  | Listener
  | { kind: "pipe"; name: string; bytes: number; content: Buffer }
  | { kind: "eventfd"; count: number; isSemaphore: boolean }
  | { kind: "epoll"; entries: { fd: number; events: number; data: bigint }[] };

export interface Channel {
  fd: number;
  flags: number;
  source: Source;
}

/** What waits in a pipe, given either of its ends. Undefined if that is too much. No thread may run meanwhile. */
function contentOf(end: number): Buffer | undefined {
  const waiting = [MOST_WAITING_BYTES + 1];
  ioctl(end, FIONREAD, waiting);
  const [length = 0] = waiting;
  if (length > MOST_WAITING_BYTES) return undefined;
  const content = Buffer.alloc(length);
  if (length === 0) return content;
  const fd = openSync(`/proc/self/fd/${end}`, constants.O_RDWR | constants.O_NONBLOCK);
  try {
    readSync(fd, content);
    writeSync(fd, content);
  } finally {
    closeSync(fd);
  }
  return content;
}

function sourceOf(name: string, info: string, ownFd: number): Source | undefined {
  if (name.startsWith("socket:")) return listenerOf(ownFd);
  if (name.startsWith("pipe:")) {
    const content = contentOf(ownFd);
    return content && { kind: "pipe", name, bytes: fcntl(ownFd, F_GETPIPE_SZ, 0), content };
  }
  if (name === "anon_inode:[eventfd]") {
    const [, count = "", isSemaphore] = /count:\s*([\da-f]{1,7})\n.*semaphore: (\d)/s.exec(info) ?? [];
    return isSemaphore
      ? { kind: "eventfd", count: Number.parseInt(count, 16), isSemaphore: isSemaphore === "1" }
      : undefined;
  }
  if (name !== "anon_inode:[eventpoll]") return undefined;
  const entries = [...info.matchAll(/^tfd:\s*(\d+) events:\s*(\w+) data:\s*(\w+)/gm)].map(
    ([, fd, events = "", data]) => ({
      fd: Number(fd),
      events: Number.parseInt(events, 16),
      data: BigInt(`0x${data}`),
    }),
  );
  return entries.some(({ events }) => events & EDGE_OR_ONCE) ? undefined : { kind: "epoll", entries };
}

/** Undefined for anything else, and for one that holds what cannot be put back. If it gives one, it closes `ownFd`. */
export function channelOf(pid: number, fd: number, name: string, ownFd: number): Channel | undefined {
  const info = procFile(pid, `fdinfo/${fd}`);
  const source = sourceOf(name, info, ownFd);
  if (source) closeSync(ownFd);
  return source && { fd, flags: Number.parseInt(/^flags:\s*(\d+)/m.exec(info)?.[1] ?? "0", 8), source };
}

/** Two epolls or eventfds may be one file. Only `kcmp` can tell, and some systems refuse it. */
export function mayHoldOneTwice(pid: number, channels: readonly Channel[]): boolean {
  const areDistinct = (a: Channel, b: Channel): boolean =>
    a.source.kind !== b.source.kind || Number(kcmp(SYSTEM_CALLS.kcmp, pid, pid, KCMP_FILE, a.fd, b.fd)) > 0;
  const nameless = channels.filter(({ source }) => source.kind !== "pipe");
  return nameless.some((one, index) => nameless.slice(0, index).some((other) => !areDistinct(one, other)));
}

/** Gives the new descriptors: of a pipe, the end that reads and then the one that writes. */
function create(thread: Thread, source: Source): number[] {
  if (source.kind === "listener") return [openListener(thread, source)];
  if (source.kind === "epoll") return [callIn(thread, "epoll_create1", 0)];
  if (source.kind === "eventfd") return [callIn(thread, "eventfd2", source.count, Number(source.isSemaphore))];
  callIn(thread, "pipe2", SCRATCH, 0);
  const ends = thread.memory.read(SCRATCH, 8);
  if (source.bytes !== USUAL_PIPE_BYTES) callIn(thread, "fcntl", ends.readInt32LE(0), F_SETPIPE_SZ, source.bytes);
  if (source.content.length > 0) {
    thread.memory.write(SCRATCH, source.content);
    callIn(thread, "write", ends.readInt32LE(4), SCRATCH, source.content.length);
  }
  return [ends.readInt32LE(0), ends.readInt32LE(4)];
}

/** In a process that has those numbers free. */
export function openChannels(thread: Thread, channels: readonly Channel[]): void {
  const above = 1 + Math.max(...channels.map(({ fd }) => fd));
  const made = new Map<string | number, number[]>();
  for (const { fd, flags, source } of channels) {
    const key = source.kind === "pipe" ? source.name : fd;
    if (!made.has(key)) {
      // Out of the way first, as they may have come under each other's numbers.
      const fresh = create(thread, source);
      made.set(
        key,
        fresh.map((each) => callIn(thread, "fcntl", each, F_DUPFD, above)),
      );
      for (const each of fresh) callIn(thread, "close", each);
    }
    const end = source.kind === "pipe" && flags & constants.O_WRONLY ? 1 : 0;
    callIn(thread, "dup3", made.get(key)?.[end] ?? -1, fd, flags & O_CLOEXEC);
    if (flags & constants.O_NONBLOCK) callIn(thread, "fcntl", fd, F_SETFL, flags);
  }
  for (const fd of [...made.values()].flat()) callIn(thread, "close", fd);

  for (const { fd, source } of channels) {
    for (const entry of source.kind === "epoll" ? source.entries : []) {
      const event = Buffer.alloc(12);
      event.writeUInt32LE(entry.events);
      event.writeBigUInt64LE(entry.data, 4);
      thread.memory.write(SCRATCH, event);
      callIn(thread, "epoll_ctl", fd, EPOLL_CTL_ADD, entry.fd, SCRATCH);
    }
  }
}
