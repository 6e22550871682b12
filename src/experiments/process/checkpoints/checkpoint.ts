import { existsSync, readdirSync } from "node:fs";
import { constants } from "node:os";
import type { Snapshot } from "../../../host/file-snapshot.js";
import type { FolderSnapshots } from "../../../host/folder-snapshots.js";
import { procFile } from "../../../host/proc.js";
import { AREAS, IMAGE } from "../dbt/layout.js";
import type { Task, TaskState } from "../dbt/task.js";
import { isPrivateData, type Mapping, mapsText, parseMaps } from "../tracer/maps.js";
import type { Registers } from "../tracer/registers.js";
import { signalSetsOf } from "../tracer/signals.js";
import { Thread, unlessGone } from "../tracer/thread.js";
import type { Tracee } from "../tracer/tracee.js";
import { VectorRegisters } from "../tracer/vectors.js";
import { hasEnded, waitUntilStop } from "../tracer/wait.js";
import type { Schedule } from "../turns/schedule.js";
import { openChannels } from "./channels.js";
import { CopyMonitor } from "./copy-monitor.js";
import { Descriptors } from "./descriptors.js";
import { firstDifference, type Range } from "./same-memory.js";
import type { Moment } from "./soundness.js";
import { callIn, holdsRobustMutex, restoreThreads, type SavedThread, saveThread } from "./threads.js";

/** The copy is the worker's child, not its original's, which could never reap it. */
const CLONE_PARENT = 0x8000;
/** A sanitizer reserves terabytes. To compare that much would take longer than any run. */
const MOST_COMPARED_BYTES = 4 * 1024 ** 3;

/** Makes a process that stands in the cache copy itself. The copy is stopped, and traced. */
function copyOf(thread: Thread, registers: Registers): Thread {
  const pid = callIn(thread, "clone", CLONE_PARENT | constants.signals.SIGCHLD);
  waitUntilStop(pid);
  const copy = Thread.ofProcess(pid);
  copy.setRegisters(registers);
  return copy;
}

interface ThreadRegisters {
  general: Registers;
  vectors: Buffer;
}

function registersOf({ thread }: Task): ThreadRegisters {
  return { general: thread.registers(), vectors: new VectorRegisters(thread).snapshot() };
}

function destroy({ pid, memory }: Thread): void {
  memory[Symbol.dispose]();
  const ids = existsSync(`/proc/${pid}`) ? readdirSync(`/proc/${pid}/task`).map(Number) : [];
  // One that a run has killed may have been reaped already.
  if (!unlessGone(() => process.kill(pid, "SIGKILL"))) return;
  // The first thread's end is reported last.
  for (const id of ids.reverse()) while (!hasEnded(waitUntilStop(id).stop));
}

/** Whether the process has written to its private mapping of a file. */
function hasOwnPages(pid: number, { start }: Mapping): boolean {
  const pattern = new RegExp(`^0*${start.toString(16)}-.*?^Anonymous: +(\\d+)`, "ms");
  return pattern.exec(procFile(pid, "smaps"))?.[1] !== "0";
}

function mappingProblem(pid: number, mappings: readonly Mapping[], scratch: string): string | undefined {
  const isAtRisk = (mapping: Mapping): boolean => {
    const { permissions, path, start } = mapping;
    const isWritable = permissions[1] === "w";
    // Cutting a file short takes away even the private pages of those who map it.
    if (path.startsWith(`${scratch}/`)) return isWritable || path.endsWith(" (deleted)") || hasOwnPages(pid, mapping);
    // Memory that no file holds can be made writable later.
    const isShared = permissions.endsWith("s") && start !== AREAS && start !== IMAGE.start;
    return isShared && (isWritable || path.endsWith(" (deleted)"));
  };
  const mapping = mappings.find(isAtRisk);
  return mapping && `it has ${mapping.path || "shared memory"} mapped for writing`;
}

/** A fork leaves them behind. */
function signalProblem(tasks: readonly Task[]): string | undefined {
  const sets = tasks.map(({ thread }) => signalSetsOf(thread));
  return sets.some((setOf) => setOf("SigPnd") | setOf("ShdPnd")) ? "it has a signal pending" : undefined;
}

/** Where in the fault-free run a checkpoint lies. */
export interface Position extends Moment {
  /** By task, those that have ended too. */
  counts: ReadonlyMap<string, ArrayLike<number>>;
  /** In real time, the counter at whose trap it stands. Where threads take turns, it stands between two. */
  counter?: number;
  schedule?: Schedule;
  /** How long the counting run took to get here. */
  ms: number;
}

/** A stopped copy of a fault-free run, with its files, from which runs can start and with which they can be compared. */
export class Checkpoint implements Disposable {
  readonly position: Position;
  /** The first thread's comes first. Each has the id that the program knows its thread by. */
  readonly tasks: { name: string; id: number; state: TaskState }[];
  readonly files: Snapshot;
  readonly monitor: CopyMonitor;
  readonly #firstId: number;
  readonly #snapshots: FolderSnapshots;
  readonly #descriptors: Descriptors;
  readonly #registers: [ThreadRegisters, ...ThreadRegisters[]];
  readonly #maps: string;
  /** Whether it has any of the run's own files mapped. */
  readonly #mapsFiles: boolean;
  readonly #data: Mapping[];
  readonly #thread: Thread;
  /** Only where threads take turns. */
  readonly #threads: SavedThread[];
  /** Where memory last differed, and is likely to again. */
  #lastDifference: Range | undefined;

