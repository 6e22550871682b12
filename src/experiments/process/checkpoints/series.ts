import { readFileSync } from "node:fs";
import type { FolderSnapshots } from "../../../host/folder-snapshots.js";
import { sum } from "../../../stats/sum.js";
import type { Task } from "../dbt/task.js";
import { Checkpoint, type Position } from "./checkpoint.js";
import type { Soundness } from "./soundness.js";

/** For all the checkpoints of one worker. */
const MOST_BYTES = 512 * 1024 ** 2;
/** What it costs to stop a copy for a look at a system call, and to start a program. */
const INSPECTION_MS = 0.05;
const START_MS = 5;

/** What the process has written since it was last copied, which is what one more copy will keep alive. */
function dirtyBytes(pid: number): number {
  return 1024 * Number(/^Private_Dirty:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "latin1"))?.[1] ?? 0);
}

/** The checkpoints along one fault-free run, in order. */
export class CheckpointSeries implements Disposable {
  list: Checkpoint[] = [];
  /** Of the whole counting run. */
  ms = 0;
  /** Why there are none, or no more. */
  obstacle: string | undefined;
  readonly #snapshots: FolderSnapshots;
  readonly #scratch: string;
  /** By checkpoint: how many more of its copies were void than were not. */
  readonly #losses = new Map<Checkpoint, number>();
  readonly #mostBytes: number;
  readonly #filesBefore: number;
  #bytes = 0;

  /** `share` is its part of the memory for all checkpoints. */
  constructor(snapshots: FolderSnapshots, scratch: string, share: number) {
    this.#mostBytes = share * MOST_BYTES;
    this.#filesBefore = share < 1 ? snapshots.bytes : 0;
    this.#snapshots = snapshots;
    this.#scratch = scratch;
  }

  /** `share` is how much of the memory may be in use by now, from 0 to 1. */
  offer(tasks: readonly Task[], position: Position, share: number): void {
    const counters = sum(tasks.map(({ name }) => position.counts.get(name)?.length ?? 0));
    const bytes = dirtyBytes((tasks[0] as Task).thread.pid) + 8 * counters;
    if (this.#bytes + this.#snapshots.bytes - this.#filesBefore + bytes > this.#mostBytes * share) return;
    const checkpoint = Checkpoint.take(tasks, this.#snapshots, this.#scratch, position);
    if (typeof checkpoint === "string") {
      this.obstacle = checkpoint;
      return;
    }
    this.#bytes += bytes;
    this.list.push(checkpoint);
  }

  /** Once the run is over: drops those that what came later has made unsound. */
  settle(soundness: Soundness, mayRemakeFiles: boolean): void {
    const later = soundness.barrier ?? this.obstacle;
    this.obstacle = later;
    const { inspections } = soundness.moment;
    const pays = ({ position }: Checkpoint): boolean =>
      INSPECTION_MS * (inspections - position.inspections) < START_MS + position.ms;
    this.keep(pays, "it looks at too many files");
    const survives = this.#snapshots.survivors();
    this.keep(({ files }) => mayRemakeFiles || survives(files), "it deletes its files");
    for (const checkpoint of this.list) {
      const objection = soundness.objectionTo(checkpoint.position);
      if (objection !== undefined) this.keep((each) => each !== checkpoint, objection);
    }
    if (later !== undefined && later !== this.obstacle) this.obstacle += `, and ${later}`;
  }

  /** A checkpoint whose copies mostly have to be made again only costs time. */
  score(checkpoint: Checkpoint, wasVoid: boolean): void {
    const losses = (this.#losses.get(checkpoint) ?? 0) + (wasVoid ? 1 : -1);
    this.#losses.set(checkpoint, losses);
    if (losses > 1) this.keep((each) => each !== checkpoint, "its copies keep doing what a copy cannot");
  }

  keep(isSound: (checkpoint: Checkpoint) => boolean, otherwise: string): void {
    for (const checkpoint of this.list.filter((each) => !isSound(each))) {
      checkpoint[Symbol.dispose]();
      this.obstacle = otherwise;
    }
    this.list = this.list.filter(isSound);
  }

  [Symbol.dispose](): void {
    this.keep(() => false, "its checkpoints were damaged");
  }
}
