import { readlinkSync, statSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { codeOf } from "../../../host/errors.js";
import { hex } from "../../../host/hex.js";
import type { Place } from "../../../schemas/program.js";
import { insertArguments } from "../runtimes/flags.js";
import { type Runtime, runtimeOf } from "../runtimes/runtimes.js";
import { CodeMap } from "../symbols/code-map.js";
import type { RegisterName, Registers } from "../tracer/registers.js";
import { SYSTEM_CALLS, type SystemCall } from "../tracer/system-calls.js";
import type { Thread } from "../tracer/thread.js";
import type { Area } from "./arena.js";
import type { Block } from "./block.js";
import type { Cache } from "./cache.js";
import { Counters } from "./counters.js";
import type { Image } from "./image.js";
import { isInImage, MOST_SYSTEM_CALLS, SLOT, TRAP_WHEN, type TrapCondition } from "./layout.js";
import { BRANCH_REGISTERS } from "./sequences.js";
import { leaveTightLoop } from "./tight-loops.js";
import { CallTracker, type TrackerState } from "./within/call-tracker.js";

/** What the threads of one process share. */
export interface Program {
  image: Image;
  code: CodeMap;
  /** Set if it has been given that runtime's flags. */
  runtime?: Runtime;
  /** Its file, and the name that it was run by, which can be that of a link. */
  path: string;
  name: string;
}

/** What a copy of a thread has to know, besides its registers and memory. */
export interface TaskState {
  program: Program;
  /** Only the slot, where the cache does not follow stacks. */
  within: bigint | TrackerState;
  randomDraws: number;
  births: number;
  interrupted: ReadonlyMap<number, Map<number, number>>;
}

/** Which system calls trap. */
export type TrappedCalls = { only: readonly SystemCall[] } | { allBut: readonly SystemCall[] };

export type TrapConditions = Partial<Record<SystemCall, TrapCondition>>;

export function eitherOf(a: TrappedCalls, b: TrappedCalls): TrappedCalls {
  if ("only" in a) return "only" in b ? { only: [...a.only, ...b.only] } : eitherOf(b, a);
  return { allBut: a.allBut.filter((name) => ("only" in b ? !b.only.includes(name) : b.allBut.includes(name))) };
}

/**
 * - `starting`: it has to finish its exec before the cache can be mapped.
 * - `cached`: it runs translated code.
 * - `aside`: it takes one step in the program's own code, and then goes back.
 * - `native`: it runs the program's own code.
 */
export type Mode = "starting" | "cached" | "aside" | "native";

const BY_NUMBER: readonly RegisterName[] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
export const SYSCALL_BYTES = 2;
const LONGEST_PATH = 4096;
const CODE_SEGMENT_64 = 0x33n;
/** A thread that starts within a call never returns from it. */
const ABOVE_EVERY_STACK = 2n ** 55n;

/** With these results, the kernel is about to move the thread back to its `syscall`. */
function isRestarting(registers: Registers): boolean {
  const result = BigInt.asIntN(64, registers.get("rax"));
  return BigInt.asIntN(64, registers.get("orig_rax")) >= 0n && result <= -512n && result >= -516n;
}

/** A script is run by its own name too, and that is no name of its interpreter's. */
function nameOf({ memory, pid }: Thread, path: string): string {
  const [given = ""] = String(memory.read(memory.locate("fileName"), LONGEST_PATH)).split("\0", 1);
  const file = statSync(isAbsolute(given) ? given : `/proc/${pid}/cwd/${given}`, { throwIfNoEntry: false });
  const isLink = !given.startsWith("/proc/") && file?.ino === statSync(`/proc/${pid}/exe`).ino;
  return basename(isLink ? given : path);
}

/** A thread on its way through the cache, and the moves between there and the program's own code. */
export class Task {
  readonly area: Area;
  readonly counters: Counters;
  mode: Mode = "starting";
  randomDraws = 0;
  tracker: CallTracker | undefined;
  readonly #cache: Cache;
  #program: Program | undefined;
  #births = 0;
  #birthPrefix = "";
  /** By stack pointer: where to go on after a signal handler, so that no block is counted twice. */
  #interrupted = new Map<number, Map<number, number>>();

  /** `name` is "0" for the first thread, and "0.2" for the second thread or process that that one makes. */
  constructor(
    readonly name: string,
    public thread: Thread,
    cache: Cache,
  ) {
    this.#cache = cache;
    this.area = cache.arena.takeArea();
    this.counters = new Counters(this.area);
  }

  get program(): Program {
    if (!this.#program) throw new Error("the target has not started");
    return this.#program;
  }

  get state(): TaskState {
    const within = this.tracker?.state ?? this.area.get(SLOT.within);
    const interrupted = new Map(this.#interrupted);
    return { program: { ...this.program }, within, randomDraws: this.randomDraws, births: this.#births, interrupted };
  }

  /** For a thread that stands in the cache, and may have a `peer` in its process. It may not run before `claimArea`. */
  inherit({ program, within, randomDraws, births, interrupted }: TaskState, peer?: Task): void {
    this.#program = peer?.program ?? { ...program };
    this.#births = births;
    this.#interrupted = new Map(interrupted);
    if (typeof within === "bigint") this.area.set(SLOT.within, within);
    else this.tracker = CallTracker.from(this, within, peer?.tracker);
    this.randomDraws = randomDraws;
    this.mode = "cached";
  }

  /** When a server's driver starts. Its children are then "0.d1" and so on, however many the wait for readiness has made. */
  restartBirths(): void {
    this.#births = 0;
    this.#birthPrefix = "d";
  }

  childFor(thread: Thread): Task {
    const child = new Task(`${this.name}.${this.#birthPrefix}${++this.#births}`, thread, this.#cache);
    const isThread = thread.pid === this.thread.pid;
    if (isThread) {
      child.#program = this.program;
      child.tracker = this.tracker?.forThread(child);
      if (!this.tracker && this.area.get(SLOT.within) !== 0n) child.area.set(SLOT.within, ABOVE_EVERY_STACK);
    } else {
      child.inherit({ ...this.state, randomDraws: 0, births: 0, interrupted: new Map() });
    }
    child.mode = this.mode;
    return child;
  }

  claimArea(): void {
    const registers = this.thread.registers();
    this.tracker?.begin(registers.sp);
    this.moveTo(registers, registers.pc);
  }

  /** Maps the cache into a process that has none yet. */
  load(): void {
    const path = readlinkSync(`/proc/${this.thread.pid}/exe`);
    if (this.thread.registers().get("cs") !== CODE_SEGMENT_64) throw new Error(`${path} is not built for x86-64`);
    const image = this.#cache.imageOf(path);
    this.#cache.arena.shareWith(this.thread, image.position);
    const runtime = this.#cache.options.takesTurns ? runtimeOf(path) : undefined;
    if (runtime) insertArguments(this.thread, runtime.flags);
    this.#program = { image, code: this.#readCode(image), runtime, path, name: nameOf(this.thread, path) };
    const isWithin = this.tracker?.isWithin ?? false;
    this.area.set(SLOT.within, 0);
    this.tracker?.end();
    if (this.#cache.followsStacks) this.tracker = CallTracker.atStart(this, isWithin);
    this.tracker?.begin(this.thread.registers().sp);
    this.#interrupted.clear();
  }

  placeOf(address: number): Place {
    return this.program.code.placeOf(address);
  }

  onSuspension(): void {
    this.#cache.hasSuspendedCall = true;
  }

  rereadCode(): void {
    this.program.code = this.#readCode(this.program.image);
  }

  #readCode(image: Image): CodeMap {
    const code = CodeMap.of(this.thread.id, this.#cache.options.scratch);
    image.reconcile(code.regions);
    return code;
  }

  /** Each of the `others` that is not among the `calls` traps on its condition. */
  trapCalls(calls: TrappedCalls, others: TrapConditions): void {
    const { always, never } = TRAP_WHEN;
    const isListed = "only" in calls;
    const table = this.area.bytes.subarray(SLOT.systemCalls, SLOT.systemCalls + MOST_SYSTEM_CALLS);
    table.fill(isListed ? never : always);
    for (const name of isListed ? calls.only : calls.allBut) table[SYSTEM_CALLS[name]] = isListed ? always : never;
    for (const [name, condition] of Object.entries(others)) {
      table[SYSTEM_CALLS[name as SystemCall]] ||= TRAP_WHEN[condition];
    }
  }

  /** Whether it has made any of these calls since it was last asked about them. */
  takeCalls(names: readonly SystemCall[]): boolean {
    const slots = names.map((name) => SLOT.madeCalls + (SYSTEM_CALLS[name] & 0xff));
    const hasMade = slots.some((slot) => this.area.bytes[slot] !== 0);
    for (const slot of hasMade ? slots : []) this.area.bytes[slot] = 0;
    return hasMade;
  }

  /** Undefined where the program has no code. */
  translate(address: number): Block | undefined {
    const known = this.program.image.translationOf(address);
    if (known || isInImage(address)) return known;
    if (!this.program.code.regionAt(address)) this.rereadCode();
    const region = this.program.code.regionAt(address);
    try {
      return region && this.program.image.translate(address, region, this.thread.memory);
    } catch (error) {
      // It has been unmapped since, or lies above what a process can map.
      if (codeOf(error) === "EIO" || !Number.isSafeInteger(address)) return undefined;
      throw error;
    }
  }

  /** For a thread at a `syscall` of the image: from where it would trap for that call again. */
  startOfSystemCall(pc: number): number {
    return this.program.image.blockAt(pc)?.instructions.at(-1)?.at ?? pc;
  }

  /** Puts the thread at an address of the image. */
  moveTo(registers: Registers, pc: number): void {
    registers.pc = pc;
    registers.set("gs_base", BigInt(this.area.address));
    this.thread.setRegisters(registers);
    this.mode = "cached";
  }

  /** Puts the thread at an address of the program. */
  moveOut(registers: Registers, address: number, mode: "aside" | "native"): void {
    registers.pc = address;
    registers.set("gs_base", 0n);
    this.tracker?.onAside(registers.sp);
    this.thread.setRegisters(registers);
    this.mode = mode;
  }

  /**
   * Takes the thread from the program's code into the cache. Within `block`, that is not counted as an entry.
   * It stays aside if it is about to fault, or to restart a system call.
   */
  moveIn(block?: Block): void {
    const registers = this.thread.registers();
    const { pc, sp } = registers;
    const resumed = this.#interrupted.get(sp)?.get(pc);
    if (resumed !== undefined) this.#interrupted.delete(sp);
    const onward = block?.instructions.find(({ offset }) => block.address + offset === pc)?.at;

    const target = isRestarting(registers) ? undefined : (onward ?? resumed ?? this.translate(pc)?.entry);
    if (target === undefined) this.mode = "aside";
    else this.moveTo(registers, target);
  }

  /** Takes the thread out of a tight loop, if it stands in one. */
  #plainRegisters(): Registers {
    const registers = this.thread.registers();
    const loop = this.program.image.coldBlockAt(registers.pc)?.tightLoop;
    if (leaveTightLoop(loop, registers, this.area)) this.thread.setRegisters(registers);
    return registers;
  }

  /** False if the thread is amid code of the cache's own, and has to take more steps first. */
  moveOutIfClean(mode: "aside" | "native"): boolean {
    const registers = this.#plainRegisters();
    const { pc, sp } = registers;
    const block = this.program.image.blockAt(pc);
    if (!block) return false;

    const end = block.address + block.source.length;
    const { systemCall = Number.NaN } = block;
    const ways = new Map(block.instructions.map(({ at, offset }) => [at, block.address + offset]));
    ways.set(block.entry, block.address);
    ways.set(systemCall, end - SYSCALL_BYTES).set(systemCall + SYSCALL_BYTES, end);
    const address = ways.get(pc);
    if (address === undefined) return false;

    // A system call that is made again has to trap again.
    const again = block.instructions.at(-1)?.at ?? pc;
    const waysBack = new Map([[address, pc === systemCall ? again : pc]]);
    if (address === end) {
      registers.set("rcx", BigInt(end));
      waysBack.set(end - SYSCALL_BYTES, again);
    }
    this.#interrupted.set(sp, waysBack);
    this.moveOut(registers, address, mode);
    return true;
  }

  /** After a fault in the cache: back to just before the instruction, so that it faults again in its own place. */
  rewind(mode: "aside" | "native"): void {
    const registers = this.#plainRegisters();
    const { image } = this.program;
    const { pc, sp } = registers;
    const block = image.blockAt(pc) ?? image.coldBlockAt(pc);
    if (!block) throw new Error(`the cache faulted at ${hex(pc)}`);

    const guard = { offset: 0, at: block.entry, borrowed: BRANCH_REGISTERS };
    const { offset, at, borrowed } =
      (image.blockAt(pc) && block.instructions.findLast((each) => each.at <= pc)) || guard;
    for (const number of pc === at ? [] : borrowed) {
      registers.set(BY_NUMBER[number] as RegisterName, this.area.get(SLOT.saved + 8 * number));
    }
    this.#interrupted.set(sp, new Map([[block.address + offset, at]]));
    this.moveOut(registers, block.address + offset, mode);
  }
}
