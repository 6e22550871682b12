// From a branch that the two runs take differently to where they are at the same point again. A wrong guess at that
// point would make all later values look wrong, so there are only two: where every path from the branch leads, and
// the return from a call that both runs were in at the branch.
import type { Op } from "./code.js";

import type { Node } from "./graph.js";

/** It is below every return address. */
const AT_MEETING = -1;

/** How far one of the runs has got. */
class Way {
  /** Set once it stands at a point where the runs may meet: the slot that it has returned through, or `AT_MEETING`. */
  stop: number | undefined = undefined;
  /** Where the calls that it has made since the branch have their return addresses. */
  readonly #slots: number[] = [];

  /** Whether to stop before this instruction. */
  stopsAt(op: Op, meeting: number | null): boolean {
    if (op.address === meeting && this.stop === undefined && this.#slots.length === 0) this.stop = AT_MEETING;
    return this.stop !== undefined;
  }

  onCall(slot: number): void {
    this.#unwindTo(slot);
    this.#slots.push(slot);
  }

  onReturn(slot: number): void {
    if (this.#unwindTo(slot) !== slot && this.#slots.length === 0) this.stop = slot;
  }

  /** Calls further down than the slot have been left by an exception, or a `longjmp`. It gives the last that ends. */
  #unwindTo(slot: number): number | undefined {
    let last: number | undefined;
    while ((this.#slots.at(-1) ?? Infinity) <= slot) last = this.#slots.pop();
    return last;
  }
}

export class Stretch {
  readonly faulty = new Way();
  readonly twin = new Way();
  /** The twin's thread has ended, or cannot be kept up with. */
  isEndless = false;
  instructions = 0;

  constructor(
    /** What is written on the way gets its tag. */
    readonly node: Node,
    /** The address at which all paths from the branch meet, if they do. */
    public meeting: number | null,
    /** It is not while the runs differ for some other reason, such as the time, and have touched nothing wrong. */
    public isOfFault: boolean,
    /** No other has it. An instruction's registers need marking only once for each. */
    public serial: number,
  ) {}

  /** Once both ways have stopped. If they are not at the same point, it lets the one that is behind go on. */
  hasEnded(faultyOp: Op, twinOp: Op): boolean {
    const { faulty, twin } = this;
    const [mine = 0, other = 0] = [faulty.stop, twin.stop];
    if (mine === other && faultyOp === twinOp) return true;
    this.meeting = null;
    if (mine <= other) faulty.stop = undefined;
    if (other <= mine) twin.stop = undefined;
    return false;
  }
}
