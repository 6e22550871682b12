import { constants } from "node:os";
import type { Registers } from "../tracer/registers.js";
import { effectOf } from "../tracer/signals.js";
import { type SystemCall, systemCallName } from "../tracer/system-calls.js";
import type { Thread, TrapCause } from "../tracer/thread.js";
import type { Supervisor } from "../tracer/tracee.js";
import type { Outsiders } from "../tracer/watchdog.js";
import type { Turns } from "../turns/turns.js";
import type { Block, CacheTrap } from "./block.js";
import type { Cache } from "./cache.js";
import type { Observer } from "./observer.js";
import { fixKernelRandom } from "./repeatable.js";
import { eitherOf, Task, type TaskState, type TrappedCalls } from "./task.js";
import { followBranch, followTrap, OWN_SYSTEM_CALLS, passSystemCall, undoBranch } from "./traps.js";

const { SIGTRAP } = constants.signals;

type Action = ReturnType<Supervisor["onSignal"]>;
export type Arrival = Extract<CacheTrap, { kind: "due" | "defect" | "returned" }> & { task: Task };

/** What the owner of a run can hear of. */
export interface Listener {
  /** Before the thread's first instruction. */
  onTask?(task: Task): void;
  /** Its counters are still there. */
  onTaskEnd?(task: Task): void;
  /** Of those that `trapCalls` has asked for. */
  onSystemCall?(task: Task, name: SystemCall | undefined, registers: Registers): void;
  /** A signal is about to take effect. Where the thread is `placed`, it stands in the program's own code. */
  onSignal?(thread: Thread, signal: number, isPlaced: boolean): "deliver" | "crash";
}

/** What the dispatcher keeps for each task. */
interface ThreadState {
  task: Task;
  isNew: boolean;
  hasNewCode: boolean;
  /** Signals that wait for the thread to get out of the cache's own code. */
  waiting: { signal: number; info: Buffer }[];
  /** Only at such a stop can the tracer send a signal along. */
  isAtSignal: boolean;
  arrival?: Arrival;
}

/** Keeps every thread and process of one run in the cache, through signals, forks and execs, until told to leave. */
export class Dispatcher implements Supervisor {
  /** While set, a thread that has left the cache stays stopped. */
  holdsThreads = false;
  outsiders: Outsiders | undefined;
  /** What has to be looked after between waits, unless a scheduler does that. */
  polled: { readonly isPolling: boolean; poll(): void } | undefined;
  readonly #cache: Cache;
  readonly #listener: Listener;
  readonly #observer: Observer | undefined;
  readonly #threads = new Map<Thread, ThreadState>();
  readonly #startsNatively: boolean;
  #turns: Turns | undefined;
  /** While it stays `briefly`, a run leaves at the first thing that needs the tracer's help, or at `#leaveAt`. */
  #policy: "staying" | "briefly" | "leaving" = "staying";
  /** Of a run that has started natively, once a thread has entered. */
  #entered: TaskState | undefined;
  #leaveAt = Infinity;
  #watchesAllCalls = false;
  #trappedCalls: TrappedCalls = { only: [] };

  /** In a run that `startsNatively`, only the threads that are told to `enter` are ever in the cache. */
  constructor(cache: Cache, listener: Listener, startsNatively: boolean, turns?: Turns) {
    this.#turns = turns;
    this.#startsNatively = startsNatively;
    this.#cache = cache;
    this.#listener = listener;
    this.#observer = cache.options.observer;
  }

  get isLeaving(): boolean {
    return this.#policy === "leaving";
  }

  get sharesCore(): boolean {
    return this.#turns?.sharesCore ?? false;
  }

  get soleRunner(): Thread | undefined {
    return this.#turns?.scheduler.soleRunner;
  }

