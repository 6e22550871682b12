import { hex } from "../../../host/hex.js";
import type { Machine } from "../qemu/machine.js";

/** A copy, which stays as it is when the guest runs on. */
export function bytesAt({ ram }: Machine, physical: number, length: number): Buffer {
  return Buffer.from(ram.subarray(physical, physical + length));
}

export function isInRam({ ram }: Machine, physical: number, bytes: Buffer): boolean {
  return bytes.compare(ram, physical, physical + bytes.length) === 0;
}

/** Writes to the guest's memory, and reads it back. */
export async function writeChecked(machine: Machine, physical: number, bytes: Buffer): Promise<void> {
  await machine.writeMemory(physical, bytes);
  if (!isInRam(machine, physical, bytes))
    throw new Error(`QEMU did not write to the physical address ${hex(physical)}`);
}
