import { readdirSync, readFileSync } from "node:fs";
import { FROZEN_AFTER_MS, MachineLost } from "./inbox.js";

/** QEMU needs microseconds to get to a sleeping guest's next timer. */
const BUSY_TICKS = 6;
const SLEEPING_POLLS = 4;
const MS_PER_TICK = 10;

function statOf(path: string): { state: string; ticks: number } {
  const [state = "", ...fields] = readFileSync(`${path}/stat`, "latin1")
    .replace(/^.*\) /s, "")
    .split(" ");
  return { state, ticks: Number(fields[10]) + Number(fields[11]) };
}

/** The processor time of all its threads. NaN once it has ended. */
export function cpuMsOf(pid: number): number {
  try {
    return MS_PER_TICK * statOf(`/proc/${pid}`).ticks;
  } catch {
    return Number.NaN;
  }
}

/**
 * Tells that a guest will execute nothing more, as after `cli; hlt`. Time alone cannot, on a loaded host: QEMU must
 * have had the processor to no avail, or not have wanted it.
 */
export class StallDetector {
  readonly #process: string;
  #since: { progress: number; at: number; ticks?: number; asleep: number } | undefined;

  constructor(pid: number) {
    this.#process = `/proc/${pid}`;
  }

  /** To be asked every few milliseconds, with the number of instructions so far. */
  isStalled(progress: number): boolean {
    const since = this.#since;
    if (since?.progress !== progress) {
      this.#since = { progress, at: performance.now(), asleep: 0 };
      return false;
    }
    if (performance.now() - since.at > FROZEN_AFTER_MS) throw new MachineLost("froze");
    try {
      const { ticks } = statOf(this.#process);
      const threads = readdirSync(`${this.#process}/task`).map((id) => statOf(`${this.#process}/task/${id}`));
      since.ticks ??= ticks;
      since.asleep = threads.every(({ state }) => state === "S") ? since.asleep + 1 : 0;
      return since.asleep >= SLEEPING_POLLS || ticks - since.ticks >= BUSY_TICKS;
    } catch {
      return false; // A thread has just ended, or QEMU has, which is noticed elsewhere.
    }
  }
}
