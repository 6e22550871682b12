import type { Span } from "../../../schemas/kernel.js";
import type { Architecture, ChainEntry, Frame, FramePlaces, Range } from "../arch/architecture.js";
import { numberOf } from "../bytes.js";
import { PAGE } from "../qemu/probe.js";
import type { KernelSymbol, Symbols } from "./symbols.js";

const MOST_FRAMES = 24;
const LONGEST_TEXT = 200;

export function pagesOf({ start, end }: Range): bigint[] {
  const pages: bigint[] = [];
  for (let page = start - (start % BigInt(PAGE)); page < end; page += BigInt(PAGE)) pages.push(page);
  return pages;
}

/** A guest's RAM as its kernel sees it. A fault can make any pointer wild, so every read may come to nothing. */
export class KernelMemory {
  #modulePages: Map<number, bigint> | undefined;

  constructor(
    readonly arch: Architecture,
    readonly symbols: Symbols,
    readonly ram: Buffer,
  ) {}

  physical(address: bigint): number | undefined {
    const physical = this.arch.physical(address, this);
    return physical !== undefined && physical < this.ram.length ? physical : undefined;
  }

  /** Of those that the kernel has. */
  physicalOfAll(names: readonly string[]): number[] {
    return names.flatMap((name) => this.physical(this.symbols.find(name) ?? 0n) ?? []);
  }

  /** For a place in the kernel's image, which is in one piece. */
  virtual(physical: number): bigint {
    const { start } = this.symbols.text;
    return start + BigInt(physical - (this.physical(start) as number));
  }

  /** Undefined for a place that is not the kernel's code, or a module's. */
  codeAt(physical: number): bigint | undefined {
    const page = this.modulePages().get(physical - (physical % PAGE));
    if (page !== undefined) return page + BigInt(physical % PAGE);
    const address = this.virtual(physical);
    return address >= this.symbols.text.start && address < this.symbols.text.end ? address : undefined;
  }

  functionAt(physical: number): KernelSymbol | undefined {
    const address = this.codeAt(physical);
    return address === undefined ? undefined : this.symbols.containing(address);
  }

  /** The virtual address of each page of the modules' code, by its physical one. They lie anywhere in RAM. */
  modulePages(): ReadonlyMap<number, bigint> {
    this.#modulePages ??= new Map(
      this.symbols.all
        .filter(({ module }) => module)
        .flatMap(({ address, size }) => pagesOf({ start: address, end: address + BigInt(size) }))
        .map((page) => [this.physical(page) as number, page]),
    );
    return this.#modulePages;
  }

  /** The physical address of every page of code. */
  codePages(): number[] {
    return [...pagesOf(this.symbols.text).map((page) => this.physical(page) as number), ...this.modulePages().keys()];
  }

  /** The pieces of RAM that a mapped range lies in. */
  spansOf(range: Range): Span[] {
    const spans: Span[] = [];
    for (const page of pagesOf(range)) {
      const from = spans.length === 0 ? range.start : page;
      const start = this.physical(from) as number;
      const end = start + Math.min(PAGE - (start % PAGE), Number(range.end - from));
      const last = spans.at(-1);
      if (last?.end === start) last.end = end;
      else spans.push({ start, end });
    }
    return spans;
  }

  /** A view, where the range is in one piece in RAM too. */
  bytes(address: bigint, length: number): Buffer | undefined {
    const start = this.physical(address);
    if (start === undefined) return undefined;
    const inPage = PAGE - (start % PAGE);
    if (length <= inPage || this.symbols.isInImage(address)) return this.#slice(start, length);
    const rest = this.bytes(address + BigInt(inPage), length - inPage);
    return rest && Buffer.concat([this.ram.subarray(start, start + inPage), rest]);
  }

  word(address: bigint | undefined): bigint | undefined {
    const bytes = address === undefined ? undefined : this.bytes(address, this.arch.wordBytes);
    return bytes && numberOf(bytes, this.arch);
  }

  text(address: bigint, longest = LONGEST_TEXT): string {
    return this.bytes(address, longest)?.toString("latin1").split("\0", 1)[0] ?? "";
  }

  perCpu(name: string, cpu: number): bigint | undefined {
    const [address, offsets] = [this.symbols.find(name), this.symbols.find("__per_cpu_offset")];
    if (address === undefined || offsets === undefined) return address;
    const offset = this.word(offsets + BigInt(cpu * this.arch.wordBytes)) ?? 0n;
    return BigInt.asUintN(8 * this.arch.wordBytes, address + offset);
  }

  /** From saved registers. */
  frameIn(saved: bigint, slots: FramePlaces<number>): Frame | undefined {
    const [pc, sp, link, fp] = [slots.pc, slots.sp, slots.link, slots.fp].map((slot) =>
      slot === undefined ? undefined : this.word(saved + BigInt(slot * this.arch.wordBytes)),
    );
    return pc === undefined || sp === undefined || link === undefined ? undefined : { pc, sp, link, fp };
  }

  /** The frame's pc, wherever it points, then its callers as far as they are the kernel's. */
  callChain(frame: Frame): ChainEntry[] {
    const chain: ChainEntry[] = [];
    for (const entry of this.arch.unwind(frame, this)) {
      if (chain.length === MOST_FRAMES || (chain.length > 0 && !this.symbols.isCode(entry.pc, entry.isReturn))) break;
      chain.push(entry);
    }
    return chain;
  }

  #slice(start: number, length: number): Buffer | undefined {
    return start + length <= this.ram.length ? this.ram.subarray(start, start + length) : undefined;
  }
}
