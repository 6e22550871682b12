import type { CodeFault, FaultRecord } from "../../../schemas/kernel.js";
import type { ChainEntry } from "../arch/architecture.js";
import type { Session } from "../session.js";
import { codeRecord } from "./describe.js";
import { changed, type Injector, lengthOf } from "./injector.js";
import { chainThrough } from "./place.js";
import { bytesAt, writeChecked } from "./ram.js";

/** A code fault in one core's instruction cache. That core executes it every time, and the others never do. */
export class CacheInjector implements Injector {
  readonly #session: Session;
  readonly #fault: CodeFault;
  readonly #watch: number;
  /** Set once the watch is armed. */
  #original: Buffer | undefined;
  #chain: ChainEntry[] | undefined;

  constructor(session: Session, fault: CodeFault) {
    this.#session = session;
    this.#fault = fault;
    const flip = Buffer.from(fault.flip, "hex");
    this.#watch = session.machine.probe.addWatch({ what: "cache", address: fault.physical, flip, holds: true });
  }

  /** A line gets into the cache when its core first fetches it. */
  get isMade(): boolean {
    return this.activatedAt() !== undefined;
  }

  nextStop(): undefined {}

  async onStop(): Promise<boolean> {
    if (!this.#original) await this.#arm();
    if (this.isMade) this.#chain ??= await this.#session.callChain(this.#fault.cpu);
    return false;
  }

  activatedAt(): number[] | undefined {
    return this.#session.machine.probe.hit(this.#watch)?.times;
  }

  isInMemory(): boolean {
    return this.isMade && this.#session.machine.probe.cached(this.#watch).isCached;
  }

  async withdraw(): Promise<void> {
    const { machine } = this.#session;
    if (machine.probe.withdraw(this.#watch) && this.#original)
      await writeChecked(machine, this.#fault.physical, this.#original);
  }

  record(): FaultRecord {
    const { testbed, machine } = this.#session;
    const hit = machine.probe.hit(this.#watch);
    return {
      ...codeRecord(testbed, this.#fault, hit && chainThrough(testbed, hit.pc, this.#chain)),
      activation: hit?.how ?? null,
      activated_cpu: hit?.cpu ?? null,
      executions: machine.probe.cached(this.#watch).executions,
    };
  }

  async #arm(): Promise<void> {
    const { machine } = this.#session;
    const { cpu, physical } = this.#fault;
    const original = bytesAt(machine, physical, lengthOf(this.#fault));
    // QEMU does not see the probe's own writes, so this one tells it that the page must be restored.
    await writeChecked(machine, physical, original);
    machine.probe.armInCache(this.#watch, cpu, original, changed(original, this.#fault));
    this.#original = original;
  }
}
