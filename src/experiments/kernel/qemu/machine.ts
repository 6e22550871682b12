import { type ChildProcess, spawn } from "node:child_process";
import { ftruncateSync, readSync, writeSync } from "node:fs";
import type { Duplex } from "node:stream";
import { MappedFile } from "../../../host/mapped-file.js";
import { statOf } from "../../../host/proc.js";
import { sum } from "../../../stats/sum.js";
import type { Architecture, StateField } from "../arch/architecture.js";
import { bytesOf, numberOf } from "../bytes.js";
import { FD, type Hardware, qemuArguments } from "./command-line.js";
import { GdbStub, type Halt } from "./gdb-stub.js";
import { MachineLost } from "./inbox.js";
import { PROBE_BYTES, Probe } from "./probe.js";
import { Qmp } from "./qmp.js";
import { Restorer } from "./restorer.js";
import { SavedState } from "./saved-state.js";
import { StallDetector } from "./stall.js";

const POLL_MS = 10;
const KEPT_STDERR = 8000;
/** A dump of the registers follows it. */
const FATAL = /(?<=fatal: ).*|[Aa]ssertion.*/;
const KEPT_CONSOLE = 256 * 1024;
const SNAPSHOT = "ready";

/** `stalled` is a guest that will never execute again. */
export type Stop = Halt | { why: "stalled" } | { why: "late" };

/** A state of a guest with one core, which its machine has saved. */
export interface Checkpoint {
  number: number;
  time: number;
  kernelTime: number;
  progress: bigint[];
  console: Buffer;
}

/** What the plugin is to do with QEMU's internals. Without this, it uses none that it can do without. */
export interface Internals {
  /** With it, the machine restores in place, and can save checkpoints. */
  savedRam: MappedFile | undefined;
}

/** One QEMU process. Its RAM is memory that upset shares, and it dies with upset. */
export class Machine implements AsyncDisposable {
  readonly arch: Architecture;
  readonly cpus: number;
  readonly ram: Buffer;
  readonly probe: Probe;
  readonly gdb: GdbStub;
  readonly qmp: Qmp;
  readonly #child: ChildProcess;
  readonly #restorer: Restorer | undefined;
  readonly #state: SavedState | undefined;
  readonly #files: Record<"probe" | "ram" | "console", MappedFile>;
  readonly #console = Buffer.allocUnsafe(KEPT_CONSOLE);
  readonly #closed: Promise<void>;
  /** Whether the guest has reset the machine, which then stands still. */
  isReset = false;

  private constructor(hardware: Hardware, internals: Internals | undefined) {
    const savedRam = internals?.savedRam;
    this.arch = hardware.arch;
    this.cpus = hardware.cpus;
    const probe = MappedFile.inMemory("upset-probe", PROBE_BYTES);
    const ram = MappedFile.inMemory("upset-ram", hardware.memoryMib * 1024 ** 2);
    this.#files = { probe, ram, console: MappedFile.inMemory("upset-console", 0) };
    this.ram = ram.map();
    this.probe = new Probe(probe.map(), internals !== undefined, savedRam !== undefined);

    const forRestorer = savedRam ? (["pipe", savedRam.fd] as const) : [];
    const files = [probe.fd, ram.fd, this.#files.console.fd, "pipe" as const, ...forRestorer];
    this.#child = spawn(hardware.arch.qemu, qemuArguments(hardware), {
      stdio: ["ignore", "ignore", "pipe", "pipe", "pipe", "pipe", ...files],
      detached: true,
    });
    const channel = (fd: number): Duplex => (this.#child.stdio[fd] as Duplex).on("error", () => {});
    this.qmp = new Qmp(channel(FD.qmp));
    this.gdb = new GdbStub(channel(FD.gdb));
    this.#restorer = savedRam && new Restorer(channel(FD.orders));
    this.#state = internals && new SavedState(channel(FD.registers));
    channel(FD.hold).on("data", () => this.gdb.interrupt());
    this.#closed = this.#watchForDeath();
  }

