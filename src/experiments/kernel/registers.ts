import { UsageError } from "../../host/errors.js";
import { hex } from "../../host/hex.js";
import type { KernelSpec } from "../../schemas/kernel.js";
import type { Architecture } from "./arch/architecture.js";

/** The registers that a campaign may draw from. It refuses one that the architecture lacks. */
export function wantedRegisters(spec: KernelSpec, arch: Architecture): string[] {
  if (!spec.targets.some(({ name }) => name === "register")) return [];
  const named = spec.plant ? [spec.plant.place] : spec.registers;
  const known = Object.keys(arch.systemRegisters);
  const unknown = named.find((name) => !known.includes(name));
  if (unknown) throw new UsageError(`${arch.name} has no system register ${unknown}. It has: ${known.join(" ")}`);
  return named.length > 0 ? named : known.filter((name) => !arch.registerAliases?.includes(name));
}

/** With --mask, only those in which all of its bits can be flipped. A register that the user has named must be one. */
export function fittingMask(spec: KernelSpec, bits: [string, bigint][]): [string, bigint][] {
  const mask = BigInt(spec.mask ?? 0);
  const fitting = bits.filter(([, each]) => (mask & ~each) === 0n);
  const [name, own] = bits.find((each) => !fitting.includes(each)) ?? [];
  if (own === undefined || (fitting.length > 0 && spec.registers.length === 0)) return fitting;
  if (spec.registers.length === 0)
    throw new UsageError(`--mask ${spec.mask} is wider than every register of ${spec.arch}`);
  throw new UsageError(
    `--mask ${spec.mask} is wider than ${name}, or has bits that it lacks. Its bits are ${hex(own)}.`,
  );
}
