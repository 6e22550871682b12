// What a kernel campaign stores. All of it is plain JSON, with virtual addresses as hex strings.
import type { ArchName } from "./arch/architectures.js";
import type { Guest } from "./guest/guest.js";
import type { Result } from "./guest/mailbox.js";
import type { Span, Use } from "./qemu/probe.js";
import type { Story } from "./record.js";

export const TARGETS = ["code", "stack", "data", "register"] as const;
export type Target = (typeof TARGETS)[number];

export interface GuestSpec {
  arch: ArchName;
  cpus: number;
  kernel?: string;
  vmlinux?: string;
  workload?: string;
  args: string[];
  memoryMib?: number;
}

export interface KernelSpec extends GuestSpec {
  /** Either all have a number of runs, and follow one another, or none has, and they take turns. */
  targets: { name: Target; runs?: number }[];
  functions: string[];
  ranges: string[];
  subsystems: string[];
  registers: string[];
  coverage: number;
  bits: number;
  plant?: { place: string; value: string };
  /** Runs take these sets in turn. With none, each run draws one core. */
  faultCpus: number[][];
  pipeline: boolean;
  pin: boolean;
  flip: boolean;
  shortcuts: boolean;
}

export interface Variant {
  guest: Guest;
  spec: KernelSpec;
}

/** How a fault-free run goes. */
export interface Norm {
  /** By the guest's clock. */
  limitMs: number;
  results: Result[];
  /** Each core's instructions, and those of them in the kernel. */
  times: number[];
  kernelTimes: number[];
  routine: Span[];
  /** Whether every run is the same to the instruction, up to its fault. */
  isExact: boolean;
}

export interface Baseline extends Variant {
  norm: Norm;
}

export interface StackInUse {
  task: string;
  start: string;
  bytes: number;
  /** The physical address of each page, from the one that holds `start`. */
  pages: number[];
}

/** A time at which data and stack faults are made. */
export interface Moment {
  time: number;
  stacks: StackInUse[];
  /** The traced lines that have changed since the last moment, in base64, by physical address. */
  changes: Record<number, string>;
}

export interface HotFunction {
  name: string;
  instructions: number;
  isTarget: boolean;
}

/** What faults are drawn from. Addresses that are numbers are physical. */
export interface Profile {
  norm: Norm;
  functions: HotFunction[];
  /** Added to a physical address in the kernel's image, it gives the virtual one. */
  imageBase: string;
  /** Each instruction's address, length, and the time and block time of its first execution, or -1 twice. */
  code: [number, number, number, number][];
  data: Span[];
  readByHardware: Span[];
  /** The bits of each register that QEMU lets change. */
  registers: Record<string, string>;
  moments: Moment[];
  /** The first access to a byte after each moment: address, size, 1 for a write, time, block time and pc. */
  touches: [number, number, number, number, number, number][];
}

/** When the fault-free trace first uses a place. */
export interface Forecast {
  how: Use;
  time: number;
  blockTime: number;
  pc: number;
}

/** Each byte becomes (byte & keep) ^ flip. Both are in hex, in the order of memory. */
export interface Change {
  keep: string;
  flip: string;
}

export interface Place {
  address: string;
  physical: number;
}

interface InMemory extends Change {
  cpu: number;
  /** Null if the trace shows that it is never used, and absent if the trace cannot tell. */
  forecast?: Forecast | null;
}

export interface CodeFault extends InMemory, Place {
  target: "code";
}

export interface DataFault extends InMemory {
  target: "data" | "stack";
  /** In instructions of its core. */
  moment: number;
  /** Or, for the stack of whatever task is then running: how far up its used part, and where in that word. */
  place: Place | { height: number; offset: number };
  task?: string;
  /** The bytes at that moment, where the workload has changed them. */
  before?: string;
}

export interface RegisterFault {
  target: "register";
  cpu: number;
  /** In its core's instructions in the kernel. */
  moment: number;
  register: string;
  /** The register becomes (value & keep) ^ flip. */
  keep: string;
  flip: string;
}

export type Fault = CodeFault | DataFault | RegisterFault;

export interface Plan {
  target: Target;
  faults: Fault[];
}

export interface KernelShapes {
  spec: KernelSpec;
  baseline: Baseline;
  variant: Variant;
  profile: Profile;
  plan: Plan;
  result: Story;
}