  get tasks(): Task[] {
    return [...this.#threads.values()].map(({ task }) => task);
  }

  get startsNatively(): boolean {
    return this.#startsNatively;
  }

  get isPolling(): boolean {
    return this.#turns?.scheduler.isDeciding ?? this.polled?.isPolling ?? false;
  }

  /** Whether every thread stands in the cache, with no signal on its way to it. */
  get isAtRest(): boolean {
    return [...this.#threads.values()].every(
      ({ task: { mode, thread }, waiting }) => mode === "cached" && waiting.length === 0 && !thread.holdsSignal,
    );
  }

  /** Threads that are still in the cache, or on their way there. */
  get inside(): Thread[] {
    return [...this.#threads.values()].filter(({ task }) => task.mode !== "native").map(({ task }) => task.thread);
  }

  adopt(task: Task, parent?: Task): void {
    const isNew = task.mode === "cached";
    this.#threads.set(task.thread, { task, isNew, hasNewCode: false, waiting: [], isAtSignal: false });
    this.#turns?.scheduler.add(task, parent);
    this.#setTraps(task);
    this.#followTurns();
    this.#listener.onTask?.(task);
    this.#observer?.onTask(task, parent);
  }

  taskOf(thread: Thread): Task | undefined {
    return this.#threads.get(thread)?.task;
  }

  /** Takes a stopped thread of the first process into the cache, from where it stands. */
  enter(thread: Thread): Task {
    let task = this.#threads.get(thread)?.task;
    if (!task) {
      task = new Task(String(this.#threads.size), thread, this.#cache);
      if (this.#entered) task.inherit(this.#entered);
      else task.load();
      this.#entered ??= task.state;
      task.mode = "native";
      this.adopt(task);
    }
    task.moveIn();
    return task;
  }

  /** After a fault, for a thread that has to stay in the cache, even if it is about to take a signal. */
  takeBack(task: Task, block: Block): void {
    const state = this.#threads.get(task.thread);
    const signal = task.thread.takeHeldSignal();
    if (!state || signal === undefined) {
      task.moveIn(block);
      return;
    }
    state.waiting.unshift({ signal, info: task.thread.signalInfo() });
    state.isAtSignal = true;
    task.mode = "aside";
  }

  /** Why a thread has trapped. It is still in the cache, and goes on from there if resumed. */
  arrivalOf(thread: Thread): Arrival | undefined {
    return this.#threads.get(thread)?.arrival;
  }

  trapCalls(calls: TrappedCalls): void {
    this.#trappedCalls = calls;
    for (const { task } of this.#threads.values()) this.#setTraps(task);
  }

  stayAtMost(ms: number): void {
    this.#policy = "briefly";
    this.#leaveAt = performance.now() + ms;
  }

  /** Every thread goes over to the program's own code, each as soon as it next runs. */
  leave(): void {
    this.#policy = "leaving";
    this.#leaveAt = Infinity;
    this.#turns = undefined;
    if (this.inside.length > 0) this.#cache.close();
  }

  onWake(): void {
    if (performance.now() >= this.#leaveAt) this.leave();
    if (this.#turns) this.#turns.scheduler.decide();
    else this.polled?.poll();
  }

  onBirth(thread: Thread, parent: Thread): void {
    const task = this.#threads.get(parent)?.task;
    if (!task || task.mode === "native") return;
    if (task.mode === "cached" || !this.#startsNatively) this.adopt(task.childFor(thread), task);
  }

  onExec(thread: Thread, former: Thread): void {
    if (this.#threads.size === 0) {
      if (!this.isLeaving && !this.#startsNatively) this.adopt(new Task("0", thread, this.#cache));
      return;
    }
    const state = this.#threads.get(former);
    this.#threads.delete(former);
    this.onEnd(thread);
    if (!state) return;
    this.#threads.set(thread, state);
    state.task.thread = thread;
    this.#turns?.endCall(state.task, "replaced");
    if (state.task.mode !== "native") state.task.mode = "starting";
  }

  onEnd(thread: Thread): void {
    const task = this.#threads.get(thread)?.task;
    if (!task) return;
    this.#threads.delete(thread);
    this.#turns?.scheduler.remove(task);
    this.#listener.onTaskEnd?.(task);
    this.#observer?.onTaskEnd(task);
    task.tracker?.end();
    this.#cache.arena.releaseArea(task.area, this.#cache.table.counterCount);
  }

  onSignal(thread: Thread, signal: number): Action {
    const cause = signal === SIGTRAP ? thread.trapCause() : undefined;
    if (cause === "countdown" && this.#startsNatively) return cause;
    if (cause === "breakpoint") {
      const isWatchpoint = thread.hitWatchpoints().length > 0;
      return isWatchpoint && !thread.ownBreakpoints?.includes(thread.registers().pc) ? "resume" : cause;
    }
    const state = this.#threads.get(thread);
    if (!state || state.task.mode === "native") return this.#onNativeSignal(thread, signal, cause);

    state.isAtSignal = cause !== "handler";
    if (cause === "step" || cause === "handler") this.#onStep(state, cause === "handler");
    else if (state.task.mode !== "cached") return this.#onSignalAside(state, signal);
    else return cause === "int3" ? this.#onTrap(state) : this.#onCachedSignal(state, signal);
    return "resume";
  }

  onResume(thread: Thread): boolean {
    const state = this.#threads.get(thread);
    if (!state) return false;
    if (this.#turns && !this.#turns.scheduler.mayRun(state.task)) return true;
    const { task, waiting, isAtSignal } = state;
    if (state.isNew) task.claimArea();
    const leaves = this.isLeaving || (state.isNew && this.#startsNatively);
    state.isNew = false;
    state.isAtSignal = false;
    state.arrival = undefined;

    if (task.mode === "cached" && leaves) task.moveOutIfClean("native");
    if (task.mode === "cached" && waiting.length === 0) return false;
    if (task.mode === "cached" && isAtSignal) task.moveOutIfClean("aside");

    const [next] = waiting;
    const canSend = next !== undefined && isAtSignal && task.mode !== "cached";
    if (canSend) thread.setSignalInfo(this.#turns?.ids.renameSender(next.info) ?? next.info);
    if (task.mode === "native") {
      for (const { signal } of waiting.splice(0)) thread.holdSignal(signal);
      return this.holdsThreads;
    }
    thread.stepOnce(canSend ? waiting.shift()?.signal : 0);
    return true;
  }

  #followTurns(): void {
    if (!this.#turns?.watchesAllCalls || this.#watchesAllCalls) return;
    this.#watchesAllCalls = true;
    for (const { task } of this.#threads.values()) this.#setTraps(task);
  }

  #setTraps(task: Task): void {
    const own = this.#observer ? { allBut: [] } : this.#trappedCalls;
    if (!this.#turns) task.trapCalls(own, OWN_SYSTEM_CALLS);
    // Only a special path can name a file that turns have to stand in for.
    else task.trapCalls(eitherOf(own, this.#turns.trappedCalls), { ...OWN_SYSTEM_CALLS, openat: "special" });
  }

  #onNativeSignal(thread: Thread, signal: number, cause: TrapCause | undefined): Action {
    if (thread.stepping && cause === "step") return cause;
    const action = this.#announce(thread, signal, true);
    if (action === "crash" || !thread.stepping || !(cause || thread.isFaulting(signal))) return action;
    // A step holds signals back, so it would fault for ever.
    thread.holdSignal(signal);
    return "step";
  }

  #announce(thread: Thread, signal: number, isPlaced: boolean): "deliver" | "crash" {
    const task = isPlaced ? this.taskOf(thread) : undefined;
    if (task) this.#observer?.onSignal(task, signal);
    return this.#listener.onSignal?.(thread, signal, isPlaced) ?? "deliver";
  }

  #onStep(state: ThreadState, isAtHandler: boolean): void {
    const { task } = state;
    if (task.mode === "cached") return;
    if (this.#policy !== "staying") {
      task.mode = "native";
      this.leave();
      return;
    }
    if (task.mode === "starting") {
      task.load();
      fixKernelRandom(task);
      this.#turns?.onLoad(task);
    } else {
      task.tracker?.afterStep(isAtHandler);
    }
    if (state.hasNewCode) task.rereadCode();
    state.hasNewCode = false;
    task.moveIn();
  }

  #onSignalAside(state: ThreadState, signal: number): Action {
    const { thread } = state.task;
    if (this.#announce(thread, signal, true) === "crash") return "crash";
    state.waiting.unshift({ signal, info: thread.signalInfo() });
    return "resume";
  }

  /** A handler has to find the program's own addresses in its frame, and the area's slots free. */
  #onCachedSignal(state: ThreadState, signal: number): Action {
    const { task } = state;
    const { thread } = task;
    if (thread.isFaulting(signal)) {
      this.#observer?.onFaulting(task);
      task.rewind(this.#policy === "staying" ? "aside" : "native");
      if (task.mode === "native") this.leave();
      return "resume";
    }
    if (effectOf(thread, signal) === "none") return this.#announce(thread, signal, false);
    this.#turns?.endCall(task, "interrupted");
    if (task.moveOutIfClean("aside")) return this.#onSignalAside(state, signal);
    this.#announce(thread, signal, false);
    state.waiting.push({ signal, info: thread.signalInfo() });
    return "resume";
  }

  #onTrap(state: ThreadState): Action {
    const { task } = state;
    const registers = task.thread.registers();
    const { image } = task.program;
    const trap = image.trapAt(registers.pc);
    if (trap?.kind === "probe" || trap?.kind === "end of turn") this.#observer?.onPause(task);
    if (trap?.kind === "probe") return "resume";
    const isForOwner = trap?.kind === "due" || trap?.kind === "defect" || trap?.kind === "returned";
    if (isForOwner && !this.isLeaving) {
      state.arrival = { ...trap, task };
      return "int3";
    }

    if (!trap && registers.pc !== image.missedAt) {
      task.moveTo(registers, registers.pc - 1);
    } else if (this.#policy !== "staying") {
      if (trap) task.moveOut(registers, trap.address, "native");
      else undoBranch(task, registers, "native");
      this.leave();
    } else if (!trap) {
      followBranch(task, registers);
    } else if (trap.kind === "system call") {
      this.#onSystemCall(state, registers, trap.address);
    } else if (trap.kind === "return from kernel") {
      this.#turns?.endCall(task, "returned");
    } else if (trap.kind === "end of turn") {
      this.#turns?.scheduler.yield(trap.isSpinning);
    } else if (trap.kind === "event") {
      task.tracker?.onEvent(trap.event, registers);
    } else {
      followTrap(task, registers, trap);
    }
    return "resume";
  }

  #onSystemCall(state: ThreadState, registers: Registers, address: number): void {
    const { task } = state;
    const name = systemCallName(registers.get("rax"));
    this.#observer?.onSystemCall(task, name, registers);
    const isAnswered = this.#turns?.answer(task, name, registers);
    this.#followTurns();
    if (isAnswered) return;
    this.#listener.onSystemCall?.(task, name, registers);
    if (this.#turns?.watch(task, name, registers)) return;
    state.hasNewCode = passSystemCall(task, registers, address);
  }
}
