import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { MappedFile } from "../../host/mapped-file.js";
import type { Fault, KernelSpec, Norm } from "../../schemas/kernel.js";
import type { Architecture } from "./arch/architecture.js";
import { ARCHITECTURES } from "./arch/architectures.js";
import { saveCheckpoints, startOf } from "./checkpoints.js";
import { Disk } from "./disk/disk.js";
import { GUEST_FILES } from "./guest/boot.js";
import { hardwareOf } from "./guest/guest.js";
import { Mailbox } from "./guest/mailbox.js";
import { KernelMemory } from "./guest/memory.js";
import { builtPlugin } from "./guest/programs.js";
import { Symbols } from "./guest/symbols.js";
import { Tasks } from "./guest/tasks.js";
import { MachineLost } from "./qemu/inbox.js";
import { whyNoInternals } from "./qemu/internals.js";
import { type Checkpoint, Machine } from "./qemu/machine.js";
import type { KernelLayout } from "./qemu/probe.js";
import { whyNotInPlace } from "./qemu/restorer.js";
import { Session } from "./session.js";
import type { Variant } from "./spec.js";

const MOST_TRIES = 3;
/** Linux 5.15 renamed it. */
const PRINT = ["_printk", "printk"];
/** Saving them costs several runs, which a replay or a small campaign would not win back. */
const RUNS_BEFORE_CHECKPOINTS = 4;

type Orders = Pick<Norm, "limitMs" | "routine">;

/** A worker's saved guest, and the QEMU that it keeps for running it. */
export class Testbed {
  readonly spec: KernelSpec;
  readonly arch: Architecture;
  readonly symbols: Symbols;
  /** As it was saved. */
  readonly saved: KernelMemory;
  readonly mailbox: Mailbox;
  readonly disk: Disk | undefined;
  readonly #variant: Variant;
  readonly #scratch: string;
  readonly #savedRam: MappedFile;
  readonly #layout: Omit<KernelLayout, "routine">;
  #machine: Machine | undefined;
  /** Those of the present machine. */
  #checkpoints: Checkpoint[] | undefined;
  #runs = 0;
  #unsaved: Record<string, bigint | undefined> | undefined;
  #tasks: Tasks | undefined;

  constructor(variant: Variant, scratch: string) {
    const { folder, arch, disk } = variant.guest;
    this.#variant = variant;
    this.#scratch = scratch;
    this.spec = variant.spec;
    this.arch = ARCHITECTURES[arch];
    this.symbols = Symbols.read(join(folder, GUEST_FILES.symbols), join(folder, GUEST_FILES.modules));
    this.disk = disk && new Disk(disk, scratch);
    this.#savedRam = MappedFile.toRead(join(folder, GUEST_FILES.ram));
    this.saved = new KernelMemory(this.arch, this.symbols, this.#savedRam.map());
    this.mailbox = new Mailbox(this.saved.ram, this.arch);
    const { start, end } = this.symbols.text;
    const text = { start: this.saved.physical(start) as number, end: this.saved.physical(end) as number };
    const exceptionEntries = this.arch.exceptionEntries(this.saved);
    const [doubleFaultEntry] = this.saved.physicalOfAll(this.arch.doubleFaultHandlers ?? []);
    const [printEntry] = this.entriesOf(PRINT).map((address) => this.saved.physical(address));
    const { kernelBase, ramBase, addressSpaceSwitch, waitingInstructions } = this.arch;
    this.#layout = {
      ...{ kernelBase, ramBase, text, addressSpaceSwitch, waitingInstructions },
      ...{ exceptionEntries, doubleFaultEntry, printEntry },
    };
  }

  /** It throws a UsageError for a kernel that does not name its data. */
  get tasks(): Tasks {
    this.#tasks ??= new Tasks(this.saved, this.spec.cpus);
    return this.#tasks;
  }

  /** Some handlers run with address translation off, and so at their physical addresses. */
  isKernelPc(pc: bigint): boolean {
    const { kernelBase, ramBase = 0, text } = this.#layout;
    return pc >= kernelBase || (pc >= ramBase + text.start && pc < ramBase + text.end);
  }

  /** Where a breakpoint catches each of these functions that the kernel has. */
  entriesOf(names: readonly string[]): bigint[] {
    const addresses = names.flatMap((name) => this.symbols.find(name) ?? []);
    return addresses.map((address) => this.arch.entryOf?.(address, this.saved) ?? address);
  }

  /** If QEMU dies or freezes, `work` is done again from the start, in another. */
  inSession<R>(orders: Orders, work: (session: Session) => Promise<R>): Promise<R> {
    return this.#tried(async () => work(await this.#restored(orders)));
  }

  /** The same, but the session may start at a checkpoint before the faults. `work` gets all that there are. */
  inSessionBefore<R>(
    faults: readonly Fault[],
    norm: Norm,
    work: (session: Session, checkpoints: readonly Checkpoint[]) => Promise<R>,
  ): Promise<R> {
    return this.#tried(async () => {
      if (norm.isExact && this.#machine?.restoresInPlace && this.#runs >= RUNS_BEFORE_CHECKPOINTS) {
        this.#checkpoints ??= await saveCheckpoints((checkpoint) => this.#restored(norm, checkpoint), norm);
      }
      this.#runs++;
      const checkpoints = this.#checkpoints ?? [];
      return work(await this.#restored(norm, startOf(checkpoints, faults)), checkpoints);
    });
  }

  /** Ends QEMU. The next session starts another. */
  async release(): Promise<void> {
    await this.#machine?.[Symbol.asyncDispose]();
    this.#machine = undefined;
    this.#checkpoints = undefined;
    this.#runs = 0;
  }

  async #tried<R>(work: () => Promise<R>): Promise<R> {
    for (let tries = 1; ; tries++) {
      try {
        return await work();
      } catch (error) {
        await this.release();
        if (!(error instanceof MachineLost) || tries === MOST_TRIES) throw error;
      }
    }
  }

  async #restored({ limitMs, routine }: Orders, checkpoint?: Checkpoint): Promise<Session> {
    this.#machine ??= await this.#started();
    await this.#machine.restore(this.saved.ram, checkpoint);
    await this.#setUnsavedRegisters(this.#machine);
    this.#machine.probe.reset({ ...this.#layout, routine });
    if (checkpoint) this.#machine.probe.setProgress(checkpoint.progress);
    this.mailbox.order(this.#machine.ram, limitMs, this.spec.pin);
    return new Session(this, this.#machine);
  }

  async #setUnsavedRegisters(machine: Machine): Promise<void> {
    this.#unsaved ??= this.arch.unsavedRegisters?.(this.spec) ?? {};
    for (const name of Object.keys(this.#unsaved)) {
      if ((await machine.bitsOf(name)) === 0) continue;
      this.#unsaved[name] ??= await machine.register(0, name);
      await machine.setRegister(0, name, this.#unsaved[name]);
    }
  }

  async #started(): Promise<Machine> {
    const hardware = hardwareOf(this.#variant.guest, await builtPlugin());
    // QEMU locks its disk, and writes to it when it loads a snapshot.
    const disk = join(this.#scratch, GUEST_FILES.disk);
    copyFileSync(hardware.disk, disk);
    const savedRam = whyNotInPlace(this.spec, this.arch) === undefined ? this.#savedRam : undefined;
    const internals = whyNoInternals(this.arch, hardware.plugin) === undefined ? { savedRam } : undefined;
    return Machine.start({ ...hardware, disk, isBooted: true }, internals);
  }
}
