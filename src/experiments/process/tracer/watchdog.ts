import { libc } from "../../../host/libc.js";
import type { Thread } from "./thread.js";
import { startTicker } from "./ticker.js";

/** Waiting for a processor or a disk counts only toward `wallMs`, so the other two hold on a loaded machine. */
export interface TimeLimits {
  cpuMs?: number;
  /** Time during which every thread sleeps, as in a deadlock. */
  idleMs?: number;
  wallMs?: number;
}

const TICK_MS = 25;
const clockGetTime = libc.func("int clock_gettime(int clock, void *time)");

function processCpuMs(pid: number): number | undefined {
  const time = new BigInt64Array(2);
  // How the kernel numbers a process's CPU clock.
  if (clockGetTime((~pid << 3) | 2, time) !== 0) return undefined;
  return Number(time[0]) * 1e3 + Number(time[1]) / 1e6;
}

function wantsToRun(thread: Thread): boolean {
  // One that is stopped is waiting for the tracer.
  return !thread.running || ["R", "D"].includes(thread.status()?.state ?? "");
}

export class Watchdog implements Disposable {
  readonly #limits: TimeLimits;
  readonly #ticker = startTicker(TICK_MS);
  readonly #started = performance.now();
  readonly #cpuByProcess = new Map<number, number>();
  #sampled = this.#started;
  #cpuMs = 0;
  #idleMs = 0;

  constructor(limits: TimeLimits) {
    this.#limits = limits;
  }

  get elapsed(): { wallMs: number; idleMs: number } {
    return { wallMs: performance.now() - this.#started, idleMs: this.#idleMs };
  }

  /** Names the limit that has been passed, if any. Cheap enough to call at every stop. */
  check(threads: ReadonlyMap<number, Thread>): string | undefined {
    const { cpuMs = Infinity, idleMs = Infinity, wallMs = Infinity } = this.#limits;
    const now = performance.now();
    if (now - this.#started > wallMs) return `ran for more than ${seconds(wallMs)}`;
    if (now - this.#sampled < TICK_MS / 2) return undefined;

    this.#sample([...threads.values()], now);
    if (this.#cpuMs > cpuMs) return `used more than ${seconds(cpuMs)} of CPU`;
    if (this.#idleMs > idleMs) return `slept for more than ${seconds(idleMs)}`;
    return undefined;
  }

  #sample(threads: readonly Thread[], now: number): void {
    // A longer gap means that the tracer itself was held up, and the target may have been waiting for it.
    const elapsed = Math.min(now - this.#sampled, TICK_MS);
    this.#sampled = now;

    let used = 0;
    for (const pid of new Set(threads.map((thread) => thread.pid))) {
      const before = this.#cpuByProcess.get(pid) ?? 0;
      const total = Math.max(processCpuMs(pid) ?? 0, before);
      this.#cpuByProcess.set(pid, total);
      used += total - before;
    }
    this.#cpuMs += used;
    if (used < elapsed / 10 && !threads.some(wantsToRun)) this.#idleMs += elapsed;
  }

  [Symbol.dispose](): void {
    this.#ticker[Symbol.dispose]();
  }
}

function seconds(ms: number): string {
  return `${Number((ms / 1000).toPrecision(3))} s`;
}
