import type { Change, FaultRecord } from "../../../schemas/kernel.js";

/** When an injector next needs the guest to stop. */
export interface StopRequest {
  cpu: number;
  time?: number;
  kernelTime?: number;
}

/** The making of one fault in one run, and the following of what becomes of it. */
export interface Injector {
  /** Whether the fault has been put into the machine. */
  readonly isMade: boolean;
  nextStop(): StopRequest | undefined;
  breakpoint?(): bigint | undefined;
  /** At every stop. `trap` is where a core stands at a breakpoint. True if that was this injector's to deal with. */
  onStop(trap?: { cpu: number; pc: bigint }): Promise<boolean>;
  /** Each core's count when the fault was activated, or when a register was changed. */
  activatedAt(): number[] | undefined;
  /** For a run that went differently though no use of any fault was seen. Gives the counts when it was made. */
  blame?(): number[] | undefined;
  /** Whether memory still holds what the fault made of it. */
  isInMemory?(): boolean;
  /** For a fault that has not been made, and that the probe would still make by itself. */
  withdraw?(): Promise<void> | void;
  record(): FaultRecord;
}

export function changed(bytes: Buffer, { keep, flip }: Change): Buffer {
  const [kept, flipped] = [Buffer.from(keep, "hex"), Buffer.from(flip, "hex")];
  return Buffer.from(bytes.map((byte, i) => (byte & (kept[i] ?? 0xff)) ^ (flipped[i] ?? 0)));
}

export function lengthOf({ flip }: Change): number {
  return flip.length / 2;
}
