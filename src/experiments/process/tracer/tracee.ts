import { existsSync } from "node:fs";
import { constants } from "node:os";
import type { Command } from "../../../host/spawn.js";
import { type Ending as ProcessEnding, signalName } from "../../../host/wait.js";
import { Affinity } from "./affinity.js";
import { answerDumpableCall, inheritDumpable } from "./dumpable.js";
import { Memory } from "./memory.js";
import { spawnTraced } from "./spawn.js";
import { StartOrder } from "./start-order.js";
import { Thread, type TrapCause, unlessGone, type Watchpoint } from "./thread.js";
import { ANY_THREAD, hasEnded, type Report, waitForStop, waitUntilStop } from "./wait.js";
import { type Breach, type Outsiders, type TimeLimits, Watchdog } from "./watchdog.js";

export type Ending =
  | { kind: "exited"; code: number; cpuMs: number }
  | { kind: "signal"; signal: string }
  /** Its tracer has seen enough. */
  | { kind: "stopped" }
  | ({ kind: "timeout" } & Breach);

/** The thread stays stopped until it is resumed. */
export interface Trap {
  thread: Thread;
  cause: TrapCause;
}

/** Runs as soon as a stepped instruction is done or has faulted, before anything else sees the thread. */
export type StepCleanUp = (hasFaulted: boolean) => void;

/** Takes over a whole family of processes: it hears of every birth and exec, and decides on every signal. */
export interface Supervisor {
  /** The new thread may not have stopped yet. It runs nothing before `onResume`. */
  onBirth(thread: Thread, parent: Thread): void;
  /** The thread is still inside the system call. It was `former` before, if another than the first called exec. */
  onExec(thread: Thread, former: Thread): void;
  onEnd(thread: Thread): void;
  /** After every wait, whatever ended it. */
  onWake(): void;
  /** While it is, no wait may last long, as `onWake` looks out for something that is not reported. */
  readonly isPolling: boolean;
  /** Whether its threads have no use for a second core just now. */
  readonly sharesCore: boolean;
  /** Set while no other thread is likely to stop. */
  readonly soleRunner?: Thread;
  readonly outsiders?: Outsiders;
  /** `crash` ends the run, and a cause makes the stop a trap for the caller of `next`. */
  onSignal(thread: Thread, signal: number): "resume" | "deliver" | "crash" | TrapCause;
  /** True if it has restarted the thread in a way of its own. */
  onResume(thread: Thread): boolean;
}

/** The time between two polls, which grows while they find nothing. */
const POLL_MS = { least: 0.05, most: 0.8 };
const NO_BREAKPOINTS: readonly number[] = [];

/** A traced process with all its threads and descendants. One at a time; disposing of it kills them all. */
export class Tracee implements Disposable {
  readonly pid: number;
  readonly watchdog: Watchdog;
  ending: Ending | undefined;
  /** Called when any process but the first has ended. */
  onChildEnd: ((ending: ProcessEnding) => void) | undefined;
  /** Called when a seccomp filter has stopped a thread at a system call. It may set `ending`. */
  onFilteredCall: ((thread: Thread) => void) | undefined;

  readonly #supervisor: Supervisor;
  readonly #usesBreakpoints: boolean;
  readonly #threads = new Map<number, Thread>();
  /** By process. Each thread takes them up when it is next resumed. */
  readonly #watchpoints = new Map<number, readonly Watchpoint[]>();
  readonly #startOrder = new StartOrder();
  readonly #affinity = new Affinity();
  /** The first stops of new threads that their parents have not reported yet. */
  readonly #unannounced = new Map<number, Report>();
  /** Traps of other threads that came during a step. */
  readonly #deferred: Trap[] = [];
  #breakpoints = NO_BREAKPOINTS;
  #isLoaded: boolean;
  /** Of the step under way. */
  #cleanUp: { thread: Thread; run: StepCleanUp } | undefined;

