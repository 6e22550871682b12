// Whether a system call can block. Watching one that cannot takes half as many stops, and no polling.
import { constants, statSync } from "node:fs";
import { procFile } from "../../../host/proc.js";
import type { Task } from "../dbt/task.js";
import type { SystemCall } from "../tracer/system-calls.js";
import { TRANSFERS, WAITS_FOR_PEER } from "./calls.js";

/**
 * - `harmless`: it neither blocks nor wakes another thread;
 * - `prompt`: it may wake one, but does not block;
 * - `peer`: if it blocks, only another thread of the run can end that;
 * - `blocking`: it may block for any reason;
 * - `random`: it reads random bytes.
 */
export type CallKind = "harmless" | "prompt" | "peer" | "blocking" | "random";

const AT_FDCWD = -100;
/** F_SETLKW and F_OFD_SETLKW. */
const LOCK_OR_WAIT = [7, 38];
/** The device numbers of /dev/random and /dev/urandom. */
const RANDOM_DEVICES = [0x108, 0x109];

function kindOfDescriptor(id: number, fd: number): CallKind | undefined {
  const file = statSync(`/proc/${id}/fd/${fd}`, { throwIfNoEntry: false });
  if (!file) return undefined;
  if (file.isFile()) return "harmless";
  if (file.isCharacterDevice() && RANDOM_DEVICES.includes(file.rdev)) return "random";
  const flags = Number.parseInt(/^flags:\s*(\d+)/m.exec(procFile(id, `fdinfo/${fd}`))?.[1] ?? "0", 8);
  if (flags & constants.O_NONBLOCK) return "prompt";
  return file.isFIFO() ? "peer" : "blocking";
}

/** Opening a FIFO waits for its other end. Paths in /dev and /proc can mean something else to the tracer. */
export function mayOpenFifo(task: Task, folder: number, path: string): boolean {
  if (/^\/(dev|proc)\//.test(path)) return true;
  const start = path.startsWith("/") ? "" : `/proc/${task.thread.id}/${folder === AT_FDCWD ? "cwd" : `fd/${folder}`}/`;
  try {
    return statSync(Buffer.from(start + path, "latin1"), { throwIfNoEntry: false })?.isFIFO() ?? false;
  } catch {
    return false; // The call is about to fail too.
  }
}

/** Sorts the calls of one run. */
export class CallKinds {
  /** By process and descriptor, until a call that may have closed or changed one. */
  readonly #descriptors = new Map<string, CallKind | undefined>();

  forgetDescriptors(): void {
    this.#descriptors.clear();
  }

  of(task: Task, name: SystemCall | undefined, [first = 0, second = 0]: readonly number[]): CallKind {
    if (name === "madvise") return "harmless";
    if (name === "openat") return "blocking";
    if (name && TRANSFERS.includes(name)) {
      const key = `${task.thread.pid} ${first | 0}`;
      const kind = this.#descriptors.get(key) ?? kindOfDescriptor(task.thread.id, first | 0);
      this.#descriptors.set(key, kind);
      return kind === "random" && name !== "read" ? "harmless" : (kind ?? "harmless");
    }

    this.forgetDescriptors();
    if (name === "fcntl") return LOCK_OR_WAIT.includes(second | 0) ? "blocking" : "prompt";
    return name && WAITS_FOR_PEER.includes(name) ? "peer" : "blocking";
  }
}
