import type { Requirement } from "../../../host/requirements.js";
import type { GuestSpec } from "../../../schemas/kernel.js";
import type { KernelMemory } from "../guest/memory.js";

export interface Frame {
  pc: bigint;
  sp: bigint;
  /** The frame pointer on x86, and the link register elsewhere. */
  link: bigint;
  /** The frame pointer, where there is one besides a link register. */
  fp?: bigint;
}

/** One frame of a call chain. */
export interface ChainEntry {
  pc: bigint;
  /** It then follows a call, and lies past the end of its function if that call was the last instruction. */
  isReturn?: boolean;
}

export function returnTo(pc = 0n): ChainEntry {
  return { pc, isReturn: true };
}

/** Where each part of a frame is to be found. */
export type FramePlaces<Place> = { [Part in keyof Frame]: Place };

/** A field of the state that QEMU saves of a processor, by its name there. native/kernel/registers.c knows a few more. */
export interface StateField {
  name: string;
  index?: number | bigint;
  bits: number;
}

export interface Range {
  start: bigint;
  end: bigint;
}

/** What the kernel passed to its crash handler. */
export interface Oops {
  title: string;
  /** The address of the registers that were saved at the exception. */
  saved: bigint;
  register(name: string): Promise<bigint>;
}

export interface Death {
  cause: string;
  frame: Frame;
  /** That of a bad access. */
  address?: bigint;
}

export interface Instruction {
  offset: number;
  length: number;
  text: string;
}

export interface Mark {
  address: bigint;
  path: string;
}

export interface SourceBuild {
  /** The kernel's own name for the architecture. */
  arch: string;
  /** Besides those of native/kernel/shared.config: the processor, the board and its console. */
  options: string[];
  target: string;
  image: string;
}

/** All that is particular to one architecture. */
export interface Architecture {
  name: string;
  qemu: string;
  machine: string[];
  kernelLine: string;
  memoryMib: number;
  /** Why it can have only one core, if so. */
  whySingleCore?: string;
  /** Whether native/kernel/restore.c is known to restore this machine. */
  restoresInPlace?: boolean;
  /** Whether QEMU writes the kernel's image into RAM at every reset, which would cost its translations. */
  reloadsKernel?: boolean;
  /** The instruction, of four bytes, that switches address spaces and so empties QEMU's TLB. The plugin knows x86's. */
  addressSpaceSwitch?: { mask: number; bits: number };
  /** Where the RAM begins, if not at 0. What upset calls a physical address is counted from there. */
  ramBase?: number;
  /** What comes before `gcc` and `objdump`. */
  toolPrefix: string;
  requirements: Requirement[];
  gdb: Requirement;
  /** The default kernel is this Debian package where there is one, and is built from source elsewhere. */
  debianKernel?: string;
  sourceBuild: SourceBuild;

  wordBytes: number;
  isBigEndian: boolean;
  /** The lowest of the kernel's addresses. */
  kernelBase: bigint;
  stackBytes: number;
  /** Undefined for an address that is not mapped. */
  physical(address: bigint, memory: KernelMemory): number | undefined;
  /** Where calls enter a function, if not at its symbol. */
  entryOf?(address: bigint, memory: KernelMemory): bigint;
  /** A symbol from which on the kernel gives its bss away as free memory. */
  freedBss?: string;
  /** The symbols of data that the processor reads with no instruction, such as page tables. */
  readByHardware: RegExp;

  /** By QEMU's names, each with the bits that faults may hit. */
  systemRegisters: Record<string, bigint>;
  /** Those of them that the gdb stub hides or cannot write, each from its lowest bits up. */
  hiddenRegisters?: Record<string, StateField[]>;
  /** Those that are second names of others, and get faults only where they are named. */
  registerAliases?: string[];
  /** Registers that a snapshot leaves out, with the values that every run starts with. Undefined is that of a new QEMU. */
  unsavedRegisters?(spec: GuestSpec): Record<string, bigint | undefined>;
  /** Registers that change how addresses are translated, each with one whose writing empties QEMU's TLB. */
  emptiesTlbAfter?: Record<string, string>;
  frameRegisters: FramePlaces<string>;
  argumentRegisters: [string, string];

  /** The physical addresses of the handlers of exceptions, but not of interrupts or system calls. */
  exceptionEntries(memory: KernelMemory): number[];
  /** Those that the processor enters when it cannot deliver an exception. */
  doubleFaultHandlers?: string[];
  /** Where no number of exceptions within each other resets the machine: how many in a row make a hang. */
  mostExceptionsInRow?: number;
  /** Those of four bytes by which a loop waits, as for a spinlock. The plugin knows x86's `pause` by itself. */
  waitingInstructions?: readonly [number, number];
  /** Needed to tell that such a loop will never end. */
  hasInterruptsOff?(register: (name: string) => Promise<bigint>): Promise<boolean>;
  /** The functions that take a title and the saved registers, and do not return. */
  crashHandlers: string[];
  /** Undefined if the saved registers cannot be read. */
  deathOf(oops: Oops, memory: KernelMemory): Promise<Death | undefined>;
  /** For a kernel that got no further than saying so. The first match counts. */
  causesByConsole: [RegExp, string][];
  /** Besides the tasks' own. */
  otherStacks(memory: KernelMemory, cpu: number): Range[];
  /** The frame's pc, then its callers' return addresses. It need not end by itself. */
  unwind(frame: Frame, memory: KernelMemory): Iterable<ChainEntry>;

  longestInstruction: number;
  /** The instructions of a function, without its padding. */
  sitesIn(code: Buffer): Pick<Instruction, "offset" | "length">[];
  disassemble(code: Buffer, address: bigint): Instruction[];
  /** Where a kernel with no debug info gives its source files away. */
  sourceMarks?(memory: KernelMemory): Mark[];
}

export const ALL_BITS = 2n ** 128n - 1n;

export function allBitsOf(names: string): Record<string, bigint> {
  return Object.fromEntries(names.split(" ").map((name) => [name, ALL_BITS]));
}
