import { constants } from "node:os";
import { codeOf } from "../../../host/errors.js";
import { type Stat, ThreadFiles } from "../../../host/proc.js";
import { Memory } from "./memory.js";
import { peekUser, ptrace, type Request } from "./ptrace.js";
import { Registers } from "./registers.js";

export const BREAKPOINT_SLOTS = 4;
const DEBUG_REGISTERS = 848;
const DEBUG_STATUS = DEBUG_REGISTERS + 6 * 8;
const DEBUG_CONTROL = DEBUG_REGISTERS + 7 * 8;

/** What raised a SIGTRAP, by its `si_code`. A step over a system call reports 1. `handler` ends a step into one. */
const TRAP_CAUSES = { 1: "step", 2: "step", 4: "breakpoint", 5: "handler", 6: "countdown", 128: "int3" } as const;
export type TrapCause = (typeof TRAP_CAUSES)[keyof typeof TRAP_CAUSES];

/** Data that traps after it is read or written. `bytes` is 1, 2, 4 or 8, and divides the address. */
export interface Watchpoint {
  address: number;
  bytes: number;
  onHit(thread: Thread): void;
}

/** How the control register spells "on read or write" for each length. */
const WATCH_CONDITIONS: Record<number, number> = { 1: 0b0011, 2: 0b0111, 4: 0b1111, 8: 0b1011 };
const NO_WATCHPOINTS: readonly Watchpoint[] = [];

const { SIGBUS, SIGFPE, SIGILL, SIGSEGV } = constants.signals;
const FAULT_SIGNALS: ReadonlySet<number> = new Set([SIGBUS, SIGFPE, SIGILL, SIGSEGV]);
const SIGNAL_CODE = 8;
const FAULT_ADDRESS = 16;

const signalInfo = Buffer.alloc(128);
const signalSet = Buffer.alloc(8);

/** Any thread can be killed at any time, even while stopped. Its end then arrives as a stop. */
export function unlessGone<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codeOf(error) === "ESRCH") return undefined;
    throw error;
  }
}

/** One traced thread. Apart from `status` and `interrupt`, everything here needs it stopped. */
export class Thread {
  /** Hardware breakpoints for this thread alone. While set, they replace those of the process. */
  ownBreakpoints: readonly number[] | undefined;
  running = false;
  /** It is stopped until its turn comes, and not for want of the tracer's attention. */
  isParked = false;
  /** By job control. */
  isSuspended = false;
  stepping = false;
  stopsAtSystemCalls = false;
  /** Its tracee disposes of them. */
  readonly files: ThreadFiles;
  #armed: readonly number[] = [];
  #watched = NO_WATCHPOINTS;
  #heldSignals: number[] = [];

  constructor(
    readonly id: number,
    readonly pid: number,
    public memory: Memory,
  ) {
    this.files = new ThreadFiles(pid, id);
  }

  static ofProcess(pid: number): Thread {
    return new Thread(pid, pid, new Memory(pid));
  }

  /** Undefined once it has ended. */
  status(): Stat | undefined {
    return this.files.stat();
  }

  registers(): Registers {
    const registers = new Registers();
    ptrace("GETREGS", this.id, 0, registers.bytes);
    return registers;
  }

  setRegisters(registers: Registers): void {
    ptrace("SETREGS", this.id, 0, registers.bytes);
  }

  signalMask(): bigint {
    ptrace("GETSIGMASK", this.id, signalSet.length, signalSet);
    return signalSet.readBigUInt64LE();
  }

  setSignalMask(mask: bigint): void {
    signalSet.writeBigUInt64LE(BigInt.asUintN(64, mask));
    ptrace("SETSIGMASK", this.id, signalSet.length, signalSet);
  }

  /** Undefined for a SIGTRAP that was sent, not raised by the processor. */
  trapCause(): TrapCause | undefined {
    return TRAP_CAUSES[this.#signalCode() as keyof typeof TRAP_CAUSES];
  }

  /** Whether the signal that it is stopped for was raised by the instruction that it stands at. */
  isFaulting(signal: number): boolean {
    return FAULT_SIGNALS.has(signal) && this.#signalCode() > 0;
  }

  /** What a faulting instruction tried to reach. */
  faultAddress(): number {
    return Number(this.signalInfo().readBigUInt64LE(FAULT_ADDRESS));
  }

  /** All about the signal that it is stopped for, to deliver that at a later stop. */
  signalInfo(): Buffer {
    this.#signalCode();
    return Buffer.from(signalInfo);
  }

  setSignalInfo(info: Buffer): void {
    ptrace("SETSIGINFO", this.id, 0, info);
  }

  #signalCode(): number {
    ptrace("GETSIGINFO", this.id, 0, signalInfo);
    return signalInfo.readInt32LE(SIGNAL_CODE);
  }

