// Some code leads nowhere on one core, and is slow to emulate: the zeros that QEMU reads where there is no memory, a
// loop that waits, as for a spinlock, and a handler of exceptions that itself faults. The limit on QEMU's processor
// time would end such runs late, and at another place every time.
import type { Norm } from "../../schemas/kernel.js";
import type { Session } from "./session.js";

/** About as many in a row as that limit allows. */
const MOST_OUTSIDE_MEMORY = 500_000;
/** In all. That is long enough for a timer's interrupt, whose handler may yet crash. */
const MOST_WAITING = 5_000_000;
/** In a row. Shorter waits are part of the kernel's work. */
export const LONG_WAIT = 100_000;
/** The handler never returns. It runs again each time that its own faults have used up its stack. */
const MOST_DOUBLE_FAULTS = 100;
const PAGING = 1n << 31n;
/** A PC has neither memory nor a device here, nor for some way above. That is where switching paging off leads. */
const VOID = { start: 0x80000000n, end: 0xf0000000n };

/** `reached` is a limit of its own. `foreseen` is a shortcut: the run would go on like this until it reached one. */
export type Hang = "reached" | "foreseen";

/** Tells that a guest's one core has been in such code for too long, or is sure to be. */
export class Futility {
  readonly #session: Session;
  readonly #waitsAnyway: boolean;
  readonly #mostExceptions: number;
  #registers: string | undefined;

  constructor(session: Session, { hasLongWaits = false }: Norm) {
    this.#session = session;
    this.#waitsAnyway = hasLongWaits;
    const { probe, cpus, arch } = session.machine;
    this.#mostExceptions = (cpus === 1 ? arch.mostExceptionsInRow : undefined) ?? Infinity;
    probe.holdAtDoubleFault(MOST_DOUBLE_FAULTS);
    if (this.#mostExceptions < Infinity) probe.holdAtExceptionsInRow(this.#mostExceptions);
  }

  /** To be asked at every stop. */
  async hang(): Promise<Hang | undefined> {
    const { probe } = this.#session.machine;
    if (probe.exceptionsInRow() >= this.#mostExceptions) return "reached";
    const { isHeld, isWaiting, inRow } = probe.futileCode();
    if (isHeld && !isWaiting && inRow >= MOST_OUTSIDE_MEMORY) return "reached";
    return (await this.#isForeseen()) ? "foreseen" : undefined;
  }

  async #isForeseen(): Promise<boolean> {
    const { machine } = this.#session;
    if (machine.probe.doubleFaults() >= MOST_DOUBLE_FAULTS) return true;
    const { isHeld, isWaiting, inRow, inAll } = machine.probe.futileCode();
    if (!isHeld) return false;
    if (!isWaiting) return (await machine.hasNoTimerWithin(MOST_OUTSIDE_MEMORY - inRow)) && this.#isInVoid();
    // A loop that counts or reads the clock, such as a delay, changes its registers.
    const earlier = this.#registers;
    this.#registers = await machine.gdb.readAll(0);
    if (this.#waitsAnyway || inRow < LONG_WAIT || this.#registers !== earlier) return false;
    return (
      inAll >= MOST_WAITING || ((await machine.arch.hasInterruptsOff?.((name) => machine.register(0, name))) ?? false)
    );
  }

  async #isInVoid(): Promise<boolean> {
    const pc = await this.#session.pc(0);
    return pc >= VOID.start && pc < VOID.end && ((await this.#session.machine.register(0, "cr0")) & PAGING) === 0n;
  }
}
