import { type Flip, flipRegister } from "./fault.js";
import { type Miss, navigate, runToHit } from "./navigate.js";
import type { Site } from "./site.js";
import { ModuleMap, type Place } from "./symbols/modules.js";
import type { Thread } from "./tracer/thread.js";
import type { Ending, Tracee } from "./tracer/tracee.js";
import { callChain } from "./tracer/unwind.js";

/** Call chains run from the innermost place outward. */
export type Injection =
  | ({ kind: "injected"; chain: Place[] } & Flip)
  | { kind: "disabled" }
  | { kind: "missed"; miss: Miss; entryHits: number };

/** How a run ended, as plain data. */
export type RunEnd =
  Exclude<Ending, { kind: "signal" }> | { kind: "signal"; signal: string; chain: Place[] } | { kind: "stopped" };

/** Ends a run when it is about to start on one more unit of work than this. */
export interface EarlyStop {
  milestones: Place[];
  after: number;
}

/** A process on its way through one fault. */
export class Injector {
  readonly #tracee: Tracee;
  #modules: ModuleMap | undefined;
  /** The thread that stands at the site. */
  thread: Thread | undefined;

  constructor(tracee: Tracee) {
    this.#tracee = tracee;
  }

  /** Runs to the site and makes the flip. Without `flip`, it does everything else. */
  inject(site: Site, flip: boolean, bypass: readonly Place[] = []): Injection {
    const tracee = this.#tracee;
    const first = tracee.start();
    if (!first) return { kind: "missed", miss: "op_not_reached", entryHits: 0 };
    this.#modules = new ModuleMap(tracee.pid);

    const arrival = navigate(tracee, first, this.#modules, site, bypass);
    if (arrival.kind === "missed") return arrival;
    const { thread, callSp } = arrival;
    const chain = this.#places(callChain(thread, { outermostSp: callSp }));
    if (site.instruction.when === "after" && !tracee.step(thread)) {
      return { kind: "missed", miss: "no_critical_instruction", entryHits: site.op.hit };
    }
    this.thread = thread;
    if (!flip) return { kind: "disabled" };
    return { kind: "injected", chain, ...flipRegister(thread, site.instruction.operand, [site.bit]) };
  }

  finish(stop?: EarlyStop): RunEnd {
    const modules = this.#modules;
    if (stop && this.thread && modules) {
      const addresses = stop.milestones.map((place) => modules.addressOf(place));
      if (runToHit(this.#tracee, this.thread, addresses, stop.after + 1).thread) return { kind: "stopped" };
    }
    const ending = this.#tracee.finish();
    if (ending.kind !== "signal") return ending;
    return {
      kind: "signal",
      signal: ending.signal,
      chain: ending.thread ? this.#places(callChain(ending.thread)) : [],
    };
  }

  #places(addresses: readonly number[]): Place[] {
    const modules = this.#modules ?? new ModuleMap(this.#tracee.pid);
    return addresses.map((address) => modules.placeOf(address));
  }
}
