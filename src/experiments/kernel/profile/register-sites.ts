import { UsageError } from "../../../host/errors.js";
import { hex } from "../../../host/hex.js";
import type { Norm } from "../../../schemas/kernel.js";
import { fittingMask } from "../registers.js";
import type { Session } from "../session.js";
import type { Profile } from "../spec.js";
import type { Testbed } from "../testbed.js";

interface Progress {
  /** Of the registers and bits that are still to be tried. */
  left: { name: string; bit: bigint }[];
  masks: Map<string, bigint>;
}

/** Goes on until all is tried, or a flip has had effects that undoing it did not undo. */
async function tryBits({ machine }: Session, { left, masks }: Progress): Promise<void> {
  // Into the kernel, where faults are made.
  machine.probe.holdAt(0, Infinity, 1);
  await machine.gdb.setBreakpoints([]);
  await machine.resume();
  const state = await machine.gdb.readAll(0);
  for (let next = left.pop(); next; next = left.pop()) {
    const { name, bit } = next;
    const value = await machine.register(0, name);
    await machine.setRegister(0, name, value ^ bit);
    if ((await machine.register(0, name)) === (value ^ bit)) masks.set(name, (masks.get(name) ?? 0n) | bit);
    await machine.setRegister(0, name, value);
    const isUndone = (await machine.register(0, name)) === value && (await machine.gdb.readAll(0)) === state;
    if (!isUndone) return;
  }
}

/** The bits of each system register that read back flipped. QEMU ignores writes to many. */
export async function registerSites(testbed: Testbed, wanted: string[], norm: Norm): Promise<Profile["registers"]> {
  const { spec, arch } = testbed;
  if (wanted.length === 0) return {};
  if (spec.plant) return { [spec.plant.place]: "0x0" };

  const progress: Progress = { left: [], masks: new Map() };
  await testbed.inSession(norm, async ({ machine }) => {
    for (const name of wanted) {
      const bits = Array.from({ length: await machine.bitsOf(name) }, (_, index) => 1n << BigInt(index));
      progress.left.push(
        ...bits.filter((bit) => bit & (arch.systemRegisters[name] ?? 0n)).map((bit) => ({ name, bit })),
      );
    }
  });
  while (progress.left.length > 0) await testbed.inSession(norm, (session) => tryBits(session, progress));
  if (progress.masks.size === 0) throw new UsageError(`QEMU lets no bit of ${wanted.join(", ")} change`);
  return Object.fromEntries(fittingMask(spec, [...progress.masks].reverse()).map(([name, mask]) => [name, hex(mask)]));
}
