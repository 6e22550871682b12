// What one system call means for checkpoints: its rule, and what it names.

import { type BigIntStats, constants, statSync } from "node:fs";
import { raw } from "../../../host/file-snapshot.js";
import type { FolderSnapshots } from "../../../host/folder-snapshots.js";
import { isInSandbox } from "../../../host/sandbox.js";
import { CodeMap } from "../symbols/code-map.js";
import { sharedElfFile } from "../symbols/elf.js";
import { isFile } from "../symbols/place.js";
import type { Registers } from "../tracer/registers.js";
import { ARGUMENT_REGISTERS } from "../tracer/remote.js";
import type { Condition } from "../tracer/seccomp.js";
import type { SystemCall } from "../tracer/system-calls.js";
import type { Thread } from "../tracer/thread.js";
import type { Tracee } from "../tracer/tracee.js";
import { pathOfDescriptor, resolvePath } from "./paths.js";
import {
  type Effect,
  INHERITED,
  type PathUse,
  READS_HISTORY,
  READS_TIME,
  RULES,
  type Rule,
  type Subject,
  TURN_RULES,
  UNKNOWN,
} from "./rules.js";

export interface Call {
  name: SystemCall | undefined;
  thread: Thread;
  registers: Registers;
}

/** The run in which a call is made. */
export interface CallContext {
  tracee: Tracee;
  snapshots: FolderSnapshots;
  /** The id that libc has kept from the program's start. In a copy, it is that of a process long gone. */
  firstId: number;
  takesTurns: boolean;
}

const LONGEST_PATH = 4096;
const WRITING = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC;
/** What the kernel's own files tell of the machine or the program, and not of the moment or the process. */
const TIMELESS = [
  /^\/proc\/(cpuinfo|meminfo|filesystems|mounts|version|cmdline|cgroups|sys\/(vm|fs|crypto|kernel\/(?!random|ns_last)).*)$/,
  /^\/proc\/self\/(maps|cmdline|environ|auxv|mounts|mountinfo|cgroup|limits|fd)$/,
  /^\/sys\/(devices\/system\/(cpu|node)|kernel\/mm|fs\/selinux)(\/|$)/,
];
/** glibc sizes a stream's buffer, and Node learns the kinds of its streams and tidies them. None uses a time. */
const STREAM_FUNCTION = /^(_IO_file_doallocate$|uv_guess_handle$|_ZN4node10ResetStdioEv)/;
const OUTSIDE: Effect = { isInherited: false, gives: [], needs: [], isOutside: true };

const RULES_BY_CALL = new Map<SystemCall | undefined, Rule[]>();
for (const rule of RULES) {
  for (const call of rule.calls) RULES_BY_CALL.set(call, [...(RULES_BY_CALL.get(call) ?? []), rule]);
}

export function rulesOf(name: SystemCall | undefined): readonly Rule[] {
  return RULES_BY_CALL.get(name) ?? [];
}

function argumentOf({ registers }: Call, index: number): bigint {
  return registers.get(ARGUMENT_REGISTERS[index] ?? "rdi");
}

function integerOf(call: Call, index: number): number {
  return Number(BigInt.asIntN(32, argumentOf(call, index)));
}

/** A null path names the descriptor. One that cannot be read makes the call fail. */
export function textOf(call: Call, index: number): string | undefined {
  const address = argumentOf(call, index);
  if (address === 0n) return "";
  try {
    return call.thread.memory.read(Number(address), LONGEST_PATH).toString("latin1").split("\0", 1)[0];
  } catch {
    return undefined;
  }
}

function holds(call: Call, { argument, mask = -1, values }: Condition): boolean {
  return values.includes((integerOf(call, argument) & mask) >>> 0);
}

function statsAt(path: string): BigIntStats | undefined {
  try {
    return statSync(raw(path), { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Only tail calls lie between such a function and its system call. */
function setsUpStream({ thread, registers }: Call): boolean {
  try {
    const { module, offset } = CodeMap.of(thread.id).placeOf(thread.memory.readAddress(registers.sp));
    return isFile(module) && STREAM_FUNCTION.test(sharedElfFile(module).functionAt(offset)?.name ?? "");
  } catch {
    return false;
  }
}

/** In the sandbox, all that can be changed lies under /dev. */
function isChangeable(path: string): boolean {
  return path.startsWith(isInSandbox() ? "/dev/" : "/");
}

/** The times of a file that a run has changed are readings of the clock. */
function effectOfStat(path: string, call: Call, { snapshots }: CallContext): Effect {
  const stats = path.startsWith("/") ? statsAt(path) : undefined;
  const isTemporary = !path.startsWith("/") || path.endsWith(" (deleted)") || path.startsWith("/dev/shm/");
  const times = snapshots.holds(path) && stats ? snapshots.timesOf(stats) : isTemporary ? "new" : "given";
  if (times === "given" || setsUpStream(call)) return INHERITED;
  return times === "new" ? READS_TIME : { ...READS_HISTORY, gives: ["time"] };
}

function effectOnFile(path: string | undefined, use: PathUse, call: Call, context: CallContext): Effect {
  if (path === undefined) return INHERITED;
  const changes = use === "change" || (typeof use === "object" && (integerOf(call, use.openFlags) & WRITING) !== 0);
  if (/^\/(proc|sys)\//.test(path)) {
    if (changes) return UNKNOWN;
    return TIMELESS.some((pattern) => pattern.test(path)) ? INHERITED : READS_HISTORY;
  }
  if (use === "stat") return effectOfStat(path, call, context);
  const isOutside = changes && isChangeable(path) && !context.snapshots.holds(path);
  return isOutside && !statsAt(path)?.isCharacterDevice() ? OUTSIDE : INHERITED;
}

function effectOn(subject: Subject, call: Call, context: CallContext): Effect {
  const { thread } = call;
  const { tracee, firstId, takesTurns } = context;
  switch (subject.kind) {
    case "path": {
      const text = textOf(call, subject.path);
      const folder = subject.folder === undefined ? undefined : integerOf(call, subject.folder);
      const path = text === undefined ? undefined : resolvePath(thread.id, text, folder);
      return effectOnFile(path, subject.use, call, context);
    }
    case "descriptor":
      return effectOnFile(pathOfDescriptor(thread.id, integerOf(call, 0)), "stat", call, context);
    case "thread": {
      const id = integerOf(call, subject.id);
      const isOwn = (takesTurns || id !== firstId) && tracee.threads.some((each) => each.id === id);
      return isOwn ? INHERITED : { ...READS_HISTORY, gives: [] };
    }
    case "caller":
      // In a copy, the kernel would not wake those who wait for the first thread's end.
      return thread.id === tracee.pid && tracee.threads.length > 1 ? UNKNOWN : INHERITED;
  }
}

function combined(a: Effect, b: Effect): Effect {
  return {
    isInherited: a.isInherited && b.isInherited,
    gives: [...a.gives, ...b.gives],
    needs: [...a.needs, ...b.needs],
    isOutside: a.isOutside || b.isOutside,
  };
}

/** For a thread that is about to make the call. */
export function effectOf(call: Call, context: CallContext): Effect {
  const forTurns = context.takesTurns ? TURN_RULES.filter(({ calls }) => calls.some((name) => name === call.name)) : [];
  const rule = [...forTurns, ...rulesOf(call.name)].find(({ when = [] }) =>
    when.every((condition) => holds(call, condition)),
  );
  if (!rule) return UNKNOWN;
  return (rule.subjects ?? []).map((subject) => effectOn(subject, call, context)).reduce(combined, rule.effect);
}
