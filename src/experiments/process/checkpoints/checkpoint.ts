import { constants } from "node:os";
import { AREAS, IMAGE } from "../cache/layout.js";
import type { Heritage, Task } from "../cache/task.js";
import { isPrivateData, type Mapping, mapsText, parseMaps } from "../tracer/maps.js";
import type { Registers } from "../tracer/registers.js";
import { remoteSystemCall } from "../tracer/remote.js";
import { Thread, unlessGone } from "../tracer/thread.js";
import { VectorRegisters } from "../tracer/vectors.js";
import { hasEnded, waitUntilStop } from "../tracer/wait.js";
import { Descriptors } from "./descriptors.js";
import type { FileKeeper, Snapshot } from "./files.js";
import { setTripwire } from "./tripwire.js";

/** The copy is the worker's child, not its original's, which could never reap it. */
const CLONE_PARENT = 0x8000;
const CHUNK_BYTES = 64 * 1024;
const chunks = [Buffer.allocUnsafeSlow(CHUNK_BYTES), Buffer.allocUnsafeSlow(CHUNK_BYTES)] as const;

/** Makes a process that stands in the cache copy itself. The copy is stopped, and traced. */
function copyOf(thread: Thread, registers: Registers): Thread {
  const pid = remoteSystemCall(thread, "clone", [CLONE_PARENT | constants.signals.SIGCHLD], IMAGE.cold);
  waitUntilStop(pid);
  const copy = Thread.ofProcess(pid);
  copy.setRegisters(registers);
  return copy;
}

function mappingProblem(mappings: readonly Mapping[], scratch: string): string | undefined {
  const isShared = ({ permissions, start }: Mapping): boolean => permissions.endsWith("s") && start !== AREAS;
  // Cutting a file short takes away even the private pages of those who map it.
  const isAtRisk = (mapping: Mapping): boolean => isShared(mapping) || mapping.path.startsWith(`${scratch}/`);
  const mapping = mappings.find((each) => each.permissions[1] === "w" && isAtRisk(each));
  return mapping && `it has ${mapping.path || "shared memory"} mapped for writing`;
}

/** A stopped copy of a fault-free run, with its files, from which runs can start and with which they can be compared. */
export class Checkpoint implements Disposable {
  readonly heritage: Heritage;
  readonly files: Snapshot;
  readonly #keeper: FileKeeper;
  readonly #descriptors: Descriptors;
  readonly #registers: Registers;
  readonly #vectors: Buffer;
  readonly #maps: string;
  readonly #data: Mapping[];
  readonly #thread: Thread;
  /** Where memory last differed, and is likely to again. */
  #suspect: { start: number; end: number } | undefined;

  /** Gives the reason instead, where the process holds something that copies cannot share. */
  static take(task: Task, keeper: FileKeeper, scratch: string, knowsId: boolean): Checkpoint | string {
    const { pid } = task.thread;
    const maps = mapsText(pid);
    const descriptors = new Descriptors(pid, scratch);
    try {
      const problem = descriptors.problem ?? mappingProblem(parseMaps(maps), scratch);
      if (problem === undefined) return new Checkpoint(task, keeper, descriptors, maps, knowsId);
      descriptors[Symbol.dispose]();
      return problem;
    } catch (error) {
      descriptors[Symbol.dispose]();
      throw error;
    }
  }

  private constructor(task: Task, keeper: FileKeeper, descriptors: Descriptors, maps: string, knowsId: boolean) {
    this.heritage = { ...task.heritage, program: { ...task.program } };
    this.files = keeper.take();
    this.#keeper = keeper;
    this.#descriptors = descriptors;
    this.#registers = task.thread.registers();
    this.#vectors = new VectorRegisters(task.thread).snapshot();
    this.#maps = maps;
    this.#data = parseMaps(maps).filter(isPrivateData);
    this.#thread = copyOf(task.thread, this.#registers);
    setTripwire(this.#thread, task.program.image, knowsId);
  }

  /** Undefined if a run has destroyed one of its files. */
  start(): Thread | undefined {
    if (!this.#keeper.restore(this.files)) return undefined;
    this.#descriptors.restore();
    return copyOf(this.#thread, this.#registers);
  }

  /** Whether a run that stands at the same trap, and in the same era, has exactly this state, and so this future. */
  isRejoinedBy(task: Task): boolean {
    const { thread } = task;
    const registers = thread.registers();
    registers.set("gs_base", this.#registers.get("gs_base"));
    return (
      registers.bytes.equals(this.#registers.bytes) &&
      new VectorRegisters(thread).snapshot().equals(this.#vectors) &&
      this.#descriptors.areUnmoved() &&
      (!this.#suspect || this.#hasSameMemory(thread, this.#suspect)) &&
      this.#data.every((mapping) => this.#hasSameMemory(thread, mapping)) &&
      mapsText(thread.pid) === this.#maps &&
      this.#keeper.matches(this.files)
    );
  }

  #hasSameMemory(thread: Thread, { start, end }: { start: number; end: number }): boolean {
    for (let at = start; at < end; at += CHUNK_BYTES) {
      const length = Math.min(CHUNK_BYTES, end - at);
      const own = this.#thread.memory.readInto(chunks[0].subarray(0, length), at);
      if (own.length === length && own.equals(thread.memory.readInto(chunks[1].subarray(0, length), at))) continue;
      this.#suspect = { start: at, end: at + length };
      return false;
    }
    return true;
  }

  [Symbol.dispose](): void {
    const { pid, memory } = this.#thread;
    memory[Symbol.dispose]();
    this.#descriptors[Symbol.dispose]();
    // One that a run has killed may have been reaped already.
    if (!unlessGone(() => process.kill(pid, "SIGKILL"))) return;
    while (!hasEnded(waitUntilStop(pid).stop));
  }
}
