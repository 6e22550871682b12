import type { CodeFault, DataFault, FaultRecord } from "../../../schemas/kernel.js";
import type { ChainEntry } from "../arch/architecture.js";
import type { Hit } from "../qemu/probe.js";
import type { Session } from "../session.js";
import { codeRecord, dataRecord } from "./describe.js";
import { changed, type Injector, type StopRequest } from "./injector.js";
import { chainThrough, type Found, find } from "./place.js";
import { isInRam, writeChecked } from "./ram.js";

/** The guest could not be stopped before the fault's use: QEMU cuts long blocks shorter in a trace than in a run. */
export class UseOvertaken extends Error {}

/** A fault in memory whose first use the probe reports, while the guest runs on. */
export class WatchedInjector implements Injector {
  readonly #session: Session;
  readonly #fault: CodeFault | DataFault;
  readonly #watch: number;
  readonly #trustsTrace: boolean;
  #makeAt: number | undefined;
  /** When to take the call chain: at the start of the block that is to use the fault. */
  #lookAt: number | undefined;
  #made: (Found & { after: Buffer; times: number[] }) | undefined;
  #chain: ChainEntry[] | undefined;
  #isBlamed = false;

  constructor(session: Session, fault: CodeFault | DataFault, trustsTrace: boolean) {
    const { forecast: firstUse, target } = fault;
    this.#session = session;
    this.#fault = fault;
    this.#trustsTrace = trustsTrace && Boolean(firstUse);
    this.#lookAt = firstUse?.blockTime;
    // Nothing touches the place between the fault's moment and then, so it makes no difference which it is made at.
    this.#makeAt = this.#trustsTrace ? firstUse?.blockTime : target === "code" ? 0 : fault.moment;
    this.#watch = session.machine.probe.addWatch(
      target === "code"
        ? { what: "instruction", address: fault.physical, holds: !firstUse }
        : {
            what: "bytes",
            address: 0,
            keep: Buffer.from(fault.keep, "hex"),
            flip: Buffer.from(fault.flip, "hex"),
            onlyAt: this.#trustsTrace ? firstUse?.pc : undefined,
            isGuarded: target === "stack",
            holds: !firstUse,
          },
    );
  }

  get isMade(): boolean {
    return this.#made !== undefined;
  }

  nextStop(): StopRequest | undefined {
    const time = this.#makeAt ?? this.#lookAt;
    return time === undefined ? undefined : { cpu: this.#fault.cpu, time };
  }

  async onStop(): Promise<boolean> {
    const now = this.#session.machine.probe.time(this.#fault.cpu);
    if (this.#trustsTrace && !this.#made && now > (this.#fault.forecast?.time ?? Infinity)) throw new UseOvertaken();
    if (now >= (this.#makeAt ?? Infinity)) await this.#make();
    const hit = this.#hit();
    if (now >= (this.#lookAt ?? Infinity) || (hit && !this.#chain)) {
      this.#lookAt = undefined;
      this.#chain = await this.#session.callChain(hit?.cpu ?? this.#fault.cpu);
    }
    return false;
  }

  activatedAt(): number[] | undefined {
    return this.#hit()?.times;
  }

  blame(): number[] | undefined {
    this.#isBlamed = this.isMade;
    return this.#made?.times;
  }

  isInMemory(): boolean {
    const { machine } = this.#session;
    if (!this.#made) return false;
    const injected = this.#fault.target === "code" ? this.#made.after : machine.probe.lastInjected(this.#watch);
    return isInRam(machine, this.#made.physical, injected);
  }

  record(): FaultRecord {
    const { testbed } = this.#session;
    const [fault, hit] = [this.#fault, this.#hit()];
    if (this.#trustsTrace && hit?.times[fault.cpu] !== fault.forecast?.time) {
      throw new Error("the run did not use its fault where the fault-free trace does");
    }
    const chain = hit && chainThrough(testbed, hit.pc, this.#chain);
    const record =
      fault.target === "code" ? codeRecord(testbed, fault, chain) : dataRecord(testbed, fault, this.#made, chain);
    return { ...record, activation: hit?.how ?? (this.#isBlamed ? "hardware" : null), activated_cpu: hit?.cpu ?? null };
  }

  #hit(): Hit | undefined {
    return this.#session.machine.probe.hit(this.#watch);
  }

  async #make(): Promise<void> {
    const { machine } = this.#session;
    this.#makeAt = undefined;
    const found = find(this.#session, this.#fault);
    if (!found) return;
    const after = changed(found.before, this.#fault);
    await writeChecked(machine, found.physical, after);
    machine.probe.arm(this.#watch, found.physical, after);
    if (this.#fault.forecast === undefined && machine.cpus === 1) machine.probe.expectExceptions();
    this.#made = { ...found, after, times: this.#session.times() };
  }
}
