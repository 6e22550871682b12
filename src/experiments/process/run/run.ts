import { constants } from "node:os";
import { statOf } from "../../../host/proc.js";
import type { Command } from "../../../host/spawn.js";
import { signalName } from "../../../host/wait.js";
import type { Usage } from "../../../schemas/inject.js";
import type { Place } from "../../../schemas/program.js";
import type { Checkpoint } from "../checkpoints/checkpoint.js";
import type { Cache } from "../dbt/cache.js";
import { type Arrival, Dispatcher, type Listener } from "../dbt/dispatcher.js";
import { Task } from "../dbt/task.js";
import type { Served } from "../server/aftermath.js";
import { type ClientEnd, clientEndOf } from "../server/clients.js";
import type { LifeCycle, LifeListener } from "../server/life-cycle.js";
import { Lockstep } from "../server/lockstep.js";
import { titleOf } from "../server/title.js";
import { CodeMap } from "../symbols/code-map.js";
import { effectOf } from "../tracer/signals.js";
import type { Thread } from "../tracer/thread.js";
import { type Ending, Tracee } from "../tracer/tracee.js";
import type { TimeLimits } from "../tracer/watchdog.js";
import type { Schedule } from "../turns/schedule.js";
import { Turns, type TurnsHost } from "../turns/turns.js";

const { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP } = constants.signals;
const CRASH_SIGNALS: ReadonlySet<number> = new Set([SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP]);
/** A program may take faults by the million on purpose, as some collectors do, and only so many are unwound. */
const MOST_UNWOUND = 16;
/** A copy's first write to a page has to copy it. */
const PAGE_FAULT_MS = 0.003;
/** Beyond what its checkpoint has saved. A copy whose calls take longer to look at is quicker made afresh. */
const MOST_INSPECTING_MS = 100;

/** A command, or a copy that a checkpoint has made. */
export type Origin = Command | { copy: Thread[]; of: Checkpoint };

export interface RunOptions
  extends Omit<Listener, "onSignal">,
    LifeListener,
    Pick<TurnsHost, "onTurnEnd" | "onObstacle" | "onPerfMap" | "opensNoFifo"> {
  /** With one, its threads take turns. A copy goes on with that of its checkpoint instead. */
  schedule?: Schedule;
  /** Of a server. */
  lifeCycle?: LifeCycle;
  /** Before the first instruction of a thread that can be a site. In a server, that is once its driver runs. */
  onSitesBegin?(task: Task): void;
  onSignal?(): void;
  /** It starts in the program's own code, and stops at its entry point. Otherwise it starts in the code cache. */
  usesBreakpoints?: boolean;
  /** It ends at its first crash signal, as a handler can take minutes, or start a debugger of its own. */
  skipsCrashHandlers?: boolean;
}

export interface Crash {
  signal: string;
  /** Innermost first. Empty where the place is not known. */
  chain: Place[];
}

export type RunEnd = Exclude<Ending, { kind: "signal" }> | ({ kind: "signal" } & Crash);

export type ChildFailure = Exclude<ClientEnd, { kind: "timeout" }> & { isWhileDriven: boolean };

/** What is known of a run once it is over, apart from its files. */
export interface Ended {
  end: RunEnd;
  /** A crash signal that the program's own handler got, or that killed another of its processes. */
  earlierCrash?: Crash & { isFatal: boolean; isWhileDriven: boolean };
  /** Each way in which another of a server's processes has failed, once. */
  childFailures: ChildFailure[];
  served?: Served;
  usage: Usage;
  /** Of a run that passed a limit: about how much time it lost by being a copy. */
  overheadMs: number;
  leftRunning: boolean;
}

/** One run of a program, with all its processes. Disposing of it kills them all. */
export class Run implements Disposable {
  readonly dispatcher: Dispatcher;
  readonly tracee: Tracee;
  readonly turns: Turns | undefined;
  /** It has done what a copy cannot do faithfully, and has to be made again from the start. */
  isVoid = false;
  readonly #cache: Cache;
  readonly #options: RunOptions;
  readonly #childFailures = new Map<string, ChildFailure>();
  #inspectingMs = 0;
  #earlierCrash: Ended["earlierCrash"];
  #crashedThread: Thread | undefined;
  #unwound = 0;
  #isDisposed = false;
  #death: Crash | undefined;
  /** The first thread of a copy, until it is first resumed. */
  #unstarted: Thread | undefined;

