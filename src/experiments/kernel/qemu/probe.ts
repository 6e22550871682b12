// upset's side of the plugin in native/kernel/probe.c. The layout is that of probe.h, in words of 8 bytes.
import type { Span, Use } from "../../../schemas/kernel.js";

export const MOST_CPUS = 8;
export const PAGE = 4096;
export const MOST_ROUTINE = 512;
const MOST_MARKS = 64;
const MOST_EVENTS = 2 ** 21;
const MOST_PAGES = 2 ** 19;
const MOST_CODE = 2 ** 26;
const NEVER = Number.MAX_SAFE_INTEGER;

function layout<Name extends string>(sizes: Record<Name, number>): Record<Name | "size", number> {
  let size = 0;
  const offsets = Object.entries<number>(sizes).map(([name, words]) => {
    size += words;
    return [name, size - words];
  });
  return { ...Object.fromEntries(offsets), size };
}

const CLOCKS = layout({ user: 1, kernel: 1 });
const CORE = layout({
  ...{ executed: CLOCKS.size, holdAt: 1, holdAtKernel: 1 },
  ...{ firstException: 1, lastException: 1, firstPrint: 1, block: 1, previousBlock: 1 },
});
const WATCH = layout({
  ...{ watching: 1, address: 1, length: 1, onlyAt: 1, isArmed: 1, holds: 1, isGuarded: 1 },
  ...{ keep: 2, flip: 2, expected: 2, ownCpu: 1, original: 2 },
  ...{ awaitsAccess: 1, triggerHow: 1, triggerPc: 1, triggerTime: 1, isCached: 1, isInRam: 1, executions: 1 },
  ...{ how: 1, cpu: 1, pc: 1, times: MOST_CPUS },
});
const EVENT = layout({ how: 1, address: 1, bytes: 1, time: 1, blockTime: 1, pc: 1 });
const PROBE = layout({
  ...{ now: CLOCKS.size, cpu: 1, turnUsed: 1, kernelBase: 1, textStart: 1, textEnd: 1 },
  ...{ ramBase: 1, printEntry: 1, switchMask: 1, switchBits: 1, waitingWords: 2 },
  ...{ isActive: 1, holdAtSwitch: 1, heldAtSwitch: 1 },
  ...{ futileStart: 1, futileEnd: 1, isWaiting: 1, futileSum: 1, heldAsFutile: 1 },
  ...{ doubleFaultEntry: 1, doubleFaults: 1, mostDoubleFaults: 1 },
  ...{ exceptionsInRow: 1, userTime: 1, mostExceptions: 1, epoch: 1 },
  ...{ watchCount: 1, markCount: 1, routineCount: 1, eventCount: 1 },
  ...{ cores: MOST_CPUS * CORE.size, watches: MOST_CPUS * WATCH.size, marks: MOST_MARKS, routine: 2 * MOST_ROUTINE },
  ...{ usesInternals: 1, restoresInPlace: 1, isTraced: MOST_PAGES / 8, codeSlots: MOST_PAGES / 4 },
  ...{ events: MOST_EVENTS * EVENT.size, executions: MOST_CODE },
});
/** The words that tell how far a guest with one core has come. */
const PROGRESS = [
  ...[CLOCKS.user, CLOCKS.kernel].map((clock) => PROBE.now + clock),
  ...[CORE.lastException, CORE.block, CORE.previousBlock].map((field) => PROBE.cores + field),
  PROBE.futileSum,
];
export const PROBE_BYTES = 8 * PROBE.size;

const HOWS = [undefined, "executed", "read", "written", "faulted"] as const;
const WATCHING = { instruction: 1, bytes: 2, cache: 3 };

/** What the probe must know of a kernel. Addresses are offsets in the RAM, but for the two bases. */
export interface KernelLayout {
  kernelBase: bigint;
  ramBase?: number;
  text: Span;
  addressSpaceSwitch?: { mask: number; bits: number };
  waitingInstructions?: readonly [number, number];
  printEntry: number | undefined;
  exceptionEntries: readonly number[];
  doubleFaultEntry: number | undefined;
  /** Code whose exceptions are part of its job. */
  routine: readonly Span[];
}

