import { SLOT } from "../dbt/layout.js";
import type { Task } from "../dbt/task.js";
import { NS_PER_TICK } from "../dbt/ticks.js";
import type { SystemCall } from "../tracer/system-calls.js";
import type { Thread } from "../tracer/thread.js";
import type { Breach } from "../tracer/watchdog.js";
import { ringAlarms } from "./alarms.js";
import type { CallKind } from "./blocking.js";
import { KILLS, PROMPT } from "./calls.js";
import { nowOf, SECOND, UPTIME } from "./clock.js";
import { drawBelow, newSchedule, type Schedule, type Wait } from "./schedule.js";
import { hasEndedUnreported, isBlocked, isStillStopped } from "./settling.js";
import { endWait, futexWord, pendingSignal, type WakeCause } from "./waits.js";

// Stored campaigns need these to stay as they are.
/** A turn has at least this many ticks, and less than three times as many. */
const LEAST_TICKS = 200_000;
/** A thread that spins gives way after this many `pause`s, or more while all the others only spin too. */
const LEAST_PAUSES = 16;
const MOST_SPINS = 12;
const TICKS_PER_PAUSE = 4;

const DEADLOCK: Breach = { limit: "deadlock", reason: "deadlocked" };

/** What the scheduler needs of its run. */
export interface SchedulerHost {
  resume(thread: Thread): void;
  end(breach: Breach): void;
  /** Between two turns. Every thread is stopped, or blocked in the kernel. */
  onTurnEnd?(): void;
}

/** What has come of a moment in which all threads waited. */
export interface Idling {
  passedNs: number;
  /** Something may have happened that ends a wait. */
  hasNews: boolean;
}

/** Processes that take no turns, and that the run's own can wait for, as a server does for its clients. */
export interface Outside {
  /** Whether they are done with all that the run has given them. */
  hasSettled(): boolean;
  /** While all threads wait, until `deadline` at the latest. Undefined if nothing outside can end that. */
  idle(schedule: Schedule, deadline: number): Idling | undefined;
}

/** What is known of a system call that a thread is let into. */
export interface KernelCall {
  name: SystemCall | undefined;
  kind: CallKind;
  hasForked?: boolean;
}

export function mayBlock({ kind }: KernelCall): boolean {
  return kind === "peer" || kind === "blocking";
}

/** In virtual time, since the program's start. */
export interface VirtualLimits {
  busyNs: number;
  idleNs: number;
}

/** Lets one thread of a run go at a time, across all its processes. Nothing but the schedule decides which. */
export class Scheduler {
  limits: VirtualLimits = { busyNs: Infinity, idleNs: Infinity };
  /** Something outside the schedule, such as a real timer, may yet end a wait. */
  expectsWakeUp = false;
  outside: Outside | undefined;
  readonly schedule: Schedule;
  readonly #host: SchedulerHost;
  readonly #onPromptCalls: () => void;
  /** By name, in the order of their birth. */
  readonly #tasks = new Map<string, Task>();
  /** Those that have been let into a system call that may block. */
  readonly #inKernel = new Map<Task, KernelCall>();
  #current: Task | undefined;
  #turn = { ticks: 0, isOver: false };
  #isDeciding = true;
  #mayHaveKilled = false;
  /** A thread has just been let into the kernel. Most calls return before it is worth looking whether they block. */
  #isCallFresh = false;
  #wasLastCallPrompt = false;
  /** From before the threads last looked for news from outside. */
  #beforeNews: Pick<Schedule, "busyNs" | "random" | "previous" | "turns"> | undefined;

  constructor(schedule: Schedule, host: SchedulerHost, onPromptCalls: () => void) {
    this.#onPromptCalls = onPromptCalls;
    this.schedule = schedule;
    this.#host = host;
  }