  /**
   * Starts a command, or takes over the threads of a process that is stopped and traced already. A program that `usesBreakpoints`
   * stops at its entry point, starts its threads in a fixed order, and may be moved to the tracer's core.
   */
  constructor(origin: Command | Thread[], limits: TimeLimits, supervisor: Supervisor, usesBreakpoints: boolean) {
    const threads = Array.isArray(origin) ? origin : [Thread.ofProcess(spawnTraced(origin))];
    this.pid = (threads[0] as Thread).pid;
    this.#isLoaded = threads === origin;
    for (const thread of threads) this.#threads.set(thread.id, thread);
    this.watchdog = new Watchdog(limits, this.#threads, supervisor.outsiders);
    this.#supervisor = supervisor;
    this.#usesBreakpoints = usesBreakpoints;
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

  /** Calls the watchpoint's `onHit` once, for the first thread of the process that touches it. */
  watch(pid: number, watchpoint: Watchpoint): void {
    this.#watchpoints.set(pid, [...(this.#watchpoints.get(pid) ?? []), watchpoint]);
  }

  resume(thread: Thread): void {
    unlessGone(() => {
      thread.arm(this.#breakpointsOf(thread), this.#watchpoints.get(thread.pid));
      if (!this.#supervisor.onResume(thread)) thread.proceed();
    });
  }

  /** The next trap in the process, or undefined once it has an ending, or `isDone` holds. */
  next(isDone?: () => boolean): Trap | undefined {
    return this.ending ? undefined : (this.#deferred.shift() ?? this.#awaitTrap(isDone));
  }

  #awaitTrap(isDone?: () => boolean): Trap | undefined {
    for (let polls = 0; !this.ending && !isDone?.(); ) {
      const { isPolling, sharesCore } = this.#supervisor;
      if (sharesCore) this.#affinity.gather(this.#threads);
      // On a busy machine, a tracer that yielded or spun instead would wait a whole time slice.
      this.watchdog.pollEvery(isPolling ? Math.min(POLL_MS.most, POLL_MS.least * 2 ** (polls >> 1)) : undefined);
      const report = waitForStop(this.#awaited(polls === 0));
      polls = report ? 0 : polls + 1;
      const trap = report && unlessGone(() => this.#handle(report));
      if (this.ending) break;
      unlessGone(() => this.#supervisor.onWake());
      if (this.ending) break;
      const trapped = report?.stop.kind === "signal" ? this.#threads.get(report.thread) : undefined;
      if (this.#usesBreakpoints) this.#affinity.update(trapped, this.#threads);
      for (const parent of this.#startOrder.release(this.#threads)) this.resume(parent);
      const breach = this.watchdog.check();
      if (breach) this.ending = { kind: "timeout", ...breach };
      else if (trap) return trap;
    }
    return undefined;
  }

  /** The next thread to hit a breakpoint that is still wanted. */
  nextBreakpoint(): Thread | undefined {
    for (let trap = this.next(); trap; trap = this.next()) {
      const { thread, cause } = trap;
      if (cause === "countdown") return thread;
      const pc = unlessGone(() => thread.registers().pc);
      if (pc !== undefined && this.#breakpointsOf(thread).includes(pc)) return thread;
      this.resume(thread);
    }
    return undefined;
  }

  /** Executes one instruction, while other threads run on. False if it ended first. */
  step(thread: Thread, cleanUp?: StepCleanUp): boolean {
    thread.stepping = true;
    this.#cleanUp = cleanUp && { thread, run: cleanUp };
    const hasStepped = this.#runThread(thread, (cause) => cause !== "breakpoint");
    thread.stepping = false;
    return hasStepped;
  }

  /** As `step`, for as far as an address. */
  runTo(thread: Thread, address: number): boolean {
    if (thread.registers().pc === address) return true;
    thread.ownBreakpoints = [address];
    const hasArrived = this.#runThread(thread, () => true);
    thread.ownBreakpoints = undefined;
    return hasArrived;
  }

  #runThread(thread: Thread, isAwaited: (cause: TrapCause) => boolean): boolean {
    const isGone = (): boolean => !this.#threads.has(thread.id);
    this.resume(thread);
    for (let trap = this.#awaitTrap(isGone); trap; trap = this.#awaitTrap(isGone)) {
      if (trap.thread !== thread) this.#deferred.push(trap);
      else if (isAwaited(trap.cause)) return true;
      else this.resume(thread);
    }
    return false;
  }

  /** Lets a thread that has stopped at a breakpoint run on, with none left in its way. */
  release(thread: Thread): void {
    this.#affinity.part(this.#threads);
    thread.ownBreakpoints = undefined;
    this.resume(thread);
  }

  /** Before the program asks for its cores, or chooses them, and before the tracer starts another. */
  revealCores(): void {
    this.#affinity.part(this.#threads);
  }

  /**
   * To wait for any thread, the kernel goes through every checkpoint, so the first wait guesses. Even a sole thread is a guess:
   * one that is killed while it makes another never reports that, and its own end is held back until the other is reaped.
   */
  #awaited(mayGuess: boolean): number {
    if (!mayGuess || this.#supervisor.outsiders) return ANY_THREAD;
    return this.#threads.size === 1 ? this.pid : (this.#supervisor.soleRunner?.id ?? ANY_THREAD);
  }

  #breakpointsOf(thread: Thread): readonly number[] {
    return thread.ownBreakpoints ?? (thread.pid === this.pid ? this.#breakpoints : NO_BREAKPOINTS);
  }

  #handle(report: Report): Trap | undefined {
    const { thread: id, stop, cpuMs } = report;
    const thread = this.#threads.get(id);
    if (!thread) {
      if (hasEnded(stop)) this.#supervisor.outsiders?.onEnd(id, stop);
      this.#unannounced.set(id, report);
      return undefined;
    }
    if (hasEnded(stop)) {
      this.#forget(thread);
      if (id !== this.pid && id === thread.pid) this.onChildEnd?.(stop);
      if (id !== this.pid) return undefined;
      this.ending = stop.kind === "exited" ? { ...stop, cpuMs } : { kind: "signal", signal: signalName(stop.signal) };
      return undefined;
    }

    thread.running = false;
    if (stop.kind === "signal") return this.#handleSignal(thread, stop.signal);
    if (stop.kind === "system call") this.#startOrder.atSystemCall(thread);
    if (stop.kind === "filtered") {
      this.onFilteredCall?.(thread);
      if (this.ending) return undefined;
      answerDumpableCall(thread);
    }
    if (stop.kind === "cloned") this.#adoptChildOf(thread);
    if (stop.kind === "exec") this.#load(thread);

    // Until the exec, the only suspension is the one by which the process was caught.
    if (stop.kind === "suspended" && this.#isLoaded) thread.staySuspended();
    else if (!this.#startOrder.isHeld(thread)) this.resume(thread);
    return undefined;
  }

  #handleSignal(thread: Thread, signal: number): Trap | undefined {
    if (signal === constants.signals.SIGTRAP && this.#watchpoints.size > 0) this.#reportWatchpoints(thread);
    if (this.#cleanUp?.thread === thread) this.#endStep(thread, signal, this.#cleanUp.run);

    const action = this.#isLoaded ? this.#supervisor.onSignal(thread, signal) : "deliver";
    if (action === "crash") this.ending = { kind: "signal", signal: signalName(signal) };
    else if (action === "deliver" || action === "resume") {
      if (action === "deliver") thread.holdSignal(signal);
      this.resume(thread);
    } else return { thread, cause: action };
    return undefined;
  }

  #reportWatchpoints(thread: Thread): void {
    if (thread.trapCause() !== "breakpoint") return;
    const watched = this.#watchpoints.get(thread.pid) ?? [];
    const hits = thread.hitWatchpoints().filter((watchpoint) => watched.includes(watchpoint));
    if (hits.length === 0) return;
    const others = watched.filter((watchpoint) => !hits.includes(watchpoint));
    this.#watchpoints.set(thread.pid, others);
    for (const watchpoint of hits) watchpoint.onHit(thread);
  }

  #endStep(thread: Thread, signal: number, cleanUp: StepCleanUp): void {
    const hasFaulted = thread.isFaulting(signal);
    if (!hasFaulted && (signal !== constants.signals.SIGTRAP || thread.trapCause() !== "step")) return;
    this.#cleanUp = undefined;
    cleanUp(hasFaulted);
  }

  #adoptChildOf(parent: Thread): void {
    const id = parent.eventThread();
    const isThread = existsSync(`/proc/${parent.pid}/task/${id}`);
    const child = isThread ? new Thread(id, parent.pid, parent.memory) : Thread.ofProcess(id);
    child.running = true;
    inheritDumpable(child, parent);
    this.#threads.set(id, child);
    this.#supervisor.onBirth(child, parent);
    if (this.#usesBreakpoints && child.pid === this.pid) this.#startOrder.hold(parent, child);

    const early = this.#unannounced.get(id);
    this.#unannounced.delete(id);
    if (early) unlessGone(() => this.#handle(early));
  }

  #load(thread: Thread): void {
    const former = this.#threads.get(thread.eventThread()) ?? thread;
    thread.memory[Symbol.dispose]();
    thread.memory = new Memory(thread.pid);
    thread.files[Symbol.dispose]();
    this.#watchpoints.delete(thread.pid);
    if (!this.#isLoaded && this.#usesBreakpoints) thread.ownBreakpoints = [thread.memory.locate("entryPoint")];
    this.#isLoaded = true;
    this.#supervisor.onExec(thread, former);
    // Its id is gone, and no end is reported for it.
    if (former !== thread) this.#forget(former);
  }

  #forget(thread: Thread): void {
    this.#threads.delete(thread.id);
    thread.files[Symbol.dispose]();
    // A process's first thread is the last to be reported.
    if (thread.id === thread.pid) thread.memory[Symbol.dispose]();
    this.#supervisor.onEnd(thread);
  }

  /** Kills by pid, as a child that calls `setsid` would survive a kill of the group. Checkpoints live on. */
  [Symbol.dispose](): void {
    this.watchdog[Symbol.dispose]();
    this.#affinity.part(this.#threads);
    const unannounced = [...this.#unannounced.values()].filter(({ stop }) => !hasEnded(stop));
    const living = new Set([...this.#threads.keys(), ...unannounced.map(({ thread }) => thread)]);
    for (const id of living) {
      // One that ended while the tracer was using it has been reaped already.
      if (!kill(id)) living.delete(id);
    }
    while (living.size > 0) {
      const { thread, stop } = waitUntilStop(ANY_THREAD);
      if (!hasEnded(stop)) {
        // One that was being born meanwhile stops instead of dying.
        if (kill(thread)) living.add(thread);
      } else if (!living.delete(thread)) {
        this.#supervisor.outsiders?.onEnd(thread, stop);
      }
    }
    for (const thread of this.threads) this.#forget(thread);
  }
}

function kill(id: number): boolean {
  return unlessGone(() => process.kill(id, "SIGKILL")) ?? false;
}
