import type { CodeFault, FaultRecord } from "../../../schemas/kernel.js";
import type { ChainEntry } from "../arch/architecture.js";
import type { Session } from "../session.js";
import { codeRecord } from "./describe.js";
import { changed, type Injector, lengthOf, type StopRequest } from "./injector.js";
import { bytesAt, isInRam, writeChecked } from "./ram.js";

/**
 * A code fault that is made when one core comes to the instruction, and no sooner. In the pipeline, that core
 * executes the damaged instruction once while the others stand still, and memory is then put right.
 */
export class TriggeredInjector implements Injector {
  readonly #session: Session;
  readonly #fault: CodeFault;
  readonly #isInPipeline: boolean;
  /** A breakpoint stops every core and costs all translated code, so it is off while the others have their turn. */
  #waitsPast: number | undefined;
  #made: { after: Buffer; chain: ChainEntry[]; times: number[] } | undefined;

  constructor(session: Session, fault: CodeFault, isInPipeline: boolean) {
    this.#session = session;
    this.#fault = fault;
    this.#isInPipeline = isInPipeline;
  }

  get isMade(): boolean {
    return this.#made !== undefined;
  }

  nextStop(): StopRequest | undefined {
    return this.#waitsPast === undefined ? undefined : { cpu: this.#fault.cpu, time: this.#waitsPast + 1 };
  }

  breakpoint(): bigint | undefined {
    return this.#made || this.#waitsPast !== undefined ? undefined : BigInt(this.#fault.address);
  }

  async onStop(trap?: { cpu: number; pc: bigint }): Promise<boolean> {
    const now = this.#session.machine.probe.time(this.#fault.cpu);
    if (trap === undefined || trap.pc !== this.breakpoint()) {
      if (now > (this.#waitsPast ?? Infinity)) this.#waitsPast = undefined;
      return false;
    }
    if (trap.cpu === this.#fault.cpu) await this.#make();
    else this.#waitsPast = now;
    return true;
  }

  activatedAt(): number[] | undefined {
    return this.#made?.times;
  }

  isInMemory(): boolean {
    return this.#made !== undefined && isInRam(this.#session.machine, this.#fault.physical, this.#made.after);
  }

  record(): FaultRecord {
    const use = this.#made
      ? ({ activation: "executed", activated_cpu: this.#fault.cpu } as const)
      : { activation: null, activated_cpu: null };
    return { ...codeRecord(this.#session.testbed, this.#fault, this.#made?.chain), ...use };
  }

  async #make(): Promise<void> {
    const { machine } = this.#session;
    const { cpu, physical } = this.#fault;
    const before = bytesAt(machine, physical, lengthOf(this.#fault));
    const after = changed(before, this.#fault);
    this.#made = { after, chain: await this.#session.callChain(cpu), times: this.#session.times() };
    await writeChecked(machine, physical, after);
    machine.probe.expectExceptions();
    if (!this.#isInPipeline) return;
    await machine.step(cpu);
    await writeChecked(machine, physical, before);
  }
}
