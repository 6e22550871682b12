import { readFileSync } from "node:fs";
import { UsageError } from "../../../host/errors.js";
import { hex } from "../../../host/hex.js";
import { lastAtMost } from "../../../host/sorted.js";

export interface KernelSymbol {
  name: string;
  address: bigint;
  /** Up to the next symbol. */
  size: number;
  /** Its source file, or failing that its folder, within the kernel's tree. */
  path?: string;
}

export interface Location extends KernelSymbol {
  offset: number;
}

/** The linker's marks stand at the same addresses as the functions that they should not hide. */
const MARKER = /^_[se]?text$|^__.*(start|end|begin)$|^__(start|end|stop)_|^__pfx_|^[.$]/;

/** Lines as in /proc/kallsyms, each with a source path after it where that is known. */
export class Symbols {
  /** By address, with one name for each. */
  readonly all: KernelSymbol[] = [];
  readonly #addresses = new Map<string, bigint>();
  readonly #base: bigint;
  readonly #offsets: number[];
  readonly #textEnd: bigint;

  constructor(text: string) {
    const listed: KernelSymbol[] = [];
    for (const [, digits, type = "", name = "", path] of text.matchAll(/^([\da-f]+) (\w) (\S+)(?: (.+))?$/gm)) {
      const address = BigInt(`0x${digits}`);
      if (!this.#addresses.has(name) || /[A-Z]/.test(type)) this.#addresses.set(name, address);
      listed.push({ name, address, size: 0, path });
    }
    this.#base = this.find("_text") ?? this.need("_stext");
    this.#textEnd = this.need("_etext");
    const inImage = listed.filter(({ address }) => address >= this.#base);
    for (const symbol of inImage.sort((a, b) => Number(a.address - b.address))) this.#add(symbol);
    this.#offsets = this.all.map(({ address }) => Number(address - this.#base));
  }

  static read(path: string): Symbols {
    return new Symbols(readFileSync(path, "utf8"));
  }

  /** The code that stays after the boot. */
  get text(): { start: bigint; end: bigint } {
    return { start: this.#base, end: this.#textEnd };
  }

  find(name: string): bigint | undefined {
    return this.#addresses.get(name);
  }

  need(name: string): bigint {
    const address = this.find(name);
    if (address !== undefined) return address;
    throw new UsageError(`the kernel has no symbol ${name}. Build it with CONFIG_KALLSYMS_ALL, or pass --vmlinux.`);
  }

  isCode(address: bigint): boolean {
    return address >= this.#base && address < this.#textEnd;
  }

  locate(address: bigint): Location | undefined {
    const index = lastAtMost(this.all.length, (i) => this.#offsets[i] as number, Number(address - this.#base));
    const symbol = this.all[index];
    const offset = Number(address - (symbol?.address ?? 0n));
    return symbol && offset < symbol.size ? { ...symbol, offset } : undefined;
  }

  /** As in `vfs_read+0x1c`, or the bare address. */
  describe(address: bigint): string {
    const location = this.locate(address);
    return location ? `${location.name}+${hex(location.offset)}` : hex(address);
  }

  #add(symbol: KernelSymbol): void {
    const last = this.all.at(-1);
    if (last?.address === symbol.address) {
      if (MARKER.test(last.name)) Object.assign(last, symbol);
      return;
    }
    if (last) last.size = Number(symbol.address - last.address);
    this.all.push(symbol);
  }
}
