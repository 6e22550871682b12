import { codeOf } from "../../../host/errors.js";
import type { Place } from "../../../schemas/program.js";
import { mapsText, parseMaps } from "../tracer/maps.js";
import type { Thread } from "../tracer/thread.js";
import { callChain } from "../tracer/unwind.js";
import { readableElfFile } from "./elf.js";
import { isFile, NO_MODULE } from "./place.js";

/** The code that the kernel lends every process, mostly for reading the clock. */
export const CLOCK_MODULE = "[vdso]";
const MOST_GO_FRAMES = 32;
/** A program's loader goes through the same maps in every run, one for each library. */
const recent = new Map<string, CodeMap>();
const MOST_RECENT = 256;

export interface CodeRegion {
  start: number;
  end: number;
  module: string;
  /** What the module's offsets count from. */
  base: number;
  /** Whether it can change with no system call, as generated code does, or from run to run, as a file of the run's own. */
  isVolatile: boolean;
}

/** Where one process has its code at one moment. */
export class CodeMap {
  readonly regions: readonly CodeRegion[];
  /** Equal for processes that have the same code in the same places. */
  readonly key: string;

  /** A file under `scratch` gets a relative name, as it has another path on another worker and none outside. */
  static of(pid: number, scratch?: string): CodeMap {
    const text = mapsText(pid);
    const key = `${scratch}\n${text}`;
    const map = recent.get(key) ?? new CodeMap(text, scratch);
    if (recent.size === MOST_RECENT) recent.clear();
    recent.set(key, map);
    return map;
  }

  /** `maps` is the text of /proc/PID/maps. */
  constructor(maps: string, scratch?: string) {
    this.regions = parseMaps(maps)
      .filter(({ permissions }) => permissions[2] === "x")
      .map(({ start, end, path, permissions, base }) => {
        const isKnown = (isFile(path) && !path.endsWith(" (deleted)")) || path === CLOCK_MODULE;
        if (!isKnown || base === undefined) return { start, end, module: NO_MODULE, base: 0, isVolatile: true };
        const isRunsOwn = scratch !== undefined && path.startsWith(`${scratch}/`);
        const module = isRunsOwn ? path.slice(scratch.length + 1) : path;
        return { start, end, module, base, isVolatile: isRunsOwn || permissions[1] === "w" };
      });
    this.key = this.regions.map(({ start, module }) => `${start} ${module}`).join();
  }

  /** The programs and libraries, each with where it is loaded. */
  get files(): { path: string; base: number }[] {
    const files = this.regions.filter(({ module }) => isFile(module));
    return [...new Map(files.map(({ module, base }) => [`${base} ${module}`, { path: module, base }])).values()];
  }

  addressOf({ module, offset }: Place): number {
    const region = this.regions.find((each) => each.module === module);
    if (!region) throw new Error(`the target has not loaded ${module}`);
    return region.base + offset;
  }

  regionAt(address: number): CodeRegion | undefined {
    return this.regions.find(({ start, end }) => address >= start && address < end);
  }

  placeOf(address: number): Place {
    const { module, base } = this.regionAt(address) ?? { module: NO_MODULE, base: 0 };
    return { module, offset: address - base };
  }

  /** Where a stopped thread is, then a place inside each call that led there, out to the one entered at `outermostSp`. */
  callChain(thread: Thread, outermostSp = Infinity): Place[] {
    const addresses = this.#goChain(thread) ?? this.#unwoundChain(thread, outermostSp);
    return addresses.map((address) => this.placeOf(address));
  }

  /** Where it finds no unwind table libunwind guesses by rbp, and invents callers. */
  #unwoundChain(thread: Thread, outermostSp: number): number[] {
    const chain = callChain(thread, { outermostSp, layout: this.key });
    const end = chain.findIndex((address, depth) => {
      if (depth === 0) return false;
      const callee = readableElfFile(this.placeOf(chain[depth - 1] ?? 0).module);
      return !this.regionAt(address) || callee?.hasFrameIndex === false;
    });
    return end < 0 ? chain : chain.slice(0, end);
  }

  /** Go has no unwind tables but its own, and its frame pointers skip the caller of a function that has no frame. */
  #goChain(thread: Thread): number[] | undefined {
    let { pc, sp } = thread.registers();
    const region = this.regionAt(pc);
    const elf = region && readableElfFile(region.module);
    const table = elf?.goTable;
    if (!region || !table) return undefined;
    const shift = elf.linkBase - region.base;
    if (!table.has(pc + shift)) return undefined;

    const chain = [pc];
    while (chain.length < MOST_GO_FRAMES && Number.isSafeInteger(sp)) {
      const frame = table.frameSizeAt(pc + shift);
      if (frame === undefined) break;
      try {
        pc = thread.memory.readAddress(sp + frame) - 1;
      } catch (error) {
        if (codeOf(error) === "EIO" || error instanceof RangeError) break; // A fault has spoilt the stack pointer.
        throw error;
      }
      if (!table.has(pc + shift)) break;
      chain.push(pc);
      sp += frame + 8;
    }
    return chain;
  }
}
