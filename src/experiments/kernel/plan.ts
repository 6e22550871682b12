import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { pick, type Rng } from "../../campaign/seeds.js";
import { hex } from "../../host/hex.js";
import type {
  Change,
  CodeFault,
  DataFault,
  Fault,
  KernelSpec,
  Place,
  Plan,
  RegisterFault,
  Target,
} from "../../schemas/kernel.js";
import { ALL_BITS, type Architecture } from "./arch/architecture.js";
import { ARCHITECTURES } from "./arch/architectures.js";
import { bytesOf, maskBytes } from "./bytes.js";
import { bytesAt, firstUseOf } from "./first-use.js";
import { lengthOf } from "./injectors/injector.js";
import { PAGE } from "./qemu/probe.js";
import type { Profile } from "./spec.js";

interface Draw {
  spec: KernelSpec;
  arch: Architecture;
  profile: Profile;
  rng: Rng;
  cpu: number;
}

/** The user's mask, or else neighbouring bits anywhere in a value of `length` bytes. */
function changeIn({ spec, arch, rng }: Draw, length: number): Change {
  if (spec.plant) return { keep: "0".repeat(spec.plant.value.length), flip: spec.plant.value };
  const bits = Math.min(spec.bits, 8 * length);
  const mask = spec.mask
    ? BigInt(spec.mask)
    : ((1n << BigInt(bits)) - 1n) << BigInt(uniformInt(rng, 0, 8 * length - bits));
  return { keep: "ff".repeat(length), flip: bytesOf(mask, length, arch).toString("hex") };
}

/** Only the bytes that change count for activation. */
function trimmed(change: Change): Change & { offset: number } {
  const bytes = (change.flip.match(/../g) ?? []).map(
    (flip, i) => flip !== "00" || !change.keep.startsWith("ff", 2 * i),
  );
  const [offset, end] = [bytes.indexOf(true), bytes.lastIndexOf(true) + 1];
  return { offset, keep: change.keep.slice(2 * offset, 2 * end), flip: change.flip.slice(2 * offset, 2 * end) };
}

function placeAt({ imageBase, modulePages }: Profile, physical: number): Place {
  const page = modulePages?.[physical - (physical % PAGE)];
  return {
    address: hex(page ? BigInt(page) + BigInt(physical % PAGE) : BigInt(imageBase) + BigInt(physical)),
    physical,
  };
}

function codeFault(draw: Draw): CodeFault {
  const { profile, rng, cpu } = draw;
  const [physical, length, time, blockTime] = pick(rng, profile.code);
  const firstUse = time < 0 ? null : { how: "executed" as const, time, blockTime, pc: physical };
  const fault = { target: "code" as const, cpu, ...placeAt(profile, physical), ...changeIn(draw, length) };
  return profile.norm.isExact ? { ...fault, forecast: firstUse } : fault;
}

/** A planted fault is made at the first. */
function momentOf({ spec, profile, rng, cpu }: Draw): number {
  const { moments, norm } = profile;
  if (spec.plant) return moments[0]?.time ?? 1;
  return moments.length > 0 ? pick(rng, moments).time : uniformInt(rng, 1, Math.max(1, norm.times[cpu] ?? 1));
}

function traced({ spec, profile }: Draw, fault: DataFault & { place: Place }): DataFault {
  const bytes = [profile, fault.moment, fault.place.physical, lengthOf(fault)] as const;
  const firstUse = firstUseOf(...bytes);
  // With --on-access, the first use only triggers the fault.
  return firstUse === undefined || (firstUse && spec.onAccess)
    ? fault
    : { ...fault, forecast: firstUse, before: bytesAt(...bytes) };
}

