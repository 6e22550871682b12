// Whether untraced processes are at rest, from what /proc says of their threads.
import { readdirSync } from "node:fs";
import { ThreadFiles } from "../../../host/proc.js";
import { waitsEndlessly } from "./endless-waits.js";

interface Watched {
  pid: number;
  files: ThreadFiles;
  /** Its time on a processor, when it was last seen at rest. The rest can change only if that does. */
  ran: string | undefined;
  children: number[];
  /** Of its process. */
  threads: number[];
}

export function idsIn(text: string): number[] {
  return text.split(" ").filter(Boolean).map(Number);
}

function threadsIn(pid: number): number[] {
  try {
    return readdirSync(`/proc/${pid}/task`).map(Number);
  } catch {
    return []; // It has ended.
  }
}

/** Follows some processes, with all their threads and descendants. */
export class Activity implements Disposable {
  #threads = new Map<number, Watched>();

  /** Undefined if any of them runs, or waits for a processor or a disk. Otherwise it changes whenever one has run. */
  signature(roots: readonly number[]): string | undefined {
    const seen = new Map<number, Watched>();
    const parts: string[] = [];
    const visit = (pid: number, id: number): boolean => {
      if (seen.has(id)) return true;
      const thread = this.#threads.get(id) ?? {
        ...{ pid, files: new ThreadFiles(pid, id), ran: undefined, children: [], threads: [] },
      };
      this.#threads.set(id, thread);
      seen.set(id, thread);
      if (!this.#isAtRest(pid, thread)) return false;
      parts.push(`${id} ${thread.ran}`);
      return thread.threads.every((each) => visit(pid, each)) && thread.children.every((each) => visit(each, each));
    };
    if (!roots.every((pid) => visit(pid, pid))) return undefined;

    for (const [id, { files }] of this.#threads) if (!seen.has(id)) files[Symbol.dispose]();
    this.#threads = seen;
    return parts.join();
  }

  /** Of the threads that the last signature covers. */
  get haveNoTimeouts(): boolean {
    return [...this.#threads.values()].every(({ pid, files }) => waitsEndlessly(pid, files));
  }

  #isAtRest(pid: number, thread: Watched): boolean {
    const { files } = thread;
    if (files.read("syscall").startsWith("running")) return false;
    const ran = files.read("schedstat");
    // A process that has shut its tracer out has no `syscall`, so the state is read even if it has not run.
    const state = files.stat()?.state;
    if (state === "R" || state === "D") return false;
    if (ran !== thread.ran)
      Object.assign(thread, { ran, children: idsIn(files.read("children")), threads: threadsIn(pid) });
    return true;
  }

  [Symbol.dispose](): void {
    for (const { files } of this.#threads.values()) files[Symbol.dispose]();
    this.#threads.clear();
  }
}
