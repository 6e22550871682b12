import { hex } from "../../../host/hex.js";
import type { FaultRecord, RegisterFault } from "../../../schemas/kernel.js";
import type { ChainEntry } from "../arch/architecture.js";
import { locationOf } from "../record.js";
import type { Session } from "../session.js";
import type { Injector, StopRequest } from "./injector.js";

/** A fault in a system register, made between two blocks. No use of a register can be seen. */
export class RegisterInjector implements Injector {
  readonly #session: Session;
  readonly #fault: RegisterFault;
  #made: { before: bigint; after: bigint; chain: ChainEntry[]; times: number[] } | undefined;

  constructor(session: Session, fault: RegisterFault) {
    this.#session = session;
    this.#fault = fault;
  }

  get isMade(): boolean {
    return this.#made !== undefined;
  }

  nextStop(): StopRequest | undefined {
    return this.#made ? undefined : { cpu: this.#fault.cpu, kernelTime: this.#fault.moment };
  }

  async onStop(): Promise<boolean> {
    const { machine } = this.#session;
    const { cpu, moment, register, keep, flip } = this.#fault;
    if (this.#made || machine.probe.kernelTime(cpu) < moment) return false;
    // The block that has just ended may have returned to the program. The kernel's next one stops the guest again.
    if (!this.#session.testbed.isKernelPc(await this.#session.pc(cpu))) return false;
    const chain = await this.#session.callChain(cpu);
    const before = await machine.register(cpu, register);
    await machine.setRegister(cpu, register, (before & BigInt(keep)) ^ BigInt(flip));
    // QEMU can size its TLB by the host's clock, so what is left in it would make the fault show at varying times.
    const emptier = machine.arch.emptiesTlbAfter?.[register];
    if (emptier) await machine.setRegister(cpu, emptier, await machine.register(cpu, emptier));
    machine.probe.expectExceptions();
    this.#made = { before, after: await machine.register(cpu, register), chain, times: this.#session.times() };
    return false;
  }

  activatedAt(): number[] | undefined {
    return this.#made?.times;
  }

  record(): FaultRecord {
    const { cpu, register } = this.#fault;
    const made = this.#made;
    const values = made ? { before: hex(made.before), after: hex(made.after) } : { before: null, after: null };
    return { cpu, ...locationOf(made?.chain ?? [], this.#session.testbed.symbols), register, ...values };
  }
}
