import { constants } from "node:os";
import { codeOf } from "../../../host/errors.js";
import { statOf } from "../../../host/proc.js";
import { SLOT, SPECIAL_PATH } from "../dbt/layout.js";
import { fixedRandom } from "../dbt/repeatable.js";
import { SYSCALL_BYTES, type Task, type TrappedCalls } from "../dbt/task.js";
import type { Registers } from "../tracer/registers.js";
import { ARGUMENT_REGISTERS } from "../tracer/remote.js";
import type { SystemCall } from "../tracer/system-calls.js";
import { waitForThread } from "../tracer/wait.js";
import { ALARM_CALLS } from "./alarms.js";
import { CallKinds, mayOpenFifo } from "./blocking.js";
import { ANSWERED, BIRTHS, HARMLESS, ID_ARGUMENTS, PROMPT, REAL_TIMERS } from "./calls.js";
import { CLOCK_CALLS, nowOf, readTime, startOfClock } from "./clock.js";
import { answerOpen, PERF_MAP, pathIn, RANDOM_DEVICE } from "./files.js";
import { futex } from "./futex.js";
import { Ids } from "./ids.js";
import { type CallEnding, POLL_CALLS, startPoll } from "./polling.js";
import type { Schedule } from "./schedule.js";
import { type KernelCall, mayBlock, Scheduler, type SchedulerHost } from "./scheduler.js";
import { replaceVdso } from "./vdso.js";

const { EFAULT, EINVAL } = constants.errno;
/** What a call about time or waiting adds to the time, so that a loop of them gets somewhere. */
const CALL_NS = 10_000;
const ABSOLUTE = 1;
const MADV_DONTFORK = 10;

const OWN_CALLS: ReadonlySet<SystemCall | undefined> = new Set([
  ...ANSWERED,
  ...[CLOCK_CALLS, ALARM_CALLS].flatMap((table) => Object.keys(table) as SystemCall[]),
]);
const UNTRAPPED = [...HARMLESS, ...PROMPT];
/** Those that matter even to a program with one thread. */
const ALWAYS_SEEN = [
  ...[...OWN_CALLS, ...BIRTHS],
  ...[POLL_CALLS, ID_ARGUMENTS, REAL_TIMERS].flatMap((table) => Object.keys(table)),
] as SystemCall[];

export interface TurnsHost extends SchedulerHost {
  /** The worker's own folder. */
  scratch: string;
  revealCores(): void;
  /** The program has done something that depends on real time, or on the kernel's own scheduling. */
  onObstacle?(description: string): void;
  /** A runtime has opened its perf map. Every `write` traps from then on. */
  onPerfMap?(task: Task, fd: number): void;
  /** Set where no fault-free run has opened a FIFO. Only special paths then need a look. */
  opensNoFifo?: boolean;
}

function isKeyOf<T extends object>(table: T, name: string | undefined): name is Extract<keyof T, string> {
  return name !== undefined && Object.hasOwn(table, name);
}

/** Runs a program's threads in turns and in virtual time: it answers or watches each system call that bears on either. */
export class Turns {
  readonly scheduler: Scheduler;
  readonly ids: Ids;
  /** By a path that is not special. */
  hasOpenedFifo = false;
  readonly #host: TurnsHost;
  readonly #kinds = new CallKinds();
  readonly #endings = new Map<Task, CallEnding>();
  #hasChosenCores = false;

