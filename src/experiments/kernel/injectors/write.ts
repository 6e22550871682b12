import { hex } from "../../../host/hex.js";
import type { Machine } from "../qemu/machine.js";

/** Writes to the guest's memory, and reads it back. */
export async function writeChecked(machine: Machine, physical: number, bytes: Buffer): Promise<void> {
  await machine.writeMemory(physical, bytes);
  if (bytes.compare(machine.ram, physical, physical + bytes.length) === 0) return;
  throw new Error(`QEMU did not write to the physical address ${hex(physical)}`);
}
