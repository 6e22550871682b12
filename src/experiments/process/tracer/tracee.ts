import { existsSync, readFileSync } from "node:fs";
import { constants } from "node:os";
import { codeOf } from "../../../host/errors.js";
import { Affinity } from "./affinity.js";
import { Births } from "./births.js";
import { Memory } from "./memory.js";
import { type Command, spawnTraced } from "./spawn.js";
import { Thread, type TrapCause, unlessGone } from "./thread.js";
import { ANY_THREAD, type Report, signalName, waitForStop, waitUntilStop } from "./wait.js";
import { type TimeLimits, Watchdog } from "./watchdog.js";

export type Ending =
  | { kind: "exited"; code: number; cpuMs: number }
  /** With `thread`, the signal was never delivered, and the process is still there to be looked at. */
  | { kind: "signal"; signal: string; thread?: Thread }
  | { kind: "timeout"; reason: string };

/** The thread stays stopped until it is resumed. */
export interface Trap {
  thread: Thread;
  cause: TrapCause;
}

const { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP } = constants.signals;
/** Never delivered: a crash handler can take minutes, or start a debugger of its own. */
const FATAL_SIGNALS: ReadonlySet<number> = new Set([SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP]);
const AT_ENTRY = 9n;
const NO_BREAKPOINTS: readonly number[] = [];

function entryPointOf(pid: number): number {
  const vector = readFileSync(`/proc/${pid}/auxv`);
  for (let at = 0; at < vector.length; at += 16) {
    if (vector.readBigUInt64LE(at) === AT_ENTRY) return Number(vector.readBigUInt64LE(at + 8));
  }
  throw new Error("the target has no entry point");
}

/** A traced process with all its threads and descendants. One at a time; disposing of it kills them all. */
export class Tracee implements Disposable {
  readonly pid: number;
  ending: Ending | undefined;
  /** Called with each new thread or process, before its first instruction. */
  onBirth: ((thread: Thread) => void) | undefined;

  readonly #watchdog: Watchdog;
  readonly #threads = new Map<number, Thread>();
  readonly #births = new Births();
  readonly #affinity = new Affinity();
  /** Traps of other threads that came during a step. */
  readonly #deferred: Trap[] = [];
  #breakpoints = NO_BREAKPOINTS;
  #image: { memory: Memory; entryPoint: number } | undefined;

  constructor(command: Command, limits: TimeLimits) {
    this.pid = spawnTraced(command);
    this.#threads.set(this.pid, new Thread(this.pid, this.pid));
    this.#watchdog = new Watchdog(limits);
  }

  get memory(): Memory {
    return this.#loaded().memory;
  }

  get entryPoint(): number {
    return this.#loaded().entryPoint;
  }

  get elapsed(): Watchdog["elapsed"] {
    return this.#watchdog.elapsed;
  }