  /** Gives the reason instead, where the process holds something that copies cannot share. */
  static take(
    tasks: readonly Task[],
    snapshots: FolderSnapshots,
    scratch: string,
    position: Position,
  ): Checkpoint | string {
    const { pid } = (tasks[0] as Task).thread;
    const mappings = parseMaps(mapsText(pid));
    const descriptors = new Descriptors(pid, snapshots, position.schedule !== undefined);
    try {
      let problem = descriptors.problem ?? mappingProblem(pid, mappings, scratch) ?? signalProblem(tasks);
      const threads = problem === undefined && position.schedule ? tasks.map(({ thread }) => saveThread(thread)) : [];
      if (threads.some((saved) => holdsRobustMutex((tasks[0] as Task).thread, saved)))
        problem = "it holds a robust mutex";
      if (problem === undefined) return new Checkpoint(tasks, threads, snapshots, descriptors, mappings, position);
      descriptors[Symbol.dispose]();
      return problem;
    } catch (error) {
      descriptors[Symbol.dispose]();
      throw error;
    }
  }

  private constructor(
    tasks: readonly Task[],
    threads: SavedThread[],
    snapshots: FolderSnapshots,
    descriptors: Descriptors,
    mappings: readonly Mapping[],
    position: Position,
  ) {
    this.position = position;
    const task = tasks[0] as Task;
    this.tasks = tasks.map(({ name, thread, state }) => ({ name, id: thread.id, state }));
    this.#threads = threads;
    this.files = snapshots.take();
    this.#firstId = task.thread.pid;
    this.#snapshots = snapshots;
    this.#descriptors = descriptors;
    this.#registers = [registersOf(task), ...tasks.slice(1).map(registersOf)];
    this.#mapsFiles = mappings.some(({ path }) => snapshots.holds(path));
    this.#data = mappings.filter(isPrivateData);
    this.#thread = copyOf(task.thread, this.#registers[0].general);
    try {
      // Or the fault-free run would never see the end of a pipe.
      for (const { fd } of descriptors.channels) callIn(this.#thread, "close", fd);
      this.monitor = new CopyMonitor(this.#thread, task.program.image, mappings, position.outdated);
    } catch (error) {
      this[Symbol.dispose]();
      throw error;
    }
    this.#maps = mapsText(this.#thread.pid);
  }

  get isComparable(): boolean {
    return this.#data.reduce((sum, { start, end }) => sum + end - start, 0) <= MOST_COMPARED_BYTES;
  }

  /** Gives the threads of a new copy, stopped. Undefined if a run has destroyed one of its files. */
  start(mayRemakeFiles: boolean): Thread[] | undefined {
    if (!this.#snapshots.restore(this.files, mayRemakeFiles && !this.#mapsFiles) || !this.#descriptors.restore())
      return undefined;
    const first = copyOf(this.#thread, this.#registers[0].general);
    try {
      openChannels(first, this.#descriptors.channels);
      return restoreThreads(first, this.#threads);
    } catch (error) {
      destroy(first);
      throw error;
    }
  }

  /** Whether a thread of a copy, which its filter has stopped, is about to do what a copy cannot. */
  isUnfaithful(tracee: Tracee, thread: Thread): boolean {
    const takesTurns = this.position.schedule !== undefined;
    const context = { tracee, snapshots: this.#snapshots, firstId: this.#firstId, takesTurns };
    return this.monitor.isUnfaithfulCall(thread, context);
  }

  /** Whether a run that stands at the same point, and in the same era, has exactly this state, and so this future. */
  isRejoinedBy(tasks: readonly Task[]): boolean {
    const { thread } = tasks[0] as Task;
    return (
      tasks.length === this.tasks.length &&
      tasks.every((task, index) => this.#hasSameRegisters(task.thread, index)) &&
      this.#descriptors.areUnmoved() &&
      (!this.#lastDifference || this.#hasSameMemory(thread, this.#lastDifference)) &&
      mapsText(thread.pid) === this.#maps &&
      this.#data.every((mapping) => this.#hasSameMemory(thread, mapping)) &&
      this.#snapshots.matches(this.files)
    );
  }

  #hasSameRegisters(thread: Thread, index: number): boolean {
    const own = this.#registers[index] as ThreadRegisters;
    const general = thread.registers();
    general.set("gs_base", own.general.get("gs_base"));
    return general.bytes.equals(own.general.bytes) && new VectorRegisters(thread).snapshot().equals(own.vectors);
  }

  #hasSameMemory(thread: Thread, range: Range): boolean {
    const difference = firstDifference(this.#thread, thread, range);
    this.#lastDifference = difference ?? this.#lastDifference;
    return difference === undefined;
  }

  [Symbol.dispose](): void {
    this.#descriptors[Symbol.dispose]();
    destroy(this.#thread);
  }
}
