import { existsSync, readFileSync } from "node:fs";
import { UsageError } from "../../../host/errors.js";
import { hex } from "../../../host/hex.js";
import { lastAtMost } from "../../../host/sorted.js";

export interface Piece {
  name: string;
  /** In hex. */
  address: string;
  size: number;
}

/** A module as it lies in a guest's memory. */
export interface LoadedModule {
  name: string;
  path: string;
  functions: Piece[];
  sections: Piece[];
}

export interface KernelSymbol {
  name: string;
  address: bigint;
  /** In the kernel's image, up to the next symbol. */
  size: number;
  /** Its source file, or failing that its folder, within the kernel's tree. */
  path?: string;
  /** Of a module, only the functions are known. */
  module?: LoadedModule;
}

export interface Location extends KernelSymbol {
  offset: number;
}

/** The linker's marks stand at the same addresses as the functions that they should not hide. */
const MARKER = /^_[se]?text$|^__.*(start|end|begin)$|^__(start|end|stop)_|^\./;

/** Linux 6.2 and later name the padding before each function. A call that ends a function returns into that. */
export const PADDING = "__pfx_";
/** On Arm, `$x` and `$d` mark where code and data begin, within a function too. */
const MAPPING = "$";

/** Lines as in /proc/kallsyms, each with a source path after it where that is known. */
export class Symbols {
  /** By address, with one name for each. */
  readonly all: KernelSymbol[] = [];
  readonly #addresses = new Map<string, bigint>();
  readonly #base: bigint;
  readonly #offsets: number[];
  readonly #textEnd: bigint;

  constructor(text: string, modules: readonly LoadedModule[] = []) {
    const listed: KernelSymbol[] = [];
    for (const [, digits, type = "", name = "", path] of text.matchAll(/^([\da-f]+) (\w) (\S+)(?: (.+))?$/gm)) {
      if (name.startsWith(PADDING) || name.startsWith(MAPPING)) continue;
      const address = BigInt(`0x${digits}`);
      if (!this.#addresses.has(name) || /[A-Z]/.test(type)) this.#addresses.set(name, address);
      listed.push({ name, address, size: 0, path });
    }
    this.#base = this.find("_text") ?? this.need("_stext");
    this.#textEnd = this.need("_etext");
    const inImage = listed.filter(({ address }) => address >= this.#base);
    for (const symbol of inImage.sort((a, b) => Number(a.address - b.address))) this.#add(symbol);
    for (const module of modules) this.#addModule(module);
    if (modules.length > 0) this.all.sort((a, b) => Number(a.address - b.address));
    this.#offsets = this.all.map(({ address }) => Number(address - this.#base));
  }

  /** A guest that the first release saved has no list of modules. */
  static read(listing: string, modules: string): Symbols {
    return new Symbols(
      readFileSync(listing, "utf8"),
      existsSync(modules) ? JSON.parse(readFileSync(modules, "utf8")) : [],
    );
  }

  /** The code of the image that stays after the boot. */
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

  isCode(address: bigint, isReturn = false): boolean {
    const own = isReturn ? address - 1n : address;
    return (own >= this.#base && own < this.#textEnd) || this.containing(own)?.module !== undefined;
  }

  isInImage(address: bigint): boolean {
    const symbol = this.containing(address);
    return symbol !== undefined && !symbol.module;
  }

  containing(address: bigint): KernelSymbol | undefined {
    const index = lastAtMost(this.all.length, (i) => this.#offsets[i] as number, Number(address - this.#base));
    const symbol = this.all[index];
    return symbol && Number(address - symbol.address) < symbol.size ? symbol : undefined;
  }

  /** A return address belongs to the function that made the call. */
  locate(address: bigint, isReturn = false): Location | undefined {
    const symbol = this.containing(isReturn ? address - 1n : address);
    return symbol && { ...symbol, offset: Number(address - symbol.address) };
  }

  /** Whether a return address is in the function that holds `pc`. */
  returnsInto(returnAddress: bigint, pc: bigint): boolean {
    return this.locate(returnAddress, true)?.name === this.locate(pc)?.name;
  }

  /** As in `vfs_read+0x1c` and `brd_submit_bio+0x8 [brd]`, or the bare address. */
  describe(address: bigint, isReturn = false): string {
    const location = this.locate(address, isReturn);
    if (!location) return hex(address);
    return `${location.name}+${hex(location.offset)}${location.module ? ` [${location.module.name}]` : ""}`;
  }

  #addModule(module: LoadedModule): void {
    const taken = new Set<string>();
    for (const { name, address, size } of module.functions) {
      if (!this.#addresses.has(name)) this.#addresses.set(name, BigInt(address));
      if (!taken.has(address)) this.all.push({ name, address: BigInt(address), size, path: module.path, module });
      taken.add(address);
    }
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