  get threads(): Thread[] {
    return [...this.#threads.values()];
  }

  /** Runs to the program's first instruction, with its libraries loaded. Undefined if it never gets there. */
  start(): Thread | undefined {
    const thread = this.next()?.thread;
    if (thread) thread.ownBreakpoints = undefined;
    return thread;
  }

  /** Sets the hardware breakpoints of every thread, present and future, that has none of its own. */
  breakAt(addresses: readonly number[]): void {
    this.#breakpoints = addresses;
    // A removed breakpoint can stay until it is next hit. An added one cannot wait.
    if (addresses.length === 0) return;
    for (const thread of this.#threads.values()) {
      if (thread.running && thread.pid === this.pid) thread.interrupt();
    }
  }

  resume(thread: Thread): void {
    unlessGone(() => thread.arm(this.#breakpointsOf(thread)));
    thread.proceed();
  }

  /** The next trap in the process, or undefined once it has an ending. */
  next(): Trap | undefined {
    return this.ending ? undefined : (this.#deferred.shift() ?? this.#awaitTrap());
  }

  #awaitTrap(): Trap | undefined {
    while (!this.ending) {
      const report = waitForStop(ANY_THREAD);
      const trap = report && unlessGone(() => this.#handle(report));
      if (this.ending) break;
      this.#affinity.update(trap?.thread, this.#threads);
      const ended = report && !this.#threads.has(report.thread) ? report.thread : undefined;
      for (const parent of this.#births.release(this.#threads, ended)) this.resume(parent);
      const reason = this.#watchdog.check(this.#threads);
      if (reason) this.ending = { kind: "timeout", reason };
      else if (trap) return trap;
    }
    return undefined;
  }

  /** The next thread to hit a breakpoint that is still wanted. An `int3` of the program's own ends it. */
  nextBreakpoint(): Thread | undefined {
    for (let trap = this.next(); trap; trap = this.next()) {
      const { thread, cause } = trap;
      if (cause === "countdown") return thread;
      const pc = unlessGone(() => thread.registers().pc);
      if (cause !== "breakpoint") this.crash(thread, SIGTRAP);
      else if (pc !== undefined && this.#breakpointsOf(thread).includes(pc)) return thread;
      else this.resume(thread);
    }
    return undefined;
  }

  /** Executes one instruction, while other threads run on. False if the process ended first. */
  step(thread: Thread): boolean {
    thread.stepping = true;
    this.resume(thread);
    for (let trap = this.#awaitTrap(); trap; trap = this.#awaitTrap()) {
      if (trap.thread !== thread) this.#deferred.push(trap);
      else if (trap.cause === "breakpoint") this.resume(thread);
      else break;
    }
    thread.stepping = false;
    return this.ending === undefined;
  }

  /** Lets the process run freely to its ending. */
  finish(): Ending {
    this.breakAt(NO_BREAKPOINTS);
    this.#affinity.part(this.#threads);
    for (const thread of this.#threads.values()) {
      thread.ownBreakpoints = undefined;
      const isWaiting = this.#births.isHeld(thread) || this.#deferred.some((trap) => trap.thread === thread);
      if (!thread.running && !isWaiting && !this.ending) this.resume(thread);
    }
    while (!this.ending) this.nextBreakpoint();
    return this.ending;
  }

  crash(thread: Thread, signal: number): void {
    this.ending = { kind: "signal", signal: signalName(signal), thread };
  }

  #loaded(): { memory: Memory; entryPoint: number } {
    if (!this.#image) throw new Error("the target has not started");
    return this.#image;
  }

  #breakpointsOf(thread: Thread): readonly number[] {
    return thread.ownBreakpoints ?? (thread.pid === this.pid ? this.#breakpoints : NO_BREAKPOINTS);
  }

  #handle({ thread: id, stop, cpuMs }: Report): Trap | undefined {
    if (stop.kind === "exited" || stop.kind === "killed") {
      this.#threads.delete(id);
      if (id !== this.pid) return undefined;
      this.ending = stop.kind === "exited" ? { ...stop, cpuMs } : { kind: "signal", signal: signalName(stop.signal) };
      return undefined;
    }

    const thread = this.#threads.get(id) ?? this.#adopt(id);
    thread.running = false;
    if (stop.kind === "signal") return this.#handleSignal(thread, stop.signal);
    if (stop.kind === "system call") this.#births.atSystemCall(thread);
    if (stop.kind === "cloned") {
      const child = thread.newChild();
      if (this.#births.hold(thread, child, this.#threads.get(child))) return undefined;
    }
    if (stop.kind === "exec" && !this.#image) this.#load(thread);

    // Until the exec, the only suspension is the one by which the process was caught.
    if (stop.kind === "suspended" && this.#image) thread.staySuspended();
    else this.resume(thread);
    return undefined;
  }

  #handleSignal(thread: Thread, signal: number): Trap | undefined {
    if (thread.pid === this.pid && FATAL_SIGNALS.has(signal)) {
      const cause = signal === SIGTRAP ? thread.trapCause() : undefined;
      if (cause) return { thread, cause };
      this.crash(thread, signal);
      return undefined;
    }
    thread.holdSignal(signal);
    this.resume(thread);
    return undefined;
  }

  #adopt(id: number): Thread {
    const thread = new Thread(id, existsSync(`/proc/${this.pid}/task/${id}`) ? this.pid : id);
    thread.stopsAtSystemCalls = thread.pid === this.pid;
    this.#threads.set(id, thread);
    this.onBirth?.(thread);
    return thread;
  }

  #load(thread: Thread): void {
    this.#image = { entryPoint: entryPointOf(this.pid), memory: new Memory(this.pid) };
    thread.ownBreakpoints = [this.#image.entryPoint];
  }

  /** Kills by pid, as a child that calls `setsid` would survive a kill of the group. */
  [Symbol.dispose](): void {
    this.#watchdog[Symbol.dispose]();
    this.#affinity.part(this.#threads);
    this.#image?.memory[Symbol.dispose]();
    for (const id of this.#threads.keys()) unlessGone(() => process.kill(id, "SIGKILL"));
    try {
      for (;;) {
        // One that was being born meanwhile stops instead of dying.
        const { thread, stop } = waitUntilStop(ANY_THREAD);
        if (stop.kind !== "exited" && stop.kind !== "killed") unlessGone(() => process.kill(thread, "SIGKILL"));
      }
    } catch (error) {
      if (codeOf(error) !== "ECHILD") throw error;
    }
  }
}