  /** The thread that this one has just made; after exec, the id that this one had before. */
  eventThread(): number {
    ptrace("GETEVENTMSG", this.id, 0, signalInfo);
    return signalInfo.readUInt32LE();
  }

  /**
   * Breakpoints fill the slots from the first, and watchpoints from the last.
   * It writes only the debug registers that change: each write is slow in a virtual machine.
   */
  arm(addresses: readonly number[], watchpoints = NO_WATCHPOINTS): void {
    if (addresses === this.#armed && watchpoints === this.#watched) return;
    const isRewatching = watchpoints !== this.#watched && watchpoints.length + this.#watched.length > 0;
    // The kernel checks a new address against the length that its slot still has.
    if (isRewatching) ptrace("POKEUSER", this.id, DEBUG_CONTROL, 0);
    for (const [slot, address] of addresses.entries()) {
      if (address !== this.#armed[slot]) ptrace("POKEUSER", this.id, DEBUG_REGISTERS + slot * 8, address);
    }
    let control = 0b01010101 & ((1 << (2 * addresses.length)) - 1);
    for (const [index, { address, bytes }] of watchpoints.entries()) {
      const slot = BREAKPOINT_SLOTS - 1 - index;
      if (isRewatching) ptrace("POKEUSER", this.id, DEBUG_REGISTERS + slot * 8, address);
      control += 4 ** slot + (WATCH_CONDITIONS[bytes] ?? 0) * 16 ** (4 + slot);
    }
    if (isRewatching || addresses.length !== this.#armed.length) ptrace("POKEUSER", this.id, DEBUG_CONTROL, control);
    this.#armed = addresses;
    this.#watched = watchpoints;
  }

  /** Which of the watchpoints that it was armed with have just been hit. */
  hitWatchpoints(): Watchpoint[] {
    if (this.#watched.length === 0) return [];
    const status = peekUser(this.id, DEBUG_STATUS);
    return this.#watched.filter((_, index) => status & (1 << (BREAKPOINT_SLOTS - 1 - index)));
  }

  /** Leaves no trace in the debug registers: gdb would take the next signal for a late breakpoint, and ignore it. */
  detach(signal: number): void {
    this.arm([]);
    ptrace("POKEUSER", this.id, DEBUG_STATUS, 0);
    ptrace("DETACH", this.id, 0, signal);
  }

  get holdsSignal(): boolean {
    return this.#heldSignals.length > 0;
  }

  get heldSignal(): number | undefined {
    return this.#heldSignals[0];
  }

  takeHeldSignal(): number | undefined {
    return this.#heldSignals.shift();
  }

  /** Delivered at the next `proceed` that is not a step, which would otherwise end in the handler. */
  holdSignal(signal: number): void {
    this.#heldSignals.push(signal);
  }

  proceed(): void {
    if (this.stepping) this.stepOnce();
    else this.#restart(this.stopsAtSystemCalls ? "SYSCALL" : "CONT", this.#heldSignals.shift() ?? 0);
  }

  /** With a signal that has a handler, the step ends at the handler's first instruction. */
  stepOnce(signal = 0): void {
    this.#restart("SINGLESTEP", signal);
  }

  /** Leaves the thread suspended as it would be untraced, until SIGCONT. */
  staySuspended(): void {
    this.#restart("LISTEN", 0);
  }

  signalProcess(signal: NodeJS.Signals): void {
    unlessGone(() => process.kill(this.pid, signal));
  }

  interrupt(): void {
    unlessGone(() => ptrace("INTERRUPT", this.id));
  }

  #restart(request: Request, signal: number): void {
    this.running = true;
    this.isSuspended = request === "LISTEN";
    unlessGone(() => ptrace(request, this.id, 0, signal));
  }
}
