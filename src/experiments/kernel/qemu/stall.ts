import { statOf, threadsOf } from "../../../host/proc.js";
import { FROZEN_AFTER_MS, MachineLost } from "./inbox.js";

/** QEMU needs microseconds to get to a sleeping guest's next timer. */
const BUSY_MS = 60;
const SLEEPING_POLLS = 4;

/**
 * Tells that a guest will execute nothing more, as after `cli; hlt`. Time alone cannot, on a loaded host: QEMU must
 * have had the processor to no avail, or not have wanted it.
 */
export class StallDetector {
  readonly #pid: number;
  #since: { progress: number; at: number; cpuMs?: number; asleep: number } | undefined;

  constructor(pid: number) {
    this.#pid = pid;
  }

  /** To be asked every few milliseconds, with the number of instructions so far. */
  isStalled(progress: number): boolean {
    const since = this.#since;
    if (since?.progress !== progress) {
      this.#since = { progress, at: performance.now(), asleep: 0 };
      return false;
    }
    if (performance.now() - since.at > FROZEN_AFTER_MS) throw new MachineLost("froze");
    const cpuMs = statOf(this.#pid)?.cpuMs;
    if (cpuMs === undefined) return false; // QEMU has ended, which is noticed elsewhere.
    since.cpuMs ??= cpuMs;
    since.asleep = threadsOf(this.#pid).every((thread) => statOf(thread)?.state === "S") ? since.asleep + 1 : 0;
    return since.asleep >= SLEEPING_POLLS || cpuMs - since.cpuMs >= BUSY_MS;
  }
}