export interface TraceEvent {
  how: Use | "faulted";
  address: number;
  bytes: number;
  /** Instructions executed before this one, and before its block. */
  time: number;
  blockTime: number;
  pc: number;
}

export interface Watch {
  what: keyof typeof WATCHING;
  address: number;
  /** How the fault changes each byte, so that it can be made again after a write. */
  keep?: Buffer;
  flip?: Buffer;
  /** The one instruction whose accesses need to be looked at. */
  onlyAt?: number;
  isGuarded?: boolean;
  /** Stop the guest at the end of the block that uses the fault. */
  holds?: boolean;
}

export interface Hit {
  how: Use;
  cpu: number;
  pc: number;
  /** Each core's count of instructions at that moment. */
  times: number[];
}

export class Probe {
  readonly #memory: Buffer;

  constructor(memory: Buffer, usesInternals: boolean, restoresInPlace: boolean) {
    this.#memory = memory;
    this.#set(PROBE.usesInternals, Number(usesInternals), Number(restoresInPlace));
  }

  /** For a guest that has just been restored. Translated code has all of this built in, but for `routine`. */
  reset(layout: KernelLayout): void {
    const { kernelBase, text, exceptionEntries, doubleFaultEntry = NEVER, routine } = layout;
    const { ramBase = 0, printEntry = NEVER, addressSpaceSwitch: { mask = 0, bits = 0 } = {} } = layout;
    this.#memory.fill(0, 0, 8 * PROBE.marks);
    this.#memory.writeBigUInt64LE(kernelBase, 8 * PROBE.kernelBase);
    this.#set(PROBE.textStart, text.start, text.end, ramBase, printEntry, mask, bits);
    this.#set(PROBE.waitingWords, ...(layout.waitingInstructions ?? []));
    this.#set(PROBE.doubleFaultEntry, doubleFaultEntry);
    this.#set(PROBE.markCount, exceptionEntries.length, routine.length);
    this.#set(PROBE.marks, ...exceptionEntries);
    this.#set(PROBE.routine, ...routine.flatMap(({ start, end }) => [start, end]));
    for (let cpu = 0; cpu < MOST_CPUS; cpu++) this.holdAt(cpu, NEVER);
    this.holdAtSwitch(NEVER);
  }

