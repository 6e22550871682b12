// A server whose threads take turns goes on only while its clients rest. To it they answer at once, in every run.
import type { Tracee } from "../tracer/tracee.js";
import { nowOf } from "../turns/clock.js";
import type { Schedule } from "../turns/schedule.js";
import type { Idling, Outside } from "../turns/scheduler.js";
import type { LifeCycle, LifeListener } from "./life-cycle.js";

const NS_PER_MS = 1e6;
/** A client's sleep passes for the server in steps of this, so that it nearly always takes as long. */
const STEP_MS = 10;

export class Lockstep implements Outside {
  readonly #lifeCycle: LifeCycle;
  readonly #tracee: Tracee;
  readonly #listener: LifeListener;
  /** Of the clients: now, and when the server was last idle. */
  #signature: string | undefined;
  #idleSignature: string | undefined;
  /** Real time in which all have rested, and that has not passed for the server yet. */
  #rest: { fromMs: number; untilMs?: number; busyNs: number } | undefined;

  constructor(lifeCycle: LifeCycle, tracee: Tracee, listener: LifeListener) {
    this.#lifeCycle = lifeCycle;
    this.#tracee = tracee;
    this.#listener = listener;
  }

  hasSettled(): boolean {
    this.#signature = this.#lifeCycle.session.clients.restingSignature();
    if (this.#rest && this.#signature !== this.#idleSignature) this.#rest.untilMs ??= performance.now();
    return this.#signature !== undefined;
  }

  idle(schedule: Schedule, deadline: number): Idling | undefined {
    const now = nowOf(schedule);
    const lifeCycle = this.#lifeCycle;
    const leftNs = (): number => Math.max(0, Math.min(deadline, Math.ceil(lifeCycle.dueMs * NS_PER_MS) + 1) - now);
    if (this.#signature !== this.#idleSignature) {
      this.#idleSignature = this.#signature;
      return { passedNs: Math.min(leftNs(), this.#endRest(schedule)), hasNews: true };
    }
    const time = { nowMs: now / NS_PER_MS, idleMs: schedule.idleNs / NS_PER_MS };
    if (lifeCycle.step(this.#tracee, this.#listener, time)) return { passedNs: 0, hasNews: true };

    const wantedNs = leftNs();
    const { clients } = lifeCycle.session;
    if (clients.pids.length === 0) return wantedNs === Infinity ? undefined : { passedNs: wantedNs, hasNews: false };
    if (wantedNs !== Infinity && clients.haveNoTimeouts) {
      this.#rest = undefined;
      return { passedNs: wantedNs, hasNews: false };
    }
    // One client may be asleep, and another waiting for the server's own timer. Only real time is right for both.
    this.#rest ??= { fromMs: performance.now(), busyNs: schedule.busyNs };
    this.#rest.busyNs = schedule.busyNs;
    if (performance.now() - this.#rest.fromMs < wantedNs / NS_PER_MS) return { passedNs: 0, hasNews: false };
    this.#rest.fromMs += wantedNs / NS_PER_MS;
    return { passedNs: wantedNs, hasNews: false };
  }

  /** Gives the virtual time that is left of it. If the server has run since, it has ended the rest itself. */
  #endRest({ busyNs }: Schedule): number {
    const rest = this.#rest;
    this.#rest = undefined;
    if (rest?.untilMs === undefined || rest.busyNs !== busyNs) return 0;
    return Math.max(0, Math.round((rest.untilMs - rest.fromMs) / STEP_MS)) * STEP_MS * NS_PER_MS;
  }
}