  /** In a copy of a checkpoint, `realIds` leads from each id that the program remembers to the thread's real one. */
  constructor(schedule: Schedule, host: TurnsHost, realIds: ReadonlyMap<number, number> = new Map()) {
    this.scheduler = new Scheduler(schedule, host, () => this.#kinds.forgetDescriptors());
    this.ids = new Ids(this.scheduler, realIds);
    this.#host = host;
  }

  get watchesAllCalls(): boolean {
    return this.scheduler.schedule.watchesAllCalls;
  }

  /** Whether the tracer may keep all threads on its own core, without the program seeing that. */
  get sharesCore(): boolean {
    return !this.#hasChosenCores && !this.scheduler.isInCall("sched_getaffinity");
  }

  get trappedCalls(): TrappedCalls {
    if (!this.watchesAllCalls) return { only: ALWAYS_SEEN };
    return { allBut: this.#host.opensNoFifo ? [...UNTRAPPED, "openat"] : UNTRAPPED };
  }

  /** At a new program's first instruction. */
  onLoad(task: Task): void {
    replaceVdso(task);
    if (task.program.runtime) this.ids.fix(task);
  }

  /** Between turns: takes the threads that wait for a connection out of the kernel. Each makes its call again. */
  recallAcceptors(): void {
    for (const task of this.scheduler.tasksInCall(["accept", "accept4"])) {
      const { thread } = task;
      thread.interrupt();
      waitForThread(thread);
      thread.running = false;
      thread.isParked = true;
      const registers = thread.registers();
      registers.set("rax", registers.get("orig_rax"));
      registers.set("orig_rax", -1n);
      task.moveTo(registers, task.startOfSystemCall(registers.pc));
      this.endCall(task, "replaced");
    }
  }

  /** For a thread that stands at a `syscall`. True if the call has been answered, and never reaches the kernel. */
  answer(task: Task, name: SystemCall | undefined, registers: Registers): boolean {
    let result: number | undefined;
    if (name === "openat") result = this.#open(task, registers);
    else if (name && OWN_CALLS.has(name)) result = orFault(() => this.#resultOf(task, name, argumentsIn(registers)));
    return result !== undefined && skipCall(task, registers, result);
  }

  /**
   * For a call that is about to go to the kernel. If it can block or wake others, its end is waited for. True if it has
   * been answered after all.
   */
  watch(task: Task, name: SystemCall | undefined, registers: Registers): boolean {
    const { scheduler } = this;
    const { schedule } = scheduler;
    const isSeen = this.watchesAllCalls ? !name || !UNTRAPPED.includes(name) : name && ALWAYS_SEEN.includes(name);
    if (!isSeen) return false;
    const args = argumentsIn(registers);
    if (name === "openat" && !this.#mayBlockInOpen(task, args)) return false;
    scheduler.notePromptCalls(task);
    if (isKeyOf(POLL_CALLS, name)) {
      // To look again takes no time, as a client can cause that at any moment.
      if (!schedule.pollDeadlines.has(task.name)) scheduler.advanceClock(CALL_NS);
      const ending = orFault(() => startPoll(scheduler, task, POLL_CALLS[name], registers, args));
      this.#pass(task, { name, kind: "harmless" }, registers, typeof ending === "number" ? undefined : ending);
      return false;
    }

    const kind = this.#kinds.of(task, name, args);
    if (kind === "random") return skipCall(task, registers, fixedRandom(task, args[1] ?? 0, args[2] ?? 0));
    if (kind === "harmless") return false;
    this.#hasChosenCores ||= name === "sched_setaffinity";
    if (name?.endsWith("affinity")) this.#host.revealCores();
    if (name && REAL_TIMERS[name]?.(args)) this.#onObstacle(`it calls ${name}, which goes by real time`);
    schedule.hasNews = true;
    schedule.watchedCalls++;
    this.#pass(task, { name, kind }, registers, this.ids.useRealIds(name, registers));
    return false;
  }

  /** The call that `watch` was told of is over, if there was one. */
  endCall(task: Task, how: "returned" | "interrupted" | "replaced"): void {
    const ending = this.#endings.get(task);
    if (!ending) return;
    this.#endings.delete(task);
    task.area.set(SLOT.trapsAfterCall, 0);
    this.scheduler.leaveKernel(task);
    if (how === "replaced" || ending === nothingLeft) return;
    const registers = task.thread.registers();
    orFault(() => ending(registers, how === "interrupted"));
    task.thread.setRegisters(registers);
  }

  /** `ending` is given if `registers` have been changed. */
  #pass(task: Task, call: KernelCall, registers: Registers, ending: CallEnding | undefined): void {
    this.scheduler.enterKernel(task, call);
    if (ending) task.thread.setRegisters(registers);
    if (!ending && !mayBlock(call)) return;
    this.#endings.set(task, ending ?? nothingLeft);
    task.area.set(SLOT.trapsAfterCall, 1);
  }

  /** Any other open has no bearing on the schedule, whether or not it traps. */
  #mayBlockInOpen(task: Task, [folder = 0, pathAt = 0]: readonly number[]): boolean {
    const path = pathIn(task, pathAt);
    const isFifo = mayOpenFifo(task, folder | 0, path);
    this.hasOpenedFifo ||= isFifo && !SPECIAL_PATH.test(path);
    return isFifo;
  }

  #onObstacle(description: string): void {
    this.scheduler.expectsWakeUp = true;
    this.#host.onObstacle?.(description);
  }

  #open(task: Task, registers: Registers): number | undefined {
    const { schedule } = this.scheduler;
    const path = pathIn(task, Number(registers.get("rsi")));
    const result = answerOpen(task, registers, path, { scratch: this.#host.scratch, schedule, ids: this.ids });
    const isMap = result !== undefined && PERF_MAP.test(path);
    if (isMap) this.#host.onPerfMap?.(task, result);
    schedule.watchesAllCalls ||= isMap || RANDOM_DEVICE.test(path);
    return result;
  }

  #resultOf(task: Task, name: SystemCall, args: readonly number[]): number | undefined {
    const { scheduler, ids } = this;
    const { thread } = task;
    const [first = 0, second = 0] = args;
    if (name === "getpid") return ids.knownId(thread.pid);
    if (name === "gettid") return ids.knownId(thread.id);
    if (name === "getppid") return ids.knownId(statOf(thread.pid)?.parent ?? 0);
    // V8 keeps its heap from being forked, which would leave a checkpoint without it.
    if (name === "madvise") return task.program.runtime && args[2] === MADV_DONTFORK ? 0 : undefined;
    if (name === "getcpu") {
      for (const address of [first, second]) if (address !== 0) thread.memory.write(address, Buffer.alloc(4));
      return 0;
    }

    scheduler.advanceClock(CALL_NS);
    if (isKeyOf(CLOCK_CALLS, name)) return CLOCK_CALLS[name](thread.memory, first, second, scheduler.schedule);
    if (isKeyOf(ALARM_CALLS, name)) return ALARM_CALLS[name](scheduler, task, args);
    if (name === "nanosleep") return this.#sleep(task, [0, 0, ...args]);
    if (name === "clock_nanosleep") return this.#sleep(task, args);
    if (name === "futex") {
      const result = futex(scheduler, task, args);
      if (result === undefined) this.#onObstacle("it uses a kind of futex that only the kernel can keep");
      return result;
    }
    scheduler.yield();
    return 0;
  }

  #sleep(task: Task, [clock = 0, flags = 0, timeAt = 0, remainderAt = 0]: readonly number[]): number {
    const isAbsolute = (flags & ABSOLUTE) !== 0;
    const time = readTime(task.thread.memory, timeAt, 1, isAbsolute ? startOfClock(clock | 0) : 0);
    if (Number.isNaN(time)) return -EINVAL;
    const deadline = isAbsolute ? time : nowOf(this.scheduler.schedule) + time;
    this.scheduler.wait(task, { kind: "sleep", deadline, remainderAt: isAbsolute ? 0 : remainderAt });
    return 0;
  }
}

function nothingLeft(): void {}

function skipCall(task: Task, registers: Registers, result: number): true {
  registers.set("rax", BigInt(result));
  task.moveTo(registers, registers.pc + SYSCALL_BYTES);
  return true;
}

/** Each is an address or a small integer, which may be negative. */
function argumentsIn(registers: Registers): number[] {
  return ARGUMENT_REGISTERS.map((name) => Number(BigInt.asIntN(64, registers.get(name))));
}

/** An argument can point to nowhere. */
function orFault<R>(work: () => R): R | number {
  try {
    return work();
  } catch (error) {
    if (codeOf(error) === "ESRCH") throw error;
    return -EFAULT;
  }
}
