import type { DataFault, FaultRecord } from "../../../schemas/kernel.js";
import type { ChainEntry } from "../arch/architecture.js";
import type { Session } from "../session.js";
import { dataRecord } from "./describe.js";
import type { Injector, StopRequest } from "./injector.js";
import { chainThrough, type Found, find } from "./place.js";
import { isInRam, writeChecked } from "./ram.js";

/** A data or stack fault that the probe makes just after one core's access to the place, from a moment on. */
export class AccessInjector implements Injector {
  readonly #session: Session;
  readonly #fault: DataFault;
  readonly #watch: number;
  #isDue = true;
  #watched: Found | undefined;
  #madeAt: number[] | undefined;
  #isBlamed = false;
  #chain: ChainEntry[] | undefined;

  constructor(session: Session, fault: DataFault) {
    this.#session = session;
    this.#fault = fault;
    const change = { keep: Buffer.from(fault.keep, "hex"), flip: Buffer.from(fault.flip, "hex") };
    const isGuarded = fault.target === "stack";
    this.#watch = session.machine.probe.addWatch({ what: "bytes", address: 0, ...change, isGuarded, holds: true });
  }

  get isMade(): boolean {
    return this.#session.machine.probe.trigger(this.#watch) !== undefined;
  }

  nextStop(): StopRequest | undefined {
    return this.#isDue ? { cpu: this.#fault.cpu, time: this.#fault.moment } : undefined;
  }

  async onStop(): Promise<boolean> {
    const { probe } = this.#session.machine;
    if (this.#isDue && probe.time(this.#fault.cpu) >= this.#fault.moment) await this.#startWatching();
    if (this.isMade) this.#madeAt ??= this.#session.times();
    const hit = probe.hit(this.#watch);
    if (hit) this.#chain ??= await this.#session.callChain(hit.cpu);
    return false;
  }

  activatedAt(): number[] | undefined {
    return this.#session.machine.probe.hit(this.#watch)?.times;
  }

  blame(): number[] | undefined {
    this.#isBlamed = this.isMade;
    return this.#madeAt;
  }

  isInMemory(): boolean {
    const { machine } = this.#session;
    return this.isMade && isInRam(machine, this.#watched?.physical ?? 0, machine.probe.lastInjected(this.#watch));
  }

  withdraw(): void {
    this.#session.machine.probe.withdraw(this.#watch);
  }

  record(): FaultRecord {
    const { testbed, machine } = this.#session;
    const [trigger, hit] = [machine.probe.trigger(this.#watch), machine.probe.hit(this.#watch)];
    const made = this.#watched && { ...this.#watched, before: trigger?.before ?? this.#watched.before };
    const pc = trigger && testbed.saved.codeAt(trigger.pc);
    return {
      ...dataRecord(testbed, this.#fault, made, hit && chainThrough(testbed, hit.pc, this.#chain)),
      trigger: trigger ? { access: trigger.how, at: pc === undefined ? null : testbed.symbols.describe(pc) } : null,
      activation: hit?.how ?? (this.#isBlamed ? "hardware" : null),
      activated_cpu: hit?.cpu ?? null,
    };
  }

  async #startWatching(): Promise<void> {
    const { machine } = this.#session;
    this.#isDue = false;
    const found = find(this.#session, this.#fault);
    if (!found) return;
    // QEMU does not see the probe's own write, so this one tells it that the page must be restored.
    await writeChecked(machine, found.physical, found.before);
    machine.probe.armOnAccess(this.#watch, found.physical, this.#fault.cpu);
    this.#watched = found;
  }
}
