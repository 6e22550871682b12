import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLOCK_MODULE, type CodeMap } from "../cache/code-map.js";
import { ElfFile } from "../symbols/elf.js";
import type { Thread } from "../tracer/thread.js";
import type { Tracee } from "../tracer/tracee.js";
import { callChain } from "../tracer/unwind.js";

const CLOCK_FUNCTIONS = /^__vdso_(clock_gettime|gettimeofday|time)$/;
const MOST_READINGS = 16;

let offsets: number[] | undefined;

/** The kernel lends every process the same code. */
function clockFunctions(thread: Thread, code: CodeMap, scratch: string): number[] {
  const region = code.regions.find(({ module }) => module === CLOCK_MODULE);
  if (!region) return [];
  if (!offsets) {
    const path = join(scratch, "vdso");
    writeFileSync(path, thread.memory.read(region.start, region.end - region.start));
    const symbols = new ElfFile(path).functionsContaining("__vdso_");
    offsets = symbols.filter(({ name }) => CLOCK_FUNCTIONS.test(name)).map(({ offset }) => offset);
    rmSync(path);
  }
  return offsets.map((offset) => region.base + offset);
}

/**
 * Notes from where a copy reads the clock, which has jumped ahead by its checkpoint's age. A fault-free copy can show
 * that its own readings do no harm. It says nothing of others, such as a deadline in a program's recovery code.
 */
export class ClockWatch {
  /** A chain of calls for each. */
  readonly readers = new Set<string>();
  readonly #tracee: Tracee;
  readonly #code: CodeMap;
  #readings = 0;

  constructor(tracee: Tracee, thread: Thread, code: CodeMap, scratch: string) {
    this.#tracee = tracee;
    this.#code = code;
    tracee.breakAt(clockFunctions(thread, code, scratch));
  }

  /** For a thread at the first instruction of a clock function, which has no file to unwind by. */
  note(thread: Thread): void {
    if (++this.#readings === MOST_READINGS) this.#tracee.breakAt([]);
    const [actual, caller] = [thread.registers(), thread.registers()];
    caller.pc = thread.memory.readAddress(actual.sp);
    caller.set("rsp", BigInt(actual.sp + 8));
    thread.setRegisters(caller);
    this.readers.add(callChain(thread, { layout: this.#code.key }).join());
    thread.setRegisters(actual);
  }
}
