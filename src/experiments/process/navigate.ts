import type { Site } from "./site.js";
import type { ModuleMap, Place } from "./symbols/modules.js";
import { startCountdown } from "./tracer/countdown.js";
import type { Thread } from "./tracer/thread.js";
import type { Tracee } from "./tracer/tracee.js";

/** Why a run never got to its site: it went another way than its profile, or ended early. */
export type Miss = "op_not_reached" | "target_fn_not_reached" | "no_critical_instruction";

export type Arrival =
  { kind: "arrived"; thread: Thread; callSp: number } | { kind: "missed"; miss: Miss; entryHits: number };

/** `thread` is undefined if the process ended first. */
interface Progress {
  thread: Thread | undefined;
  seen: number;
}

/** For fewer hits, plain traps are as quick. */
const LEAST_COUNTDOWN = 4;
const RETURN = Uint8Array.of(0xc3);
/** A bypassed check has side effects, such as filling caches. This many ops with it back put them as they were. */
const OPS_AFTER_BYPASS = 6;

/** Runs until the process has hit any of the addresses `hits` times, counted over all its threads. */
export function runToHit(tracee: Tracee, stopped: Thread, addresses: readonly number[], hits: number): Progress {
  stopped.ownBreakpoints = undefined;
  tracee.breakAt(addresses);
  let thread: Thread | undefined = stopped;
  let seen = 0;
  while (thread && seen < hits) {
    tracee.resume(thread);
    thread = tracee.nextBreakpoint();
    if (thread) seen++;
  }
  tracee.breakAt([]);
  return { thread, seen };
}

/** As `runToHit`, for a function that only one thread calls: after the first hit, the kernel can do the counting. */
function countDownToHit(tracee: Tracee, stopped: Thread, address: number, hits: number): Progress {
  const first = runToHit(tracee, stopped, [address], 1);
  if (!first.thread) return first;
  using countdown = startCountdown(first.thread, address, hits - 1);
  if (!countdown) {
    const { thread, seen } = runToHit(tracee, first.thread, [address], hits - 1);
    return { thread, seen: 1 + seen };
  }
  tracee.resume(first.thread);
  const thread = tracee.nextBreakpoint();
  const seen = 1 + countdown.hitsSoFar();
  if (thread && (seen !== hits || thread.registers().pc !== address)) throw new Error("a countdown trapped late");
  return { thread, seen };
}

/** Runs to an op, with the `bypassed` functions returning at once until near it. */
function runToOp(tracee: Tracee, first: Thread, entry: number, op: Site["op"], bypassed: readonly number[]): Progress {
  const advance = (from: Thread, hits: number): Progress =>
    op.isOneThread && hits >= LEAST_COUNTDOWN
      ? countDownToHit(tracee, from, entry, hits)
      : runToHit(tracee, from, [entry], hits);

  const fastHits = bypassed.length === 0 ? 0 : Math.max(0, op.hit - OPS_AFTER_BYPASS);
  const originals = bypassed.map((address) => ({ address, byte: tracee.memory.read(address, 1) }));
  for (const address of bypassed) tracee.memory.write(address, RETURN);
  const fast = advance(first, fastHits);
  if (!fast.thread) return fast;

  for (const { address, byte } of originals) tracee.memory.write(address, byte);
  const { thread, seen } = advance(fast.thread, op.hit - fastHits);
  return { thread, seen: fastHits + seen };
}

/** From the first instruction of a function, runs to a hit within that call. False if the call ends first. */
function runWithinCall(tracee: Tracee, thread: Thread, address: number, hits: number): boolean {
  const start = thread.registers();
  thread.ownBreakpoints = [address, tracee.memory.readAddress(start.sp)];
  let seen = start.pc === address ? 1 : 0;
  while (seen < hits) {
    tracee.resume(thread);
    if (!tracee.nextBreakpoint()) return false;
    const { pc, sp } = thread.registers();
    if (sp > start.sp) return false;
    if (pc === address) seen++;
  }
  return true;
}

/** Brings a process from its entry point to just before the site's instruction, with hardware breakpoints alone. */
export function navigate(
  tracee: Tracee,
  first: Thread,
  modules: ModuleMap,
  site: Site,
  bypass: readonly Place[],
): Arrival {
  const bypassed = bypass.map((place) => modules.addressOf(place));
  const { thread, seen } = runToOp(tracee, first, modules.addressOf(site.op.place), site.op, bypassed);
  const missed = (miss: Miss): Arrival => ({ kind: "missed", miss, entryHits: seen });
  if (!thread) return missed("op_not_reached");

  if (!runWithinCall(tracee, thread, modules.addressOf(site.call.place), site.call.hit)) {
    return missed("target_fn_not_reached");
  }
  const callSp = thread.registers().sp;
  if (!runWithinCall(tracee, thread, modules.addressOf(site.instruction.place), site.instruction.hit)) {
    return missed("no_critical_instruction");
  }
  thread.ownBreakpoints = undefined;
  return { kind: "arrived", thread, callSp };
}
