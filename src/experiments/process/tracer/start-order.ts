import { type SystemCall, systemCallName } from "./system-calls.js";
import type { Thread } from "./thread.js";

/** The system calls by which a thread starts to wait. */
const WAITS: ReadonlySet<SystemCall | undefined> = new Set([
  ...(["read", "poll", "ppoll", "select", "pselect6", "epoll_wait", "epoll_pwait", "futex"] as const),
  ...(["sched_yield", "pause", "nanosleep", "clock_nanosleep", "rt_sigtimedwait"] as const),
]);
/** For a thread that computes, spins, or waits in some other call. */
const HOLD_MS = 100;
/** For one that a busy host has kept from running that long. */
const LONGEST_HOLD_MS = 2000;

function isOverdue(child: Thread, heldMs: number): boolean {
  if (heldMs <= HOLD_MS) return false;
  if (heldMs > LONGEST_HOLD_MS || child.files.restingState() === "S") return true;
  return Number.parseInt(child.files.read("schedstat"), 10) / 1e6 > HOLD_MS;
}

/**
 * Holds a thread's parent back until the thread first waits. Left to race, the two map their stacks and heaps in
 * either order, and a program whose behaviour depends on addresses never takes the path of its profile again.
 */
export class StartOrder {
  readonly #held = new Map<number, { parent: Thread; since: number }>();

  hold(parent: Thread, child: Thread): void {
    child.stopsAtSystemCalls = true;
    this.#held.set(child.id, { parent, since: performance.now() });
  }

  isHeld(thread: Thread): boolean {
    return [...this.#held.values()].some(({ parent }) => parent === thread);
  }

  atSystemCall(child: Thread): void {
    if (WAITS.has(systemCallName(child.registers().get("orig_rax")))) child.stopsAtSystemCalls = false;
  }

  /** The parents that may now go on. */
  release(threads: ReadonlyMap<number, Thread>): Thread[] {
    const released: Thread[] = [];
    for (const [id, { parent, since }] of this.#held) {
      const child = threads.get(id);
      if (child?.stopsAtSystemCalls && !isOverdue(child, performance.now() - since)) continue;
      if (child) child.stopsAtSystemCalls = false;
      this.#held.delete(id);
      released.push(parent);
    }
    return released;
  }
}
