import { readFileSync } from "node:fs";
import type { Task } from "../cache/task.js";
import { Checkpoint } from "./checkpoint.js";
import type { FileKeeper } from "./files.js";
import type { Soundness } from "./soundness.js";

/** For all the checkpoints of one worker. */
const MOST_BYTES = 512 * 1024 ** 2;
/** A run from a checkpoint finds the clock far ahead. Each stretch between two readings has to be shown not to mind. */
const MOST_CLOCK_GAPS = 3;

/** A checkpoint, and where in the fault-free run it lies. */
export interface Rung {
  checkpoint: Checkpoint;
  /** The first thread's counters. */
  counts: Float64Array;
  /** The one at whose trap it stands. */
  counter: number;
  era: number;
  /** Equal for rungs with no reading of a clock between them; 0 before the first. */
  clockReadings: number;
  /** How often the program has asked for a process id. */
  idCalls: number;
  /** How long the counting run took to get here. */
  ms: number;
}

/** What the process has written since it was last copied, which is what one more copy will keep alive. */
function dirtyBytes(pid: number): number {
  return 1024 * Number(/^Private_Dirty:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "latin1"))?.[1] ?? 0);
}

/** The checkpoints along one fault-free run, in order. */
export class Ladder implements Disposable {
  rungs: Rung[] = [];
  /** Of the whole counting run. */
  ms = 0;
  /** Why there are no rungs, or no more. */
  obstacle: string | undefined;
  readonly #keeper: FileKeeper;
  readonly #scratch: string;
  #bytes = 0;

  constructor(keeper: FileKeeper, scratch: string) {
    this.#keeper = keeper;
    this.#scratch = scratch;
  }

  /** `share` is how much of the memory may be in use by now, from 0 to 1. */
  offer(task: Task, place: Omit<Rung, "checkpoint">, share: number): void {
    const bytes = dirtyBytes(task.thread.pid) + place.counts.byteLength;
    if (this.#bytes + this.#keeper.bytes + bytes > MOST_BYTES * share) return;
    const checkpoint = Checkpoint.take(task, this.#keeper, this.#scratch, place.idCalls > 0);
    if (typeof checkpoint === "string") {
      this.obstacle = checkpoint;
      return;
    }
    this.#bytes += bytes;
    this.rungs.push({ ...place, checkpoint });
  }

  /** Once the run is over: drops the rungs that what came later has made unsound. */
  settle({ barrier, firstSoundEra, idCalls }: Soundness): void {
    this.obstacle = barrier ?? this.obstacle;
    this.keep(({ era }) => era >= firstSoundEra, "it locks a file, or names its first thread");
    this.keep((rung) => rung.idCalls === 0 || rung.idCalls === idCalls, "it keeps using its process id");
    const survives = this.#keeper.survivors();
    this.keep(({ checkpoint }) => survives(checkpoint.files), "it deletes its files");
    const gaps = [...new Set(this.rungs.map(({ clockReadings }) => clockReadings))].slice(0, MOST_CLOCK_GAPS);
    this.keep(({ clockReadings }) => gaps.includes(clockReadings), "it keeps reading the clock");
  }

  keep(isSound: (rung: Rung) => boolean, otherwise: string): void {
    for (const { checkpoint } of this.rungs.filter((rung) => !isSound(rung))) {
      checkpoint[Symbol.dispose]();
      this.obstacle = otherwise;
    }
    this.rungs = this.rungs.filter(isSound);
  }

  [Symbol.dispose](): void {
    this.keep(() => false, "its checkpoints were damaged");
  }
}