  /** It stands before its first instruction. */
  static async start(hardware: Hardware, internals?: Internals): Promise<Machine> {
    const machine = new Machine(hardware, internals);
    try {
      await machine.qmp.execute("qmp_capabilities");
      // Copying RAM is several times as fast as QEMU's loading it, so a snapshot holds all but that.
      const capabilities = [{ capability: "x-ignore-shared", state: true }];
      await machine.qmp.execute("migrate-set-capabilities", { capabilities });
      await machine.gdb.open();
      return machine;
    } catch (error) {
      await machine[Symbol.asyncDispose]();
      throw error;
    }
  }

  get restoresInPlace(): boolean {
    return this.#restorer !== undefined;
  }

  /** Into the disk. The RAM is the caller's to keep. */
  save(): Promise<void> {
    return this.#monitor(`savevm ${SNAPSHOT}`);
  }

  async restore(ram: Buffer, checkpoint?: Checkpoint): Promise<void> {
    if (this.isReset) {
      // Otherwise the load seems to succeed, and the guest never resumes.
      await this.qmp.execute("set-action", { reboot: "reset" });
      await this.qmp.execute("system_reset", {}, "RESET");
      await this.qmp.execute("set-action", { reboot: "shutdown" });
      this.isReset = false;
    }
    this.gdb.forgetRegisters();
    if (this.#restorer?.isReady) await this.#restorer.restore(checkpoint?.number ?? 0);
    else await this.#load(ram);
    ftruncateSync(this.#files.console.fd, 0);
    if (checkpoint?.console.length) writeSync(this.#files.console.fd, checkpoint.console, 0, undefined, 0);
  }

  /** Undefined if it has no room for more. */
  async saveCheckpoint(): Promise<Checkpoint | undefined> {
    const number = await this.#restorer?.save();
    if (number === undefined) return undefined;
    const { probe } = this;
    const console = Buffer.from(this.#consoleBytes());
    return { number, time: probe.time(0), kernelTime: probe.kernelTime(0), progress: probe.progress(), console };
  }

  async isAsAt({ number, console }: Checkpoint): Promise<boolean> {
    return console.equals(this.#consoleBytes()) && (await this.#restorer?.isAsAt(number)) === true;
  }

  /** False also where that cannot be known. */
  async hasNoTimerWithin(instructions: number): Promise<boolean> {
    return (await this.#restorer?.hasNoTimerWithin(instructions)) === true;
  }

  /** Runs the guest until it stops, or until it is late. */
  async resume(isLate = (): boolean => false): Promise<Stop> {
    const stop = await this.#run(isLate);
    if (stop.why !== "stalled") return stop;
    // A hang is believed only if QEMU answers, and then stalls again at the very same count.
    const at = this.#progress();
    const again = await this.#run(isLate);
    return again.why === "stalled" && this.#progress() !== at ? { why: "interrupt", cpu: 0 } : again;
  }

  /** For a guest that is booting, whose instructions are not counted. */
  async runFor(ms: number): Promise<Halt> {
    this.gdb.resume();
    return this.#noted((await this.gdb.halt(ms)) ?? (await this.gdb.stop()));
  }

  async step(cpu: number): Promise<Halt> {
    return this.#noted(await this.gdb.step(cpu));
  }

  async register(cpu: number, name: string): Promise<bigint> {
    const hidden = this.#hidden(name);
    if (hidden) return hidden.state.read(cpu, hidden.fields);
    return numberOf(await this.gdb.readRegister(cpu, name), this.arch);
  }

  async setRegister(cpu: number, name: string, value: bigint): Promise<void> {
    const hidden = this.#hidden(name);
    if (hidden) {
      this.gdb.forgetRegisters();
      return hidden.state.write(cpu, hidden.fields, value);
    }
    const { length } = await this.gdb.readRegister(cpu, name);
    await this.gdb.writeRegister(cpu, name, bytesOf(value, length, this.arch));
  }

  /** 0 for a register that cannot be reached. */
  async bitsOf(name: string): Promise<number> {
    const fields = this.arch.hiddenRegisters?.[name];
    if (fields) return this.#state ? sum(fields.map(({ bits }) => bits)) : 0;
    return this.gdb.hasRegister(name) ? 8 * (await this.gdb.readRegister(0, name)).length : 0;
  }

  /** At an offset in the RAM. Unlike a write to the shared RAM, this makes QEMU translate changed code again. */
  writeMemory(physical: number, bytes: Buffer): Promise<void> {
    return this.gdb.writeMemory((this.arch.ramBase ?? 0) + physical, bytes);
  }

  /** By QEMU's own count, which covers the boot too. */
  async instructions(): Promise<number> {
    return ((await this.qmp.execute("query-replay")) as { icount: number }).icount;
  }

  cpuMs(): number {
    return statOf(this.#child.pid as number)?.cpuMs ?? Number.NaN;
  }

  /** What the guest has printed since it was restored, up to 256 KiB. */
  console(): string {
    return this.#consoleBytes().toString().replaceAll("\r", "");
  }

  #hidden(name: string): { state: SavedState; fields: StateField[] } | undefined {
    const fields = this.arch.hiddenRegisters?.[name];
    if (!fields) return undefined;
    if (!this.#state) throw new Error(`${name} cannot be reached in this QEMU`);
    return { state: this.#state, fields };
  }

  /** A view, which the next call overwrites. */
  #consoleBytes(): Buffer {
    return this.#console.subarray(0, readSync(this.#files.console.fd, this.#console, 0, KEPT_CONSOLE, 0));
  }

  async #load(ram: Buffer): Promise<void> {
    await this.#monitor(`loadvm ${SNAPSHOT}`);
    // After the load, whose reset puts firmware and kernel image back into RAM.
    this.ram.set(ram);
    if (this.#restorer && (await this.#restorer.save()) === undefined) {
      throw new Error("QEMU cannot save the guest in place. Pass --no-shortcuts.");
    }
  }

  async #run(isLate: () => boolean): Promise<Stop> {
    const detector = new StallDetector(this.#child.pid as number);
    this.gdb.resume();
    for (;;) {
      const halt = await this.gdb.halt(POLL_MS);
      if (halt) return this.#noted(halt);
      const why = detector.isStalled(this.#progress()) ? "stalled" : isLate() ? "late" : undefined;
      if (!why) continue;
      const stopped = this.#noted(await this.gdb.stop());
      return stopped.why === "interrupt" ? { why } : stopped;
    }
  }

  #noted(halt: Halt): Halt {
    this.isReset ||= halt.why === "reset";
    return halt;
  }

  #progress(): number {
    return sum(Array.from({ length: this.cpus }, (_, cpu) => this.probe.time(cpu)));
  }

  async #monitor(line: string): Promise<void> {
    const complaint = await this.qmp.human(line);
    if (complaint) throw new Error(`QEMU refused ${line}: ${complaint}`);
  }

  #watchForDeath(): Promise<void> {
    let stderr = "";
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-KEPT_STDERR);
    });
    this.#child.on("error", (error) => {
      stderr ||= error.message;
    });
    return new Promise((resolve) => {
      this.#child.on("close", (code, signal) => {
        const loss =
          signal === "SIGABRT" || signal === "SIGSEGV"
            ? new MachineLost("aborted", `(${FATAL.exec(stderr)?.[0] ?? signal})`)
            : new MachineLost("died", `(${signal ?? `status ${code}`}) ${stderr}`);
        for (const channel of [this.qmp, this.gdb, this.#restorer, this.#state]) channel?.inbox.close(loss);
        resolve();
      });
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#closed;
    for (const file of Object.values(this.#files)) file[Symbol.dispose]();
  }
}
