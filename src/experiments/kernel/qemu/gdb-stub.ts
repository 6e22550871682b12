import type { Duplex } from "node:stream";
import { framed, PacketReader } from "./gdb-packets.js";
import { Inbox, MachineLost } from "./inbox.js";

export interface Halt {
  /** `reset` is a guest that has reset or shut down its machine. */
  why: "breakpoint" | "interrupt" | "reset";
  cpu: number;
}

const REASONS: Record<string, Halt["why"]> = { "02": "interrupt", "03": "reset", "05": "breakpoint" };

function haltOf(reply: string): Halt {
  const [, signal = "", thread = ""] = /^T(..)thread:(\w+);/.exec(reply) ?? [];
  const why = REASONS[signal];
  if (!why) throw new MachineLost("erred", `and stopped with "${reply}"`);
  return { why, cpu: Number.parseInt(thread, 16) - 1 };
}

/** QEMU's gdb stub. It needs no acknowledgements, and one sent to a running guest would stop it. */
export class GdbStub {
  readonly inbox = new Inbox<string>();
  readonly #socket: Duplex;
  readonly #numbers = new Map<string, number>();
  /** Where registers lie in the text that gives all the general ones at once. */
  readonly #places = new Map<string, { start: number; end: number }>();
  /** What is known of the stopped guest, as every question costs a tenth of a millisecond or more. */
  #known: { cpu: number; all?: string } | undefined;
  readonly #breakpoints = new Set<bigint>();

  constructor(socket: Duplex) {
    this.#socket = socket;
    const reader = new PacketReader();
    socket.setEncoding("latin1").on("data", (chunk: string) => {
      for (const payload of reader.push(chunk)) this.inbox.put(payload);
    });
  }

  /** Until the description of the registers has been fetched, reads of single ones come back empty. */
  async open(): Promise<void> {
    let next = 0;
    const files = [...(await this.#feature("target.xml")).matchAll(/href="(.*?)"/g)].map(([, file = ""]) => file);
    for (const file of files) {
      let start = 0;
      for (const [tag, name = ""] of (await this.#feature(file)).matchAll(/<reg name="(.*?)".*?>/gs)) {
        next = Number(/regnum="(\d+)"/.exec(tag)?.[1] ?? next);
        if (!this.#numbers.has(name)) this.#numbers.set(name, next);
        const end = start + Number(/bitsize="(\d+)"/.exec(tag)?.[1]) / 4;
        if (file === files[0] && next === this.#places.size) this.#places.set(name, { start, end });
        start = end;
        next++;
      }
    }
    await this.#order("Qqemu.PhyMemMode:1");
  }

  /** Leaves the stub as another debugger expects it. */
  close(): Promise<void> {
    return this.#order("Qqemu.PhyMemMode:0");
  }

  hasRegister(name: string): boolean {
    return this.#numbers.has(name);
  }

  async readRegister(cpu: number, name: string): Promise<Buffer> {
    const place = this.#places.get(name);
    if (place) return Buffer.from((await this.readAll(cpu)).slice(place.start, place.end), "hex");
    await this.#select(cpu);
    return Buffer.from(await this.#ask(`p${this.#numberOf(name)}`), "hex");
  }

  /** The general registers, as one text to compare. */
  async readAll(cpu: number): Promise<string> {
    const known = await this.#select(cpu);
    known.all ??= await this.#ask("g");
    return known.all;
  }

  /** For a guest that has been changed by other means. */
  forgetRegisters(): void {
    this.#known = undefined;
  }

  async writeRegister(cpu: number, name: string, bytes: Buffer): Promise<void> {
    (await this.#select(cpu)).all = undefined;
    await this.#order(`P${this.#numberOf(name)}=${bytes.toString("hex")}`);
  }

  writeMemory(physical: number, bytes: Buffer): Promise<void> {
    return this.#order(`M${physical.toString(16)},${bytes.length.toString(16)}:${bytes.toString("hex")}`);
  }

  /** They are global to all cores, and outlive a restore. To go on from one, leave it out. */
  async setBreakpoints(wanted: readonly bigint[]): Promise<void> {
    for (const address of this.#breakpoints) {
      if (wanted.includes(address)) continue;
      await this.#order(`z1,${address.toString(16)},1`);
      this.#breakpoints.delete(address);
    }
    for (const address of wanted) {
      if (!this.#breakpoints.has(address)) await this.#order(`Z1,${address.toString(16)},1`);
      this.#breakpoints.add(address);
    }
  }

  resume(): void {
    this.forgetRegisters();
    this.#send("c");
  }

  /** One instruction on one core, with no interrupt before it. */
  async step(cpu: number): Promise<Halt> {
    this.forgetRegisters();
    return this.#halted(await this.#ask(`vCont;s:${cpu + 1}`));
  }

  /** A guest that has stopped already ignores it. */
  interrupt(): void {
    this.#socket.write("\x03");
  }

  /** Undefined if the guest is still running after `ms`. */
  async halt(ms: number): Promise<Halt | undefined> {
    const reply = await this.inbox.poll(ms);
    return reply === undefined ? undefined : this.#halted(reply);
  }

  async stop(): Promise<Halt> {
    this.interrupt();
    return this.#halted(await this.inbox.take());
  }

  /** The stub selects the core that it reports. */
  #halted(reply: string): Halt {
    const halt = haltOf(reply);
    this.#known = { cpu: halt.cpu };
    return halt;
  }

  async #select(cpu: number): Promise<{ all?: string }> {
    if (this.#known?.cpu === cpu) return this.#known;
    await this.#order(`Hg${cpu + 1}`);
    this.#known = { cpu };
    return this.#known;
  }

  #numberOf(name: string): string {
    const number = this.#numbers.get(name);
    if (number === undefined) throw new Error(`QEMU shows no register ${name}`);
    return number.toString(16);
  }

  async #feature(file: string): Promise<string> {
    for (let xml = ""; ; ) {
      const reply = await this.#ask(`qXfer:features:read:${file}:${xml.length.toString(16)},7f0`);
      xml += reply.slice(1);
      if (!reply.startsWith("m")) return xml.replaceAll(/<!--.*?-->/gs, "");
    }
  }

  #send(payload: string): void {
    this.#socket.write(framed(payload), "latin1");
  }

  #ask(payload: string): Promise<string> {
    this.#send(payload);
    return this.inbox.take();
  }

  async #order(payload: string): Promise<void> {
    const reply = await this.#ask(payload);
    if (reply !== "OK") throw new MachineLost("erred", `and answered "${reply}" to "${payload}"`);
  }
}