  constructor(cache: Cache, origin: Origin, limits: TimeLimits, options: RunOptions = {}) {
    const { usesBreakpoints = false, lifeCycle } = options;
    this.#cache = cache;
    this.#options = options;
    const onSignal: Listener["onSignal"] = (thread, signal, isPlaced) => {
      options.onSignal?.();
      const isFault = isPlaced && signal === SIGSEGV;
      this.isVoid ||= isFault && "of" in origin && origin.of.monitor.isUnfaithfulFault(thread);
      if (this.isVoid) return "crash";
      return isPlaced ? this.#onSignal(thread, signal) : "deliver";
    };
    const onTask: Listener["onTask"] = (task) => {
      options.onTask?.(task);
      if (this.hasSites) options.onSitesBegin?.(task);
      if (lifeCycle?.session.server.facts.hasFixedId && task.name === "0") this.turns?.ids.fix(task);
      // The kernel has given a new thread the id that the program knows another by.
      if (this.turns?.ids.isTaken(task.thread.id)) this.#becomeVoid();
    };
    this.turns = this.#turnsOf(origin);
    this.dispatcher = new Dispatcher(cache, { ...options, onSignal, onTask }, usesBreakpoints, this.turns);
    this.dispatcher.outsiders = lifeCycle?.session.clients;
    this.tracee = new Tracee("copy" in origin ? origin.copy : origin, limits, this.dispatcher, usesBreakpoints);
    if ("copy" in origin) this.#adoptCopy(origin.copy, origin.of);
    if (lifeCycle) this.#follow(lifeCycle);
  }

