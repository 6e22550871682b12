// What a system call is about to move into a process, or out of it.
import { readlinkSync, type Stats, statSync } from "node:fs";
import { relative } from "node:path";
import { codeOf } from "../../../../host/errors.js";
import { procFile } from "../../../../host/proc.js";
import { readPart } from "../../../../host/read-part.js";
import type { Memory } from "../../tracer/memory.js";
import type { Registers } from "../../tracer/registers.js";
import { ARGUMENT_REGISTERS } from "../../tracer/remote.js";
import type { SystemCall } from "../../tracer/system-calls.js";
import type { Thread } from "../../tracer/thread.js";
import type { Call, OpenFile } from "../log-format.js";

interface Form {
  argumentCount: number;
  use?: Call["use"];
  /** What the second argument points to, if not the bytes themselves. */
  pointsTo?: "vector" | "message";
  /** Which arguments are the descriptor, if not the first, an offset in its file, and paths. */
  fd?: number;
  offset?: number;
  paths?: number[];
}

/** A call that is not listed is taken to have this many arguments, and to move nothing. */
const USUAL_FORM: Form = { argumentCount: 3 };

function alike(form: Form, ...names: SystemCall[]): [SystemCall, Form][] {
  return names.map((name) => [name, form]);
}

const FORMS = new Map<SystemCall | undefined, Form>([
  ["write", { argumentCount: 3, use: "out" }],
  ["sendto", { argumentCount: 4, use: "out" }],
  ["pwrite64", { argumentCount: 4, use: "out", offset: 3 }],
  ["writev", { argumentCount: 3, use: "out", pointsTo: "vector" }],
  ["sendmsg", { argumentCount: 3, use: "out", pointsTo: "message" }],
  ...alike({ argumentCount: 4, use: "out", pointsTo: "vector", offset: 3 }, "pwritev", "pwritev2"),
  ["read", { argumentCount: 3, use: "in" }],
  ["recvfrom", { argumentCount: 4, use: "in" }],
  ["pread64", { argumentCount: 4, use: "in", offset: 3 }],
  ["readv", { argumentCount: 3, use: "in", pointsTo: "vector" }],
  ["recvmsg", { argumentCount: 3, use: "in", pointsTo: "message" }],
  ...alike({ argumentCount: 4, use: "in", pointsTo: "vector", offset: 3 }, "preadv", "preadv2"),
  ["mmap", { argumentCount: 6, use: "map", fd: 4, offset: 5 }],
  ["mremap", { argumentCount: 4, use: "remap" }],
  ["lseek", { argumentCount: 3, use: "seek" }],
  ["ftruncate", { argumentCount: 2, use: "seek" }],
  ...alike({ argumentCount: 2, use: "names", paths: [0] }, "open", "creat", "mkdir", "chmod", "stat", "access"),
  ...alike({ argumentCount: 1, use: "names", paths: [0] }, "unlink", "rmdir", "chdir"),
  ...alike({ argumentCount: 2, use: "names", paths: [0, 1] }, "rename", "link", "symlink"),
  ...alike({ argumentCount: 3, use: "names", paths: [1] }, "openat", "mkdirat", "unlinkat", "fchmodat", "newfstatat"),
  ...alike({ argumentCount: 4, use: "names", paths: [1, 3] }, "renameat", "renameat2", "linkat"),
  ["symlinkat", { argumentCount: 3, use: "names", paths: [0, 2] }],
  ...alike({ argumentCount: 0 }, "getpid", "gettid", "getppid", "fork", "vfork", "sched_yield", "rt_sigreturn"),
  ...alike({ argumentCount: 1 }, "exit", "exit_group", "close", "brk", "time", "times", "fsync", "fdatasync"),
  ...alike({ argumentCount: 2 }, "clock_gettime", "gettimeofday", "fstat", "munmap", "kill", "clone3"),
]);

/** Calls by which the kernel copies: the arguments that are the descriptors, the pointers to offsets, and the length. */
interface CopyForm {
  from: number;
  fromOffset: number;
  to: number;
  toOffset?: number;
  length: number;
}

const COPY_FORMS = new Map<SystemCall | undefined, CopyForm>([
  ["sendfile", { from: 1, fromOffset: 2, to: 0, length: 3 }],
  ["copy_file_range", { from: 0, fromOffset: 1, to: 2, toOffset: 3, length: 4 }],
  ["splice", { from: 0, fromOffset: 1, to: 2, toOffset: 3, length: 4 }],
]);

const MOST_BUFFERS = 1024;
/** The kernel moves no more in one call. */
const MOST_MOVED_BYTES = 0x7ffff000;
const MOST_COPIED_BYTES = 1024 ** 2;
const PATH_BYTES = 4096;
const O_APPEND = 0o2000;

/** An argument can point to nowhere. */
export function readable(memory: Memory, address: number, length: number): Buffer {
  try {
    return Number.isSafeInteger(address) && address >= 0 ? memory.read(address, length) : Buffer.alloc(0);
  } catch (error) {
    if (codeOf(error) === "EIO") return Buffer.alloc(0);
    throw error;
  }
}

function pairsAt(memory: Memory, address: number, count: number): Call["buffers"] {
  const bytes = readable(memory, address, 16 * Math.max(0, Math.min(count, MOST_BUFFERS)));
  return Array.from({ length: bytes.length >> 4 }, (_, index) => ({
    address: Number(bytes.readBigUInt64LE(16 * index)),
    length: Math.min(MOST_MOVED_BYTES, Number(bytes.readBigUInt64LE(16 * index + 8))),
  }));
}

