// upset's side of native/kernel/restore.c, which saves and restores the guest inside QEMU.
import type { Duplex } from "node:stream";
import type { KernelSpec } from "../../../schemas/kernel.js";
import type { Architecture } from "../arch/architecture.js";
import { Inbox, MachineLost } from "./inbox.js";

const ORDER = { save: 0, restore: 1, compare: 2, lookAhead: 3 };

/** Undefined if the guest can be restored in place, which keeps its translated code, given QEMU's internals. */
export function whyNotInPlace({ shortcuts }: KernelSpec, arch: Architecture): string | undefined {
  if (!shortcuts) return "--no-shortcuts is given";
  return arch.restoresInPlace ? undefined : `upset keeps no translations on ${arch.name}`;
}

/** Checkpoints are numbered in the order in which they are saved. Number 0 is the guest as it was saved at its boot. */
export class Restorer {
  readonly inbox = new Inbox<number>();
  readonly #socket: Duplex;
  #count = 0;

  constructor(socket: Duplex) {
    this.#socket = socket;
    socket.on("data", (answer: Buffer) => this.inbox.put(answer[0] as number));
  }

  get isReady(): boolean {
    return this.#count > 0;
  }

  /** For a guest that has run on from the last one. Undefined if there is no room for more. */
  async save(): Promise<number | undefined> {
    return (await this.#order(ORDER.save, this.#count)) ? this.#count++ : undefined;
  }

  async restore(checkpoint: number): Promise<void> {
    if (!(await this.#order(ORDER.restore, checkpoint)))
      throw new MachineLost("erred", "and did not restore the guest");
  }

  /** Whether RAM, processor and devices are all as they were then. */
  isAsAt(checkpoint: number): Promise<boolean> {
    return this.#order(ORDER.compare, checkpoint);
  }

  hasNoTimerWithin(instructions: number): Promise<boolean> {
    return this.#order(ORDER.lookAhead, instructions);
  }

  async #order(order: number, argument: number): Promise<boolean> {
    this.#socket.write(new Uint8Array(Uint32Array.of(order, argument).buffer));
    return (await this.inbox.take()) === 1;
  }
}
