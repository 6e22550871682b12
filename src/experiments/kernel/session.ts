import type { ChainEntry, Frame } from "./arch/architecture.js";
import { KernelMemory } from "./guest/memory.js";
import type { Machine } from "./qemu/machine.js";
import type { Testbed } from "./testbed.js";

/** A guest that has just been restored, with its workload about to start. */
export class Session {
  readonly memory: KernelMemory;

  constructor(
    readonly testbed: Testbed,
    readonly machine: Machine,
  ) {
    this.memory = new KernelMemory(testbed.arch, testbed.symbols, machine.ram);
  }

  times(): number[] {
    return Array.from({ length: this.machine.cpus }, (_, cpu) => this.machine.probe.time(cpu));
  }

  pc(cpu: number): Promise<bigint> {
    return this.machine.register(cpu, this.testbed.arch.frameRegisters.pc);
  }

  async frame(cpu: number): Promise<Frame> {
    const { sp, link, fp } = this.testbed.arch.frameRegisters;
    const read = (name: string): Promise<bigint> => this.machine.register(cpu, name);
    return { pc: await this.pc(cpu), sp: await read(sp), link: await read(link), fp: fp ? await read(fp) : undefined };
  }

  async callChain(cpu: number): Promise<ChainEntry[]> {
    return this.memory.callChain(await this.frame(cpu));
  }
}