function buffersOf({ pointsTo, paths, use }: Form, args: readonly number[], memory: Memory): Call["buffers"] {
  const [, second = 0, third = 0] = args;
  if (paths) {
    const addresses = paths.map((index) => args[index] ?? 0);
    return addresses.map((address) => ({ address, length: readable(memory, address, PATH_BYTES).indexOf(0) + 1 }));
  }
  if (use === "seek") return [];
  if (use === "remap")
    return [{ address: args[0] ?? 0, length: Math.max(0, Math.min(second, third, MOST_MOVED_BYTES)) }];
  if (use === "map") return [{ address: 0, length: second }];
  if (pointsTo === undefined) return [{ address: second, length: third < 0 ? 0 : Math.min(third, MOST_MOVED_BYTES) }];
  if (pointsTo === "vector") return pairsAt(memory, second, third);
  // After the address of the peer, a message has its vector.
  const [, vector] = pairsAt(memory, second, 2);
  return vector ? pairsAt(memory, vector.address, vector.length) : [];
}

export function idOf({ dev, ino }: Stats): string {
  return `${dev} ${ino}`;
}

/** The streams by their names, and the files of the run's folder as its outputs are named. */
function nameOf(path: string, root: string): string {
  const inside = relative(root, path);
  if (inside.startsWith("..")) return path;
  return inside.replace(/^run\//, "./").replace(/^tmp\//, "$TMPDIR/");
}

function linkTo(thread: Thread, fd: number): string {
  return `/proc/${thread.id}/fd/${fd}`;
}

function openFile(thread: Thread, fd: number, offset: number, isWrite: boolean, root: string): OpenFile | undefined {
  const link = linkTo(thread, fd);
  const stats = statSync(link, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const id = idOf(stats);
  if (!stats.isFile()) {
    const kind = stats.isFIFO() ? "pipe" : stats.isSocket() ? "socket" : "device";
    return { fd, id, kind, name: `a ${kind}`, offset: 0 };
  }
  const [, position = 0, flags = ""] = /^pos:\s*(\d+)\nflags:\s*(\d+)/.exec(procFile(thread.id, `fdinfo/${fd}`)) ?? [];
  const appends = isWrite && (Number.parseInt(flags, 8) & O_APPEND) !== 0;
  const start = appends ? stats.size : offset >= 0 ? offset : Number(position);
  return { fd, id, kind: "file", name: nameOf(readlinkSync(link), root), offset: start };
}

function headOf(memory: Memory, buffers: Call["buffers"]): Buffer {
  let room = MOST_COPIED_BYTES;
  const pieces = buffers.map(({ address, length }) => {
    const piece = readable(memory, address, Math.min(length, room));
    room -= piece.length;
    return piece;
  });
  return Buffer.concat(pieces);
}

function argumentsIn(registers: Registers): number[] {
  return ARGUMENT_REGISTERS.map((register) => Number(BigInt.asIntN(64, registers.get(register))));
}

/** Undefined unless it copies from a file. */
function describeCopy(
  thread: Thread,
  form: CopyForm,
  args: readonly number[],
  root: string,
): Partial<Call> | undefined {
  const fileAt = (fd: number, pointer: number | undefined, isWrite: boolean): OpenFile | undefined => {
    const offset = readable(thread.memory, (pointer !== undefined && args[pointer]) || -1, 8);
    return openFile(
      thread,
      (args[fd] ?? 0) | 0,
      offset.length === 8 ? Number(offset.readBigInt64LE()) : -1,
      isWrite,
      root,
    );
  };
  const source = fileAt(form.from, form.fromOffset, false);
  if (source?.kind !== "file") return undefined;
  const left = statSync(linkTo(thread, source.fd)).size - source.offset;
  const length = Math.max(0, Math.min(args[form.length] ?? 0, left, MOST_MOVED_BYTES));
  return {
    ...{ argumentCount: form.length + 1, use: "out", source, file: fileAt(form.to, form.toOffset, true) },
    buffers: [{ address: source.offset, length }],
    bytes: headOfFile(linkTo(thread, source.fd), source.offset, length),
  };
}

/** The program may have opened the file before it took away the permission to read it. */
function headOfFile(path: string, offset: number, length: number): Buffer | undefined {
  try {
    return readPart(path, offset, Math.min(length, MOST_COPIED_BYTES));
  } catch (error) {
    if (codeOf(error) === "EACCES") return undefined;
    throw error;
  }
}

/** For a thread that stands at the call. `root` is the worker's own folder. */
export function describeCall(thread: Thread, name: SystemCall | undefined, registers: Registers, root: string): Call {
  const form = FORMS.get(name) ?? USUAL_FORM;
  const { argumentCount, use } = form;
  const copyForm = COPY_FORMS.get(name);
  const copy = copyForm && describeCopy(thread, copyForm, argumentsIn(registers), root);
  if (!use) return { type: "call", name, argumentCount, buffers: [], ...copy };

  const args = argumentsIn(registers);
  const buffers = buffersOf(form, args, thread.memory);
  const offset = form.offset === undefined ? -1 : (args[form.offset] ?? 0);
  const file =
    use === "names" || use === "remap"
      ? undefined
      : openFile(thread, (args[form.fd ?? 0] ?? 0) | 0, offset, use === "out", root);
  const bytes = use === "out" ? headOf(thread.memory, buffers) : undefined;
  return { type: "call", name, argumentCount, use, file, buffers, bytes };
}