  /** Whether what it executes just now can be a site. */
  get hasSites(): boolean {
    return (this.#options.lifeCycle?.phase ?? "driving") === "driving";
  }

  /** Of a thread's process, if the run is a server's. */
  titleOf({ pid }: Thread): string | undefined {
    return this.#options.lifeCycle?.session.server.ports.withPlaceholders(titleOf(pid));
  }

  /** The next thread at which a counter or a defect has trapped. The caller resumes it. */
  next(isOver?: () => boolean): Arrival | undefined {
    if (this.#unstarted) this.tracee.resume(this.#unstarted);
    this.#unstarted = undefined;
    for (let trap = this.tracee.next(isOver); trap; trap = this.tracee.next(isOver)) {
      const arrival = this.dispatcher.arrivalOf(trap.thread);
      if (arrival && !this.dispatcher.isLeaving) return arrival;
      this.tracee.resume(trap.thread);
    }
    return undefined;
  }

  /** Where a thread's process has its code just now. */
  codeOf(thread: Thread): CodeMap {
    return CodeMap.of(thread.id, this.#cache.options.scratch);
  }

  /** Gets every thread out of the cache now, and leaves it stopped, as a debugger needs. */
  leaveAtOnce(): void {
    this.dispatcher.holdsThreads = true;
    this.dispatcher.leave();
    for (const thread of this.dispatcher.inside) {
      if (thread.isParked) this.tracee.resume(thread);
      else thread.interrupt();
    }
    this.tracee.next(() => this.dispatcher.inside.length === 0);
  }

  /** Lets the run go to its end. Threads that are in the cache stay there unless it has been told to leave. */
  finish(): Ended {
    for (let arrival = this.next(); arrival; arrival = this.next()) this.tracee.resume(arrival.task.thread);
    const { ending, watchdog } = this.tracee;
    if (!ending) throw new Error("the run has no ending");
    const pageFaults = ending.kind === "timeout" ? (statOf(this.tracee.pid)?.minorFaults ?? 0) : 0;
    return {
      end: ending.kind === "signal" ? { ...ending, chain: this.#death?.chain ?? [] } : ending,
      usage: { cpuMs: ending.kind === "exited" ? ending.cpuMs : 0, ...watchdog.elapsed, ...watchdog.peaks },
      earlierCrash: this.#earlierCrash,
      childFailures: [...this.#childFailures.values()],
      overheadMs: PAGE_FAULT_MS * pageFaults + this.#inspectingMs,
      leftRunning: this.tracee.threads.length > 0,
    };
  }

  #follow(lifeCycle: LifeCycle): void {
    const { turns, tracee, dispatcher } = this;
    const options = this.#options;
    const listener: LifeListener = {
      onReady: () => {
        turns?.recallAcceptors();
        options.onReady?.();
      },
      onDriving: () => {
        turns?.scheduler.reseed();
        for (const task of dispatcher.tasks) {
          task.restartBirths();
          options.onSitesBegin?.(task);
        }
        options.onDriving?.();
      },
      onDriven: () => options.onDriven?.(),
    };
    tracee.onChildEnd = (ending): void => {
      const failure = { ...clientEndOf(ending), isWhileDriven: this.hasSites };
      // A server that stops may signal its workers, and whether they have ended by then can be a race.
      const hasFailed = failure.kind === "exited" ? failure.code !== 0 : failure.isWhileDriven;
      if (hasFailed) this.#childFailures.set(JSON.stringify(failure), failure);
    };
    dispatcher.polled = {
      get isPolling(): boolean {
        return lifeCycle.isPolling;
      },
      poll: () => lifeCycle.poll(tracee, listener),
    };
    if (!turns) return;
    turns.scheduler.schedule.watchesAllCalls = true;
    turns.scheduler.outside = new Lockstep(lifeCycle, tracee, listener);
  }

  #turnsOf(origin: Origin): Turns | undefined {
    const { schedule, onTurnEnd, onObstacle, onPerfMap, opensNoFifo } = this.#options;
    const host: TurnsHost = {
      resume: (thread) => this.tracee.resume(thread),
      end: (breach) => {
        this.tracee.ending ??= { kind: "timeout", ...breach };
      },
      revealCores: () => this.tracee.revealCores(),
      onTurnEnd,
      onObstacle,
      onPerfMap,
      opensNoFifo,
      scratch: this.#cache.options.scratch,
    };
    if (!("copy" in origin)) return schedule && new Turns(schedule, host);
    const { position, tasks } = origin.of;
    const realIds = new Map(tasks.map(({ id }, index) => [id, (origin.copy[index] as Thread).id]));
    return position.schedule && new Turns(structuredClone(position.schedule), host, realIds);
  }

  #adoptCopy(threads: readonly Thread[], checkpoint: Checkpoint): void {
    this.tracee.onFilteredCall = (thread): void => this.#inspect(thread, checkpoint);
    let first: Task | undefined;
    for (const [index, { name, state }] of checkpoint.tasks.entries()) {
      const task = new Task(name, threads[index] as Thread, this.#cache);
      task.inherit(state, first);
      task.thread.isParked = this.turns !== undefined;
      this.dispatcher.adopt(task);
      first ??= task;
    }
    // The last run may have had other code in these places.
    first?.program.image.reconcile(first.program.code.regions);
    if (!this.turns) this.#unstarted = first?.thread;
  }

  #becomeVoid(): void {
    this.isVoid = true;
    this.tracee.ending = { kind: "signal", signal: "SIGSYS" };
  }

  #inspect(thread: Thread, checkpoint: Checkpoint): void {
    const started = performance.now();
    this.isVoid ||= checkpoint.isUnfaithful(this.tracee, thread);
    this.#inspectingMs += performance.now() - started;
    this.isVoid ||= this.#inspectingMs > checkpoint.position.ms + MOST_INSPECTING_MS;
    if (this.isVoid) this.#becomeVoid();
  }

  /** The program's own handlers get their signals. What would kill the first process ends the run before it does. */
  #onSignal(thread: Thread, signal: number): "deliver" | "crash" {
    const isFirstProcess = thread.pid === this.tracee.pid;
    const isCrash = CRASH_SIGNALS.has(signal);
    if (!isFirstProcess && !isCrash) return "deliver";
    const effect = isFirstProcess && isCrash && this.#options.skipsCrashHandlers ? "death" : effectOf(thread, signal);
    if (effect === "none") return "deliver";

    const isFatal = effect === "death";
    if (isFatal && isFirstProcess) {
      // A crash handler that raises its signal again says nothing of the place.
      const isRaisedAgain = this.#crashedThread === thread && !thread.isFaulting(signal);
      this.#death = isRaisedAgain ? this.#earlierCrash : this.#crashOf(thread, signal);
      return "crash";
    }
    if (isCrash && !this.#earlierCrash?.isFatal && (isFatal || this.#unwound++ < MOST_UNWOUND)) {
      this.#earlierCrash = { ...this.#crashOf(thread, signal), isFatal, isWhileDriven: this.hasSites };
      this.#crashedThread = thread;
    }
    return "deliver";
  }

  #crashOf(thread: Thread, signal: number): Crash {
    return { signal: signalName(signal), chain: this.codeOf(thread).callChain(thread) };
  }

  [Symbol.dispose](): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    this.tracee[Symbol.dispose]();
    this.#cache.reset();
  }
}
