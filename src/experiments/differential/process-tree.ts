import { closeSync, readdirSync, readlinkSync } from "node:fs";
import { constants } from "node:os";
import type { DiskWatch } from "../../host/disk-watch.js";
import { checked, libc } from "../../host/libc.js";
import { adoptOrphans } from "../../host/orphans.js";
import { procFile, statOf } from "../../host/proc.js";
import { endingOf, reap, signalName } from "../../host/wait.js";

const kill = libc.func("int kill(int pid, int signal)");
const poll = libc.func("int poll(void *fds, unsigned long count, int ms)");
const syscall = libc.func("long syscall(long number, long first, long second)");

const PIDFD_OPEN = 434;
const [WNOHANG, POLLIN] = [1, 1];
const { SIGKILL } = constants.signals;
const SAMPLE_MS = 4;
/** How long the helpers of a step may outlive it. */
const LINGER_MS = 1000;

export function sleep(ms: number): void {
  poll(null, 0, ms);
}

/** A descriptor that stands for it. */
export function openProcess(pid: number): number {
  return checked("pidfd_open", syscall(PIDFD_OPEN, pid, 0));
}

function descendants(): number[] {
  const children = new Map<number, number[]>();
  for (const name of readdirSync("/proc").filter((each) => /^\d/.test(each))) {
    const parent = statOf(name)?.parent ?? 0;
    children.set(parent, [...(children.get(parent) ?? []), Number(name)]);
  }
  const found = [process.pid];
  for (const pid of found) found.push(...(children.get(pid) ?? []));
  return found.slice(1);
}

/** The longest that any of the run's processes has waited for a core. */
export function longestQueuedMs(): number {
  return Math.max(0, ...descendants().map((pid) => Number(procFile(pid, "schedstat").split(" ")[1] ?? 0) / 1e6));
}

/** Empty once the process or the descriptor is gone. */
export function fileOf(pid: number, fd: number): string {
  try {
    return readlinkSync(`/proc/${pid}/fd/${fd}`);
  } catch {
    return "";
  }
}

/**
 * All the processes of one run. Orphans come to this process, which must have no other children, so that none escapes
 * being counted and killed.
 */
export class ProcessTree implements Disposable {
  cpuMs = 0;
  /** The most that all of them held at once. Only if asked for. */
  peakMebibytes = 0;
  readonly #measuresMemory: boolean;
  readonly #disk: DiskWatch;
  /** A number, or the name of a signal. */
  readonly #endings = new Map<number, number | string>();
  #lookedAt = performance.now();

  constructor(measuresMemory: boolean, disk: DiskWatch) {
    this.#disk = disk;
    this.#measuresMemory = measuresMemory;
    adoptOrphans();
  }

  endingOf(pid: number): number | string | undefined {
    this.#reap();
    return this.#endings.get(pid);
  }

  /** It can be asked often, and looks only when a flood could have come near filling the disk. */
  floodsDisk(): boolean {
    if (performance.now() >= this.#lookedAt + this.#disk.safeMs) {
      this.#disk.sample(descendants());
      this.#lookedAt = performance.now();
    }
    return this.#disk.isFlooded;
  }

  /** Undefined if it is still running at the deadline, or at a flood. `streams` are the files that take its output. */
  wait(pid: number, deadline: number, streams: readonly string[] = []): number | string | undefined {
    const fd = openProcess(pid);
    try {
      for (let left = deadline - performance.now(); left > 0; left = deadline - performance.now()) {
        if (this.#measuresMemory) this.#sample();
        const untilLook = Math.max(0, this.#lookedAt + this.#disk.safeMs - performance.now());
        const ms = Math.min(left, untilLook, this.#measuresMemory ? SAMPLE_MS : 1e6);
        if (poll(Int32Array.of(fd, POLLIN), 1, Math.ceil(ms)) > 0 || this.floodsDisk()) break;
      }
    } finally {
      closeSync(fd);
    }
    const ending = this.endingOf(pid);
    // What it has started may still be writing.
    const until = performance.now() + LINGER_MS;
    while (ending !== undefined && performance.now() < until && (kill(-pid, 0) === 0 || this.#writesTo(streams))) {
      if (this.floodsDisk()) break;
      if (this.#measuresMemory) this.#sample();
      sleep(this.#measuresMemory ? SAMPLE_MS : 1);
      this.#reap();
    }
    return ending;
  }

  /** For a daemon, with the children that it has not detached. It spares looking for them later. */
  stop(pid: number): void {
    if (this.#measuresMemory) this.#sample();
    if (this.#endings.has(pid)) return;
    kill(-pid, SIGKILL);
    this.wait(pid, Infinity);
  }

  /** Even a process that has left the step's group. */
  #writesTo(streams: readonly string[]): boolean {
    if (streams.length === 0 || !this.#reap()) return false;
    return descendants().some((pid) => [1, 2].some((fd) => streams.includes(fileOf(pid, fd))));
  }

  /** False once there is no child left. */
  #reap(): boolean {
    for (;;) {
      const reaped = reap(-1, WNOHANG);
      if (typeof reaped === "string") return reaped === "not yet";
      const ending = endingOf(reaped.raw);
      if (ending) this.#endings.set(reaped.pid, ending.kind === "exited" ? ending.code : signalName(ending.signal));
      this.cpuMs += reaped.cpuMs;
    }
  }

  /** One process's own peak counts too, as that may fall between two samples. */
  #sample(): void {
    let total = 0;
    for (const pid of descendants()) {
      const [, peak = 0, resident = 0] = /VmHWM:\s*(\d+).*VmRSS:\s*(\d+)/s.exec(procFile(pid, "status")) ?? [];
      total += Number(resident) / 1024;
      this.peakMebibytes = Math.max(this.peakMebibytes, total, Number(peak) / 1024);
    }
  }

  [Symbol.dispose](): void {
    while (this.#reap()) {
      for (const pid of descendants()) kill(pid, SIGKILL);
      sleep(1);
    }
  }
}
