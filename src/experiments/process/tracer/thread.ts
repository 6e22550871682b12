import { readFileSync } from "node:fs";
import { codeOf } from "../../../host/errors.js";
import { ptrace, type Request } from "./ptrace.js";
import { Registers } from "./registers.js";

export const BREAKPOINT_SLOTS = 4;
const DEBUG_REGISTERS = 848;
const DEBUG_STATUS = DEBUG_REGISTERS + 6 * 8;
const DEBUG_CONTROL = DEBUG_REGISTERS + 7 * 8;

/** What raised a SIGTRAP, by its `si_code`. A step over a system call reports 1. */
const TRAP_CAUSES = { 1: "step", 2: "step", 4: "breakpoint", 6: "countdown", 128: "int3" } as const;
export type TrapCause = (typeof TRAP_CAUSES)[keyof typeof TRAP_CAUSES];

const signalInfo = Buffer.alloc(128);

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
  stepping = false;
  stopsAtSystemCalls = false;
  #armed: readonly number[] = [];
  #heldSignals: number[] = [];

  constructor(
    readonly id: number,
    readonly pid: number,
  ) {}

  /** Its scheduler state, such as R or S, and the core that it last ran on. Undefined once it has ended. */
  status(): { state: string; core: number } | undefined {
    try {
      const stat = readFileSync(`/proc/${this.pid}/task/${this.id}/stat`, "latin1");
      const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return { state: fields[0] ?? "", core: Number(fields[36]) };
    } catch {
      return undefined;
    }
  }

  registers(): Registers {
    const registers = new Registers();
    ptrace("GETREGS", this.id, 0, registers.bytes);
    return registers;
  }

  setRegisters(registers: Registers): void {
    ptrace("SETREGS", this.id, 0, registers.bytes);
  }

  /** Undefined for a SIGTRAP that was sent, not raised by the processor. */
  trapCause(): TrapCause | undefined {
    ptrace("GETSIGINFO", this.id, 0, signalInfo);
    return TRAP_CAUSES[signalInfo.readInt32LE(8) as keyof typeof TRAP_CAUSES];
  }

  /** The thread that this one has just made. */
  newChild(): number {
    ptrace("GETEVENTMSG", this.id, 0, signalInfo);
    return signalInfo.readUInt32LE();
  }

  /** Writes only the debug registers that change: each write is slow in a virtual machine. */
  arm(addresses: readonly number[]): void {
    if (addresses === this.#armed) return;
    for (const [slot, address] of addresses.entries()) {
      if (address !== this.#armed[slot]) ptrace("POKEUSER", this.id, DEBUG_REGISTERS + slot * 8, address);
    }
    if (addresses.length !== this.#armed.length) {
      const enableBits = 0b01010101 & ((1 << (2 * addresses.length)) - 1);
      ptrace("POKEUSER", this.id, DEBUG_CONTROL, enableBits);
    }
    this.#armed = addresses;
  }

  /** Leaves no trace in the debug registers: gdb would take the next signal for a late breakpoint, and ignore it. */
  detach(signal: number): void {
    this.arm([]);
    ptrace("POKEUSER", this.id, DEBUG_STATUS, 0);
    ptrace("DETACH", this.id, 0, signal);
  }

  /** Delivered at the next `proceed` that is not a step, which would otherwise end in the handler. */
  holdSignal(signal: number): void {
    this.#heldSignals.push(signal);
  }

  proceed(): void {
    if (this.stepping) this.#restart("SINGLESTEP", 0);
    else this.#restart(this.stopsAtSystemCalls ? "SYSCALL" : "CONT", this.#heldSignals.shift() ?? 0);
  }

  /** Leaves the thread suspended as it would be untraced, until SIGCONT. */
  staySuspended(): void {
    this.#restart("LISTEN", 0);
  }

  interrupt(): void {
    unlessGone(() => ptrace("INTERRUPT", this.id));
  }

  #restart(request: Request, signal: number): void {
    this.running = true;
    unlessGone(() => ptrace(request, this.id, 0, signal));
  }
}
