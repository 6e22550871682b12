import { readFileSync } from "node:fs";
import type { DiskWatch } from "../../../host/disk-watch.js";
import { libc } from "../../../host/libc.js";
import type { Ending } from "../../../host/wait.js";
import type { Thread } from "./thread.js";
import { startTicker } from "./ticker.js";

/** Waiting for a processor or a disk counts only toward `wallMs`, so the other two hold on a loaded machine. */
export interface TimeLimits {
  cpuMs?: number;
  /** Time during which every thread sleeps, as in a deadlock. */
  idleMs?: number;
  wallMs?: number;
  /** Threads and processes alive at once. */
  threads?: number;
  /** Resident, over all processes. */
  memoryBytes?: number;
}

export interface Breach {
  limit: keyof TimeLimits | "disk" | "deadlock" | "readiness";
  reason: string;
}

/** The processes of a run that are not traced. */
export interface Outsiders {
  /** Of those that are alive, and of the children that they have waited for. */
  readonly cpuMs: number;
  readonly isBusy: boolean;
  /** Whoever waits for any child hears of their ends too. */
  onEnd(pid: number, ending: Ending): void;
}

export const FLOOD: Breach = { limit: "disk", reason: "flooded its disk" };

const TICK_MS = 25;
const PAGE_BYTES = 4096;
const clockGetTime = libc.func("int clock_gettime(int clock, void *time)");

function processCpuMs(pid: number): number | undefined {
  const time = new BigInt64Array(2);
  // How the kernel numbers a process's CPU clock.
  if (clockGetTime((~pid << 3) | 2, time) !== 0) return undefined;
  return Number(time[0]) * 1e3 + Number(time[1]) / 1e6;
}

function residentBytes(pid: number): number {
  try {
    return Number(readFileSync(`/proc/${pid}/statm`, "latin1").split(" ")[1]) * PAGE_BYTES;
  } catch {
    return 0; // It has just ended.
  }
}

function wantsToRun(thread: Thread): boolean {
  // One that is stopped is waiting for the tracer, or for its turn.
  if (!thread.running) return !thread.isParked;
  const state = thread.status()?.state;
  // It may have trapped again already.
  return state === "R" || state === "D" || (state === "t" && !thread.isSuspended);
}

export class Watchdog implements Disposable {
  /** The most that the run has had at once. Memory is looked at only under a limit. */
  readonly peaks = { threads: 1, memoryBytes: 0 };
  #limits: TimeLimits;
  /** As they were given. */
  #given: TimeLimits;
  #adjustment: ((limits: TimeLimits) => TimeLimits) | undefined;
  readonly #threads: ReadonlyMap<number, Thread>;
  readonly #outsiders: Outsiders | undefined;
  #outsidersMs: number | undefined;
  readonly #ticker = startTicker(TICK_MS);
  readonly #started = performance.now();
  readonly #cpuByProcess = new Map<number, number>();
  readonly #residentByProcess = new Map<number, number>();
  #limitedAt = this.#started;
  #sampled = this.#started;
  #dueAt = this.#started + TICK_MS / 2;
  #pace: number | undefined;
  #cpuMs = 0;
  #idleMs = 0;
  #disk: DiskWatch | undefined;

  constructor(limits: TimeLimits, threads: ReadonlyMap<number, Thread>, outsiders?: Outsiders) {
    this.#outsiders = outsiders;
    this.#threads = threads;
    this.#limits = limits;
    this.#given = limits;
  }