  progress(): bigint[] {
    return PROGRESS.map((word) => this.#memory.readBigUInt64LE(8 * word));
  }

  /** After a reset, for a guest that has been restored to where it had made this progress. */
  setProgress(progress: readonly bigint[]): void {
    for (const [i, word] of PROGRESS.entries()) this.#memory.writeBigUInt64LE(progress[i] as bigint, 8 * word);
  }

  /** The instructions that a core has begun since the restore. */
  time(cpu: number): number {
    return this.#clock(cpu, CLOCKS.user) + this.kernelTime(cpu);
  }

  kernelTime(cpu: number): number {
    return this.#clock(cpu, CLOCKS.kernel);
  }

  /** Stops the guest at the end of the block that is to reach either count. An exception can cut that block short. */
  holdAt(cpu: number, time: number, kernelTime = NEVER): void {
    this.#set(this.#core(cpu) + CORE.holdAt, Math.min(time, NEVER), Math.min(kernelTime, NEVER));
  }

  /** From this time on, stops the guest just after each switch to another address space. */
  holdAtSwitch(time: number): void {
    this.#set(PROBE.holdAtSwitch, Math.min(time, NEVER), NEVER);
  }

  isHeldAtSwitch(): boolean {
    return this.#get(PROBE.heldAtSwitch) === this.time(0);
  }

  /** The guest is held now and then as a stretch of it grows. Lengths are in instructions. */
  futileCode(): { isHeld: boolean; isWaiting: boolean; inRow: number; inAll: number } {
    return {
      isHeld: this.#get(PROBE.futileSum) > 0 && this.#get(PROBE.heldAsFutile) === this.time(0),
      isWaiting: this.#get(PROBE.isWaiting) !== 0,
      inRow: this.#get(PROBE.futileEnd) - this.#get(PROBE.futileStart),
      inAll: this.#get(PROBE.futileSum),
    };
  }

  /** Only on a single core. */
  doubleFaults(): number {
    return this.#get(PROBE.doubleFaults);
  }

  holdAtDoubleFault(count: number): void {
    this.#set(PROBE.mostDoubleFaults, count);
  }

  /** Those in kernel code that are not routine, with no instruction of a program's between them. */
  exceptionsInRow(): number {
    return this.#get(PROBE.exceptionsInRow);
  }

  holdAtExceptionsInRow(count: number): void {
    this.#set(PROBE.mostExceptions, count);
  }

  isOutsideMemory(): boolean {
    return this.#get(PROBE.isWaiting) === 0 && this.#get(PROBE.futileEnd) >= this.time(0);
  }

  /** From now on, an exception may be a fault's doing. A watch that is hit sees to this itself. */
  expectExceptions(): void {
    this.#set(PROBE.isActive, 1);
  }

  /** When a core entered the handler of its first unusual exception, and of its last, and when it next printed. */
  exceptions(cpu: number): Record<"first" | "last" | "print", number | undefined> {
    const at = this.#core(cpu);
    return {
      first: this.#get(at + CORE.firstException) || undefined,
      last: this.#get(at + CORE.lastException) || undefined,
      print: this.#get(at + CORE.firstPrint) || undefined,
    };
  }

  /** Before the guest runs, as it decides how code is translated. Gives the watch's number. */
  addWatch({ what, address, keep, flip, onlyAt = 0, isGuarded, holds }: Watch): number {
    const number = this.#get(PROBE.watchCount);
    const at = PROBE.watches + number * WATCH.size;
    this.#set(at, WATCHING[what], address, flip?.length ?? 1, onlyAt, 0, holds ? 1 : 0, isGuarded ? 1 : 0);
    keep?.copy(this.#memory, 8 * (at + WATCH.keep));
    flip?.copy(this.#memory, 8 * (at + WATCH.flip));
    this.#set(PROBE.watchCount, number + 1);
    return number;
  }

  /** `bytes` are those that the fault has just left at `address`. */
  arm(number: number, address: number, bytes: Buffer): void {
    const at = PROBE.watches + number * WATCH.size;
    this.#set(at + WATCH.address, address);
    bytes.copy(this.#bytesOf(at, WATCH.expected));
    this.#set(at + WATCH.isArmed, 1);
  }

  /** The fault is made, and the watch armed, just after this core's next access to `address`. */
  armOnAccess(number: number, address: number, cpu: number): void {
    const at = PROBE.watches + number * WATCH.size;
    this.#set(at + WATCH.address, address);
    this.#set(at + WATCH.ownCpu, cpu);
    this.#set(at + WATCH.awaitsAccess, 1);
  }

  /** That access, once it has come. `before` is what the bytes held after it. */
  trigger(number: number): { how: Use; pc: number; before: Buffer } | undefined {
    const at = PROBE.watches + number * WATCH.size;
    const how = HOWS[this.#get(at + WATCH.triggerHow)] as Use | undefined;
    return how && { how, pc: this.#get(at + WATCH.triggerPc), before: this.#bytesOf(at, WATCH.original) };
  }

  /** From now on, this core alone executes `damaged` in place of `original`. */
  armInCache(number: number, cpu: number, original: Buffer, damaged: Buffer): void {
    const at = PROBE.watches + number * WATCH.size;
    original.copy(this.#bytesOf(at, WATCH.original));
    this.#set(at + WATCH.ownCpu, cpu);
    this.#set(at + WATCH.isCached, 1);
    this.arm(number, this.#get(at + WATCH.address), damaged);
  }

  /** For a fault that belongs to one core, and has not been made. True if the RAM holds it just now. */
  withdraw(number: number): boolean {
    const at = PROBE.watches + number * WATCH.size;
    const wasInRam = this.#get(at + WATCH.isInRam) !== 0;
    for (const field of [WATCH.isArmed, WATCH.awaitsAccess, WATCH.isCached, WATCH.isInRam]) this.#set(at + field, 0);
    return wasInRam;
  }

  cached(number: number): { isCached: boolean; executions: number } {
    const at = PROBE.watches + number * WATCH.size;
    return { isCached: this.#get(at + WATCH.isCached) !== 0, executions: this.#get(at + WATCH.executions) };
  }

  /** From now on, no use of a fault counts, and none stops the guest. */
  disarmAll(): void {
    for (let number = 0; number < MOST_CPUS; number++) {
      for (const field of [WATCH.isArmed, WATCH.awaitsAccess])
        this.#set(PROBE.watches + number * WATCH.size + field, 0);
    }
  }

  /** For a guest that someone else drives: the probe no longer stops it. */
  letGo(): void {
    for (let each = 0; each < MOST_CPUS; each++) {
      this.holdAt(each, NEVER);
      this.#set(PROBE.watches + each * WATCH.size + WATCH.holds, 0);
    }
  }

  /** What the watched bytes held when the fault was last made in them. */
  lastInjected(number: number): Buffer {
    return this.#bytesOf(PROBE.watches + number * WATCH.size, WATCH.expected);
  }

  hit(number: number): Hit | undefined {
    const at = PROBE.watches + number * WATCH.size;
    const how = HOWS[this.#get(at + WATCH.how)] as Use | undefined;
    const times = Array.from({ length: MOST_CPUS }, (_, cpu) => this.#get(at + WATCH.times + cpu));
    return how && { how, cpu: this.#get(at + WATCH.cpu), pc: this.#get(at + WATCH.pc), times };
  }

  /** The pages whose instructions a trace counts, by physical address. */
  traceCode(pages: readonly number[]): void {
    if (pages.length * PAGE > MOST_CODE) throw new Error("the kernel has more than 64 MiB of code");
    for (const [index, page] of pages.entries()) this.#memory.writeUInt16LE(index + 1, this.#codeSlotAt(page));
  }

  /** Counts each instruction, and logs the first touch in each epoch of every traced byte. Once for a machine. */
  startEpoch(epoch: number): void {
    this.#set(PROBE.epoch, epoch);
  }

  tracePage(physical: number): void {
    this.#memory[8 * PROBE.isTraced + Math.floor(physical / PAGE)] = 1;
  }

  takeEvents(): TraceEvent[] {
    const length = this.#get(PROBE.eventCount);
    if (length > MOST_EVENTS) throw new Error("the workload does too much to be traced");
    this.#set(PROBE.eventCount, 0);
    return Array.from({ length }, (_, index) => {
      const field = (offset: number): number => this.#get(PROBE.events + index * EVENT.size + offset);
      const how = HOWS[field(EVENT.how)] as TraceEvent["how"];
      const place = { address: field(EVENT.address), bytes: field(EVENT.bytes), pc: field(EVENT.pc) };
      return { how, ...place, time: field(EVENT.time), blockTime: field(EVENT.blockTime) };
    });
  }

  executions(physical: number): number {
    const slot = this.#memory.readUInt16LE(this.#codeSlotAt(physical));
    return this.#get(PROBE.executions + (slot - 1) * PAGE + (physical % PAGE));
  }

  /** A view. */
  #bytesOf(watch: number, field: number): Buffer {
    const start = 8 * (watch + field);
    return this.#memory.subarray(start, start + this.#get(watch + WATCH.length));
  }

  #codeSlotAt(physical: number): number {
    return 8 * PROBE.codeSlots + 2 * Math.floor(physical / PAGE);
  }

  #core(cpu: number): number {
    return PROBE.cores + cpu * CORE.size;
  }

  #clock(cpu: number, which: number): number {
    return this.#get((cpu === this.#get(PROBE.cpu) ? PROBE.now : this.#core(cpu) + CORE.executed) + which);
  }

  #get(word: number): number {
    return this.#memory.readUInt32LE(8 * word) + 2 ** 32 * this.#memory.readUInt32LE(8 * word + 4);
  }

  #set(word: number, ...values: number[]): void {
    for (const [i, value] of values.entries()) this.#memory.writeBigUInt64LE(BigInt(value), 8 * (word + i));
  }
}