function dataFault(draw: Draw): DataFault {
  const { spec, profile, arch, rng, cpu } = draw;
  const moment = momentOf(draw);
  let left = uniformInt(rng, 0, profile.data.reduce((sum, { start, end }) => sum + end - start, 0) - 1);
  const span = profile.data.find(({ start, end }) => {
    left -= end - start;
    return left < 0;
  }) as Profile["data"][number];
  const byte = span.end + left;
  const word = byte - (byte % arch.wordBytes);
  // The ends of a range can leave a part of a word that is too small for the mask.
  const least = maskBytes(spec);
  const start = spec.plant ? span.start : Math.min(Math.max(word, span.start), span.end - least);
  const length = Math.max(least, Math.min(word + arch.wordBytes, span.end) - start);
  const { offset, ...change } = trimmed(changeIn(draw, length));
  return traced(draw, { target: "data", cpu, moment, place: placeAt(profile, start + offset), ...change });
}

function stackFault(draw: Draw): DataFault {
  const { profile, arch, rng, cpu } = draw;
  const moment = momentOf(draw);
  const { offset, ...change } = trimmed(changeIn(draw, arch.wordBytes));
  const stacks = profile.moments.find(({ time }) => time === moment)?.stacks;
  if (!stacks) return { target: "stack", cpu, moment, place: { height: uniformFloat64(rng), offset }, ...change };

  const { task, start, bytes, pages } = pick(rng, stacks);
  const height = arch.wordBytes * uniformInt(rng, 0, bytes / arch.wordBytes - 1) + offset;
  const inPages = Number(BigInt(start) % BigInt(PAGE)) + height;
  const physical = (pages[Math.floor(inPages / PAGE)] as number) + (inPages % PAGE);
  const place = { address: hex(BigInt(start) + BigInt(height)), physical };
  return traced(draw, { target: "stack", cpu, moment, task, place, ...change });
}

/** Of the bits that a register has, which need not be next to each other. */
function neighboursIn({ spec, rng }: Draw, own: bigint): bigint {
  const bits = [...own.toString(2)].map((_, index) => 1n << BigInt(index)).filter((bit) => bit & own);
  const first = uniformInt(rng, 0, Math.max(0, bits.length - spec.bits));
  return bits.slice(first, first + spec.bits).reduce((all, bit) => all | bit);
}

function registerFault(draw: Draw): RegisterFault {
  const { spec, arch, profile, rng, cpu } = draw;
  const moment = uniformInt(rng, 1, Math.max(1, profile.norm.kernelTimes[cpu] ?? 1));
  const [register, own] = pick(rng, Object.entries(profile.registers));
  const fault = { target: "register" as const, cpu, moment, register };
  const [base, ...rest] = arch.hiddenRegisters?.[register] ?? [];
  // In a register of several parts, only the first is planted.
  const unplanted = base && rest.length > 0 ? (ALL_BITS >> BigInt(base.bits)) << BigInt(base.bits) : 0n;
  if (spec.plant) return { ...fault, keep: hex(unplanted), flip: `0x${spec.plant.value}` };
  const keep = hex(BigInt.asUintN(64, ALL_BITS) | unplanted);
  return { ...fault, keep, flip: spec.mask ?? hex(neighboursIn(draw, BigInt(own))) };
}

const DRAWS: Record<Target, (draw: Draw) => Fault> = {
  code: codeFault,
  stack: stackFault,
  data: dataFault,
  register: registerFault,
};

/** The run's target, and how many runs of that target come before it. */
function turnOf({ targets }: KernelSpec, index: number): [Target, number] {
  let left = index;
  for (const { name, runs } of targets) {
    if (runs !== undefined && left < runs) return [name, left];
    left -= runs ?? 0;
  }
  return [targets[index % targets.length]?.name as Target, Math.floor(index / targets.length)];
}

export function planRun(spec: KernelSpec, profile: Profile, index: number, rng: Rng): Plan {
  const [target, turn] = turnOf(spec, index);
  const cpus = spec.faultCpus[turn % spec.faultCpus.length] ?? [uniformInt(rng, 0, spec.cpus - 1)];
  const arch = ARCHITECTURES[spec.arch];
  return { target, faults: cpus.map((cpu) => DRAWS[target]({ spec, arch, profile, rng, cpu })) };
}

/** Whether the trace has shown that the run's fault is never used, so that the run need not be made. */
export function isSettled({ shortcuts, flip }: KernelSpec, { faults: [fault] }: Plan): boolean {
  return shortcuts && flip && fault?.target !== "register" && fault?.forecast === null;
}
