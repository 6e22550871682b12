import type { Thread } from "./thread.js";

/** The system calls by which a thread starts to wait: read, poll, select, sched_yield, pause, nanosleep, futex... */
const WAITS: ReadonlySet<bigint> = new Set([0n, 7n, 23n, 24n, 34n, 35n, 128n, 202n, 230n, 232n, 270n, 271n, 281n]);
/** For a thread that computes, or spins, without ever waiting. */
const LONGEST_HOLD_MS = 100;

/**
 * Holds a thread's parent back until the thread first waits. Left to race, the two map their stacks and heaps in
 * either order, and a program whose behaviour depends on addresses never takes the path of its profile again.
 */
export class Births {
  readonly #held = new Map<number, { parent: Thread; since: number }>();

  /** `child` is undefined while it has yet to report its first stop. False if it has already come to rest. */
  hold(parent: Thread, id: number, child: Thread | undefined): boolean {
    if (child && !child.stopsAtSystemCalls) return false;
    this.#held.set(id, { parent, since: performance.now() });
    return true;
  }

  isHeld(thread: Thread): boolean {
    return [...this.#held.values()].some(({ parent }) => parent === thread);
  }

  atSystemCall(child: Thread): void {
    if (WAITS.has(child.registers().get("orig_rax"))) child.stopsAtSystemCalls = false;
  }

  /** The parents that may now go on. */
  release(threads: ReadonlyMap<number, Thread>, ended?: number): Thread[] {
    const released: Thread[] = [];
    for (const [id, { parent, since }] of this.#held) {
      const child = threads.get(id);
      const isOverdue = performance.now() - since > LONGEST_HOLD_MS;
      if (id !== ended && !isOverdue && child?.stopsAtSystemCalls !== false) continue;
      if (child) child.stopsAtSystemCalls = false;
      this.#held.delete(id);
      released.push(parent);
    }
    return released;
  }
}
