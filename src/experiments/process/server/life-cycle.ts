// One life of a server: it starts, gets ready, serves one client, and is stopped.
import type { Thread } from "../tracer/thread.js";
import type { Tracee } from "../tracer/tracee.js";
import type { Client } from "./clients.js";
import { portsIn } from "./placeholders.js";
import type { Role, Session } from "./session.js";

/** `ready` and `settled` pass as soon as the server is idle. */
export type Phase = "starting" | "ready" | "settled" | "driving" | "stopping";

/** Between two tries of whether it is ready: at first, at most, and the share of the time so far. */
const RETRY_MS = { least: 1, most: 200, share: 0.2 };
/** In real time, each step waits so long for the server to be idle. One that is ready may still be recovering its data. */
const IDLE_WAIT_MS: Record<Phase, number> = { starting: 100, ready: 2000, settled: 0, driving: 100, stopping: 0 };
/** Of idle time, to get ready, and again to stop. */
const PHASE_LIMIT_MS = 10_000;
/** A server that is at work gets this many times as long. */
const BUSY_FACTOR = 12;

/** What the owner of a run can hear of. */
export interface LifeListener {
  /** It is ready and idle, and its driver has not started. */
  onReady?(): void;
  onDriving?(): void;
  onDriven?(): void;
}

/** Since the server's start. Where threads take turns, it is virtual. */
export interface LifeTime {
  nowMs: number;
  idleMs: number;
}

function isAsleep(thread: Thread): boolean {
  return thread.running && thread.files.restingState() === "S";
}

export class LifeCycle {
  phase: Phase = "starting";
  /** The driver, or after a restart, the verifier. */
  client: Client | undefined;
  /** When the next step is due, if it waits for nothing but time. */
  dueMs = Infinity;
  readonly session: Session;
  readonly #role: "drive" | "verify";
  #probe: Client | undefined;
  #hasListened = false;
  #idleMsAtStop = Infinity;
  /** In real time: since when a step has been due, and how often in a row the server has been seen idle. */
  #waiting: { sinceMs: number; idleLooks: number } | undefined;

  constructor(session: Session, role: "drive" | "verify") {
    this.session = session;
    this.#role = role;
    session.startBeside((command) => !portsIn(command).includes(1));
  }

  /** Whether it waits for something that ends no wait of the tracer's. */
  get isPolling(): boolean {
    if (this.phase === "starting") return !this.#probe || this.#probe.end !== undefined;
    return this.phase === "driving" ? this.client?.end !== undefined : this.phase !== "stopping";
  }

  /** After every wait of a run in real time. */
  poll(tracee: Tracee, listener: LifeListener): void {
    const { wallMs: nowMs, idleMs } = tracee.watchdog.elapsed;
    if (idleMs - this.#idleMsAtStop > this.#limitMs) {
      tracee.ending = { kind: "timeout", limit: "idleMs", reason: "did not stop" };
    }
    if (!this.isPolling && this.phase !== "starting") return;
    if (Number.isFinite(this.dueMs) && nowMs < this.dueMs) return;
    this.#waiting ??= { sinceMs: nowMs, idleLooks: 0 };
    this.#waiting.idleLooks = this.#isIdle(tracee) ? this.#waiting.idleLooks + 1 : 0;
    // One process can wake another that has just been looked at, so it takes two looks.
    if (this.#waiting.idleLooks < 2 && nowMs < this.#waiting.sinceMs + IDLE_WAIT_MS[this.phase]) return;
    this.#waiting = undefined;
    this.step(tracee, listener, { nowMs, idleMs });
  }

  /** Takes the next step, if one is due. True if it has. Where threads take turns, it is called while all of them wait. */
  step(tracee: Tracee, listener: LifeListener, time: LifeTime): boolean {
    if (this.phase === "starting") return this.#tryReadiness(tracee, time);
    if (this.phase === "ready") {
      this.phase = "settled";
      listener.onReady?.();
    } else if (this.phase === "settled") {
      this.phase = "driving";
      listener.onDriving?.();
      this.client = this.#start(tracee, this.#role);
    } else if (this.phase === "driving" && this.client?.end) {
      this.phase = "stopping";
      this.#idleMsAtStop = time.idleMs;
      listener.onDriven?.();
      this.#stop(tracee);
    } else {
      return false;
    }
    return true;
  }

  /** A process beside the server may still be starting when the server is ready. */
  #isIdle(tracee: Tracee): boolean {
    return tracee.threads.every(isAsleep) && !(this.phase === "ready" && this.session.clients.isBusy);
  }

  get #limitMs(): number {
    return this.session.server.timeoutMs ?? PHASE_LIMIT_MS;
  }

  #tryReadiness(tracee: Tracee, { nowMs, idleMs }: LifeTime): boolean {
    const { ready, beside } = this.session.server.spec;
    const { ports } = this.session.server;
    if (idleMs > this.#limitMs || nowMs > BUSY_FACTOR * this.#limitMs) {
      tracee.ending = { kind: "timeout", limit: "readiness", reason: "never got ready" };
      return false;
    }
    if (this.#probe ? !this.#probe.end : Number.isFinite(this.dueMs) && nowMs < this.dueMs) return false;
    this.dueMs = Infinity;

    const needsPort = ready === undefined || beside.some((command) => portsIn(command).includes(1));
    if (needsPort && !this.#hasListened) {
      this.#hasListened = ports.isListening();
      if (!this.#hasListened) return this.#retryLater(nowMs);
      tracee.revealCores();
      this.session.startBeside((command) => portsIn(command).includes(1));
    } else if (ready !== undefined && !this.#probe) {
      this.#probe = this.#start(tracee, "ready");
    } else {
      const end = this.#probe?.end;
      this.#probe = undefined;
      if (end && !(end.kind === "exited" && end.code === 0)) return this.#retryLater(nowMs);
      this.phase = "ready";
    }
    return true;
  }

  /** It would inherit the one core to which the tracer may have kept itself. */
  #start(tracee: Tracee, role: Role): Client {
    tracee.revealCores();
    return this.session.start(role);
  }

  #retryLater(nowMs: number): false {
    this.dueMs = nowMs + Math.min(RETRY_MS.most, Math.max(RETRY_MS.least, RETRY_MS.share * nowMs));
    return false;
  }

  #stop(tracee: Tracee): void {
    const { spec, isStoppedAfterVerify } = this.session.server;
    this.session.onServerGone();
    if (this.#role === "verify" && !isStoppedAfterVerify) tracee.ending = { kind: "stopped" };
    else if (spec.stop === undefined) tracee.threads.find(({ pid }) => pid === tracee.pid)?.signalProcess("SIGTERM");
    else this.#start(tracee, "stop");
  }
}