  get tasks(): Task[] {
    return [...this.#tasks.values()];
  }

  taskNamed(name: string): Task | undefined {
    return this.#tasks.get(name);
  }

  /** While it is, the tracer has to call `decide` again and again. */
  get isDeciding(): boolean {
    return this.#isDeciding;
  }

  /** The current thread, while it runs and no other can. */
  get soleRunner(): Thread | undefined {
    const thread = this.#current?.thread;
    return thread?.running && !this.#isDeciding && !this.hasCallUnderWay ? thread : undefined;
  }

  get hasCallUnderWay(): boolean {
    return this.#inKernel.size > 0;
  }

  tasksInCall(names: readonly SystemCall[]): Task[] {
    return [...this.#inKernel].flatMap(([task, { name }]) => (name && names.includes(name) ? task : []));
  }

  isInCall(name: SystemCall): boolean {
    return this.#inKernel.size > 0 && this.tasksInCall([name]).length > 0;
  }

  /** From here on, the order of turns owes nothing to what has come before. */
  reseed(): void {
    const { random, previous } = newSchedule(this.schedule.number);
    Object.assign(this.schedule, { random, previous });
    this.#beforeNews = undefined;
  }

  add(task: Task, parent?: Task): void {
    this.#tasks.set(task.name, task);
    const call = parent && this.#inKernel.get(parent);
    if (call) call.hasForked = true;
    this.schedule.watchesAllCalls ||= parent !== undefined;
  }

  remove(task: Task): void {
    if (task === this.#current) this.#endTurn(task);
    // A thread that has not ended by its own call has been killed, and its peers may be dying too.
    this.#mayHaveKilled ||= this.#inKernel.get(task)?.name !== "exit";
    this.schedule.mayHaveSignalled ||= task.thread.id === task.thread.pid;
    this.#tasks.delete(task.name);
    this.#inKernel.delete(task);
    this.schedule.waits.delete(task.name);
    this.schedule.alarms.delete(task.name);
    this.schedule.hasNews = true;
    this.#isDeciding = true;
  }

  /** Adds what the current thread has run to the time, and `moreNs`. */
  advanceClock(moreNs = 0): void {
    const area = this.#current?.area;
    if (!area) return;
    const atTurnsEnd = Number(area.get(SLOT.clock)) + moreNs;
    area.set(SLOT.clock, atTurnsEnd);
    this.schedule.busyNs = atTurnsEnd - NS_PER_TICK * this.#ticksLeft - UPTIME * SECOND - this.schedule.idleNs;
  }

  /** The current thread is to stop running when it is next resumed. */
  yield(isSpinning = false): void {
    this.advanceClock();
    this.#turn.isOver = true;
    const hasOnlySpun = isSpinning && this.#turn.ticks - this.#ticksLeft <= TICKS_PER_PAUSE * this.#pauses;
    this.schedule.spins = hasOnlySpun ? Math.min(MOST_SPINS, this.schedule.spins + 1) : 0;
  }

  wait(task: Task, wait: Wait): void {
    this.schedule.waits.set(task.name, wait);
    this.yield();
  }

  /** Ends the waits that `isWanted` picks, the earliest first, up to `most`. It gives how many. */
  wake(cause: WakeCause, isWanted: (wait: Wait, task: Task) => boolean, most = Infinity): number {
    let count = 0;
    for (const [name, wait] of this.schedule.waits) {
      const task = this.#tasks.get(name) as Task;
      if (count >= most || !isWanted(wait, task)) continue;
      this.schedule.waits.delete(name);
      if (cause === "signal") this.schedule.pollDeadlines.delete(name);
      endWait(task, wait, cause, nowOf(this.schedule));
      count++;
    }
    return count;
  }

  /** Catches up on the calls that a thread has made with no trap. */
  notePromptCalls(task: Task): void {
    if (!task.takeCalls(PROMPT)) return;
    this.#onPromptCalls();
    this.#wasLastCallPrompt = this.schedule.hasNews = true;
    this.schedule.watchedCalls++;
  }

  enterKernel(task: Task, call: KernelCall): void {
    // What the last call has set off has to be over before this one can see it.
    this.#isDeciding ||= this.#wasLastCallPrompt;
    this.#wasLastCallPrompt = call.kind === "prompt";
    if (!mayBlock(call)) return;
    this.#inKernel.set(task, call);
    if (call.name !== undefined && !KILLS.includes(call.name)) return;
    this.#mayHaveKilled = true;
    this.schedule.mayHaveSignalled = true;
  }

  leaveKernel(task: Task): void {
    this.#inKernel.delete(task);
  }

  /** For a thread that is about to be resumed. If it may not be, it is parked until its turn. */
  mayRun(task: Task): boolean {
    const isCurrent = task === this.#current && !this.#turn.isOver;
    const isInKernel = this.#inKernel.has(task);
    const mayRun = isCurrent && !this.#isDeciding;
    task.thread.isParked = !mayRun;
    this.#isCallFresh = mayRun && isInKernel;
    // A new thread's first stop comes at any moment, and changes nothing.
    this.#isDeciding ||= task === this.#current ? isInKernel || !mayRun : this.#current === undefined;
    return mayRun;
  }

  /** Once the kernel has settled, lets the current thread go on, or starts another's turn. */
  decide(): void {
    const wasCallFresh = this.#isCallFresh;
    this.#isCallFresh = false;
    if (!this.#isDeciding || wasCallFresh || !this.#hasSettled()) return;
    this.#isDeciding = false;
    this.#mayHaveKilled = false;
    if (this.#current && (this.#turn.isOver || !this.#isReady(this.#current))) this.#endTurn(this.#current);
    if (!this.#current) this.#startTurn();
    const thread = this.#current?.thread;
    if (thread?.isParked) this.#host.resume(thread);
  }

  get #ticksLeft(): number {
    return -Number(BigInt.asIntN(64, this.#current?.area.get(SLOT.ticks) ?? 0n));
  }

  get #pauses(): number {
    return LEAST_PAUSES * 2 ** this.schedule.spins;
  }

  #isReady(task: Task): boolean {
    return !this.schedule.waits.has(task.name) && !(this.#inKernel.has(task) && task.thread.running);
  }

  #hasSettled(): boolean {
    // First, as they can wake a thread. They need no look after a call that has not returned yet.
    const isCallOver = !this.#current || !this.#inKernel.has(this.#current) || !this.#current.thread.running;
    if (isCallOver && this.outside?.hasSettled() === false) return false;
    const running = [...this.#inKernel].filter(([{ thread }]) => thread.running);
    const threads = this.#mayHaveKilled ? this.tasks.map(({ thread }) => thread) : [];
    const areAllBlocked = (): boolean =>
      running.every(
        ([{ thread }, { hasForked = false }]) =>
          isBlocked(thread, hasForked) ||
          hasEndedUnreported(
            thread,
            this.tasks.map((task) => task.thread),
          ),
      );
    // One can wake another that has just been looked at, and then block itself.
    const areBlocked = areAllBlocked() && (running.length < 2 || areAllBlocked());
    const isSettled = areBlocked && threads.every((thread) => !thread.isParked || isStillStopped(thread));
    return isSettled && (isCallOver || !this.outside || (this.outside.hasSettled() && areAllBlocked()));
  }

  #endTurn(task: Task): void {
    this.advanceClock();
    this.notePromptCalls(task);
    this.schedule.previous = task.name;
    this.schedule.turns++;
    this.#current = undefined;
  }

  #startTurn(): void {
    const { schedule } = this;
    if (this.#tasks.size === 0) return;
    this.#host.onTurnEnd?.();
    if (schedule.mayHaveSignalled) this.#wakeBySignals();
    if (schedule.hasNews) this.wake("woken", (wait, task) => wait.kind === "poll" || this.#hasChanged(wait, task));
    schedule.mayHaveSignalled = false;
    schedule.hasNews = false;
    const ready = this.#awaitReady();
    if (schedule.busyNs > this.limits.busyNs) this.#host.end({ limit: "cpuMs", reason: "ran for too long" });
    if (ready.length === 0) return;

    const others = ready.length > 1 ? ready.filter(({ name }) => name !== schedule.previous) : ready;
    const task = others[drawBelow(schedule, others.length)] as Task;
    this.#current = task;
    this.#turn = { ticks: LEAST_TICKS + drawBelow(schedule, 2 * LEAST_TICKS), isOver: false };
    task.area.set(SLOT.clock, UPTIME * SECOND + nowOf(schedule) + NS_PER_TICK * this.#turn.ticks);
    task.area.set(SLOT.ticks, BigInt.asUintN(64, BigInt(-this.#turn.ticks)));
    task.area.set(SLOT.pauses, BigInt.asUintN(64, BigInt(-this.#pauses)));
  }

  /** One that is for a whole process wakes the first of its threads that can take it. */
  #wakeBySignals(): void {
    const signalled = new Set<number>();
    this.wake("signal", (_wait, task) => {
      const pending = pendingSignal(task);
      if (!pending?.isShared) return pending !== undefined;
      return !signalled.has(task.thread.pid) && Boolean(signalled.add(task.thread.pid));
    });
  }

  /** The kernel wakes a futex itself when a thread ends, and another process may know one by another address. */
  #hasChanged(wait: Wait, task: Task): boolean {
    return wait.kind === "futex" && !wait.isPrivate && futexWord(task, wait.address) !== wait.expected;
  }

  /** Where all threads wait, time jumps to the first deadline. */
  #awaitReady(): Task[] {
    const { schedule } = this;
    for (;;) {
      if (ringAlarms(this)) {
        // The kernel has to settle first.
        schedule.mayHaveSignalled = schedule.hasNews = this.#isDeciding = true;
        return [];
      }
      this.wake("timeout", ({ deadline }) => deadline <= nowOf(schedule));
      const ready = this.tasks.filter((task) => this.#isReady(task));
      if (ready.length > 0) return ready;
      if (this.wake("woken", (wait, task) => this.#hasChanged(wait, task)) > 0) continue;

      const deadline = Math.min(
        ...[...schedule.waits.values(), ...schedule.alarms.values()].map((each) => each.deadline),
      );
      const idling = this.#idleFor(deadline);
      if (!idling) {
        const waitForPeers = [...this.#inKernel.values()].every(({ kind }) => kind === "peer");
        if (waitForPeers && !this.expectsWakeUp) this.#host.end(DEADLOCK);
        return [];
      }
      schedule.idleNs += idling.passedNs;
      if (schedule.idleNs > this.limits.idleNs) this.#host.end({ limit: "idleMs", reason: "slept for too long" });
      else if (idling.passedNs > 0 && !idling.hasNews) continue;
      this.#isDeciding = true;
      return [];
    }
  }

  /** Undefined if no wait can end by itself. */
  #idleFor(deadline: number): Idling | undefined {
    const { schedule, outside } = this;
    if (!outside) return deadline === Infinity ? undefined : { passedNs: deadline - nowOf(schedule), hasNews: false };
    // News for which no thread has had any use leaves no trace, as it comes by real time.
    if (this.#beforeNews?.busyNs === schedule.busyNs) Object.assign(schedule, this.#beforeNews);
    const idling = outside.idle(schedule, deadline);
    const { busyNs, random, previous, turns } = schedule;
    this.#beforeNews = idling?.hasNews ? { busyNs, random, previous, turns } : undefined;
    if (idling?.hasNews) schedule.mayHaveSignalled = schedule.hasNews = true;
    return idling;
  }
}
