// A fork copies one thread. The others are made again in the copy, from what the kernel has said of each.
import { AREAS, IMAGE, SLOT } from "../dbt/layout.js";
import type { Registers } from "../tracer/registers.js";
import { remoteSystemCall } from "../tracer/remote.js";
import type { SystemCall } from "../tracer/system-calls.js";
import { Thread } from "../tracer/thread.js";
import { VectorRegisters } from "../tracer/vectors.js";
import { waitUntilStop } from "../tracer/wait.js";

/** In every process that has the cache mapped. */
export const SCRATCH = AREAS + SLOT.scratch;
const AT = { clearedId: 0, robustList: 8, robustBytes: 16, signalStack: 24, name: 48, end: 64 };
const [PR_SET_NAME, PR_GET_NAME, PR_GET_TID_ADDRESS] = [15, 16, 40];
const SS_ONSTACK = 1;
/** CLONE_VM, _FS, _FILES, _SIGHAND, _THREAD, _SYSVSEM and _CHILD_CLEARTID. */
const AS_THREAD = 0x100 | 0x200 | 0x400 | 0x800 | 0x10000 | 0x40000 | 0x200000;

/** All that the kernel keeps for one thread, and that a thread can set for itself. */
export interface SavedThread {
  registers: Registers;
  vectors: Buffer;
  signalMask: bigint;
  /** Laid out as `AT` says. The kernel clears the id at the thread's end, which `pthread_join` waits for. */
  settings: Buffer;
}

/** Has a stopped thread in the cache make a system call. */
export function callIn(thread: Thread, name: SystemCall, ...args: number[]): number {
  return remoteSystemCall(thread, name, args, IMAGE.cold);
}

export function saveThread(thread: Thread): SavedThread {
  const signalMask = thread.signalMask();
  callIn(thread, "prctl", PR_GET_TID_ADDRESS, SCRATCH + AT.clearedId);
  callIn(thread, "get_robust_list", 0, SCRATCH + AT.robustList, SCRATCH + AT.robustBytes);
  callIn(thread, "sigaltstack", 0, SCRATCH + AT.signalStack);
  callIn(thread, "prctl", PR_GET_NAME, SCRATCH + AT.name);
  const settings = thread.memory.read(SCRATCH, AT.end);
  // That flag only says where the stack pointer is.
  settings.writeUInt8(settings.readUInt8(AT.signalStack + 8) & ~SS_ONSTACK, AT.signalStack + 8);
  return { registers: thread.registers(), vectors: new VectorRegisters(thread).save(), signalMask, settings };
}

/** Whether the thread holds a robust mutex. The kernel would not know it by the id that is written there. */
export function holdsRobustMutex(thread: Thread, saved: SavedThread): boolean {
  const head = wordOf(saved, AT.robustList);
  return head !== 0 && thread.memory.readAddress(head) !== head;
}

function wordOf({ settings }: SavedThread, at: number): number {
  return Number(settings.readBigUInt64LE(at));
}

function restoreRobustList(thread: Thread, saved: SavedThread): void {
  const head = wordOf(saved, AT.robustList);
  if (head !== 0) callIn(thread, "set_robust_list", head, wordOf(saved, AT.robustBytes));
}

/** `name` is what it inherits. */
function remakeThread(first: Thread, name: Buffer, saved: SavedThread): Thread {
  const id = callIn(first, "clone", AS_THREAD, 0, 0, wordOf(saved, AT.clearedId));
  const thread = new Thread(id, first.pid, first.memory);
  waitUntilStop(id);
  restoreRobustList(thread, saved);
  thread.memory.write(SCRATCH, saved.settings);
  if (wordOf(saved, AT.signalStack) !== 0) callIn(thread, "sigaltstack", SCRATCH + AT.signalStack);
  if (!saved.settings.subarray(AT.name).equals(name)) callIn(thread, "prctl", PR_SET_NAME, SCRATCH + AT.name);
  thread.setSignalMask(saved.signalMask);
  new VectorRegisters(thread).restore(saved.vectors);
  thread.setRegisters(saved.registers);
  return thread;
}

/** Gives a fresh copy of a process all its threads back, stopped. The first of them is `first`. */
export function restoreThreads(first: Thread, [own, ...others]: readonly SavedThread[]): Thread[] {
  if (!own) return [first];
  // The fork has copied the rest.
  callIn(first, "set_tid_address", wordOf(own, AT.clearedId));
  restoreRobustList(first, own);
  return [first, ...others.map((saved) => remakeThread(first, own.settings.subarray(AT.name), saved))];
}
