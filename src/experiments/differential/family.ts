import { closeSync, readdirSync, readFileSync } from "node:fs";
import { constants } from "node:os";
import koffi from "koffi";
import { adoptOrphans, checked, libc } from "../../host/libc.js";

const wait4 = libc.func("int wait4(int pid, void *status, int options, void *usage)");
const kill = libc.func("int kill(int pid, int signal)");
const poll = libc.func("int poll(void *fds, unsigned long count, int ms)");
const syscall = libc.func("long syscall(long number, long first, long second)");

const PIDFD_OPEN = 434;
const [WNOHANG, POLLIN] = [1, 1];
const { SIGKILL } = constants.signals;
const SAMPLE_MS = 4;
/** How long the helpers of a step may outlive it. */
const LINGER_MS = 1000;

const status = Buffer.alloc(4);
const usage = Buffer.alloc(144);

export function sleep(ms: number): void {
  poll(null, 0, ms);
}

function procFile(pid: string | number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    return ""; // It has just ended.
  }
}

function descendants(): number[] {
  const children = new Map<number, number[]>();
  for (const name of readdirSync("/proc").filter((each) => /^\d/.test(each))) {
    const parent = Number(/\) \S (\d+)[^)]*$/.exec(procFile(name, "stat"))?.[1]);
    children.set(parent, [...(children.get(parent) ?? []), Number(name)]);
  }
  const found = [process.pid];
  for (const pid of found) found.push(...(children.get(pid) ?? []));
  return found.slice(1);
}

/**
 * All the processes of one run. Orphans come to this process, which must have no other children, so that none escapes
 * being counted and killed.
 */
export class Family implements Disposable {
  cpuMs = 0;
  /** The most that all of them held at once. Only if asked for. */
  peakMebibytes = 0;
  readonly #measuresMemory: boolean;
  /** A number, or the name of a signal. */
  readonly #endings = new Map<number, number | string>();

  constructor(measuresMemory: boolean) {
    this.#measuresMemory = measuresMemory;
    adoptOrphans();
  }

  endingOf(pid: number): number | string | undefined {
    this.#reap();
    return this.#endings.get(pid);
  }

  /** Undefined if it is still running at the deadline. */
  wait(pid: number, deadline: number): number | string | undefined {
    const fd = checked("pidfd_open", syscall(PIDFD_OPEN, pid, 0));
    try {
      for (let left = deadline - performance.now(); left > 0; left = deadline - performance.now()) {
        if (this.#measuresMemory) this.#sample();
        if (poll(Int32Array.of(fd, POLLIN), 1, Math.ceil(Math.min(left, this.#measuresMemory ? SAMPLE_MS : 1e6))) > 0)
          break;
      }
    } finally {
      closeSync(fd);
    }
    const ending = this.endingOf(pid);
    // What it has started may still be writing.
    const until = performance.now() + LINGER_MS;
    while (ending !== undefined && kill(-pid, 0) === 0 && performance.now() < until) {
      sleep(1);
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

  /** False once there is no child left. */
  #reap(): boolean {
    for (;;) {
      const pid = wait4(-1, status, WNOHANG, usage);
      if (pid <= 0) return pid === 0 || koffi.errno() !== constants.errno.ECHILD;
      const raw = status.readInt32LE();
      const signal = Object.entries(constants.signals).find(([, number]) => number === (raw & 0x7f))?.[0];
      this.#endings.set(pid, (raw & 0x7f) === 0 ? raw >> 8 : (signal ?? `signal ${raw & 0x7f}`));
      for (const at of [0, 16]) this.cpuMs += usage.readUInt32LE(at) * 1000 + usage.readUInt32LE(at + 8) / 1000;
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