  get elapsed(): { wallMs: number; idleMs: number } {
    return { wallMs: performance.now() - this.#started, idleMs: this.#idleMs };
  }

  /** Time counts anew from here, toward other limits. */
  restart(limits: TimeLimits): void {
    for (const { pid } of this.#threads.values()) this.#cpuByProcess.set(pid, processCpuMs(pid) ?? 0);
    this.#given = limits;
    this.#limits = this.#adjustment?.(limits) ?? limits;
    this.#limitedAt = performance.now();
    this.#cpuMs = 0;
    this.#idleMs = 0;
  }

  /** Changes the present limits and all later ones, or with nothing, stops doing so. Time counts anew. */
  adjust(adjustment: ((limits: TimeLimits) => TimeLimits) | undefined): void {
    this.#adjustment = adjustment;
    this.restart(this.#given);
  }

  watchDisk(disk: DiskWatch): void {
    this.#disk = disk;
    this.wakeIn(disk.safeMs);
  }

  /** Makes the tracer's wait end by then. */
  wakeIn(ms: number): void {
    if (ms >= TICK_MS) return;
    if (this.#pace === undefined) this.#ticker.tickIn(ms);
    this.#dueAt = Math.min(this.#dueAt, performance.now() + ms);
  }

  /** Makes every wait of the tracer's that short, until it is called without a time. */
  pollEvery(ms: number | undefined): void {
    if (ms === this.#pace) return;
    this.#pace = ms;
    this.#ticker.tickIn(ms ?? TICK_MS, ms);
  }

  /** Names the limit that has been passed, if any. Cheap enough to call at every stop. */
  check(): Breach | undefined {
    const threads = this.#threads;
    const { cpuMs = Infinity, idleMs = Infinity, wallMs = Infinity, memoryBytes = Infinity } = this.#limits;
    const now = performance.now();
    if (now - this.#limitedAt > wallMs) return { limit: "wallMs", reason: `ran for more than ${seconds(wallMs)}` };
    this.peaks.threads = Math.max(this.peaks.threads, threads.size);
    if (threads.size > (this.#limits.threads ?? Infinity)) {
      return { limit: "threads", reason: `had more than ${this.#limits.threads} threads and processes` };
    }
    if (now < this.#dueAt) return undefined;

    this.#sample([...threads.values()], now);
    // With hundreds of threads a sample is slow, and one at every stop would leave the run no time.
    this.#dueAt = Math.max(this.#dueAt, 2 * performance.now() - now);
    if (this.#disk?.isFlooded) return FLOOD;
    if (this.#cpuMs > cpuMs) return { limit: "cpuMs", reason: `used more than ${seconds(cpuMs)} of CPU` };
    if (this.#idleMs > idleMs) return { limit: "idleMs", reason: `slept for more than ${seconds(idleMs)}` };
    if (this.peaks.memoryBytes > memoryBytes) {
      return { limit: "memoryBytes", reason: `held more than ${Math.round(memoryBytes / 1024 ** 2)} MiB` };
    }
    this.wakeIn(Math.min(cpuMs - this.#cpuMs + 1, this.#disk?.safeMs ?? Infinity));
    return undefined;
  }

  #sample(threads: readonly Thread[], now: number): void {
    // A longer gap means that the tracer itself was held up, and the target may have been waiting for it.
    const elapsed = Math.min(now - this.#sampled, TICK_MS);
    this.#sampled = now;
    this.#dueAt = now + TICK_MS / 2;

    const outsidersMs = this.#outsiders?.cpuMs ?? 0;
    let used = Math.max(0, outsidersMs - (this.#outsidersMs ?? outsidersMs));
    this.#outsidersMs = outsidersMs;
    let resident = 0;
    const pids = [...new Set(threads.map((thread) => thread.pid))];
    this.#disk?.sample(pids);
    for (const pid of pids) {
      const before = this.#cpuByProcess.get(pid) ?? 0;
      const total = Math.max(processCpuMs(pid) ?? 0, before);
      this.#cpuByProcess.set(pid, total);
      used += total - before;
      // Only a process that has run can have grown.
      if (this.#limits.memoryBytes !== undefined && total > before)
        this.#residentByProcess.set(pid, residentBytes(pid));
      resident += this.#residentByProcess.get(pid) ?? 0;
    }
    this.peaks.memoryBytes = Math.max(this.peaks.memoryBytes, resident);
    this.#cpuMs += used;
    if (used < elapsed / 10 && !threads.some(wantsToRun) && !this.#outsiders?.isBusy) this.#idleMs += elapsed;
  }

  [Symbol.dispose](): void {
    this.#ticker[Symbol.dispose]();
  }
}

function seconds(ms: number): string {
  return `${Number((ms / 1000).toPrecision(3))} s`;
}
