// A fault in memory, as its record gives it.

import type { CodeFault, DataFault, FaultRecord } from "../../../schemas/kernel.js";
import type { ChainEntry, Instruction } from "../arch/architecture.js";
import { numberOf } from "../bytes.js";
import { PAGE } from "../qemu/probe.js";
import { locationOf } from "../record.js";
import type { Testbed } from "../testbed.js";
import { changed, lengthOf } from "./injector.js";

/** Enough for nearly every regrouping to come back into step. */
const CODE_WINDOW = 64;
const LONGEST_INSTRUCTION = 15;

function regrouped(before: Instruction[], after: Instruction[], changedBytes: number): [string[], string[]] {
  const isShared = ({ offset }: Instruction): boolean => after.some((other) => other.offset === offset);
  const end = before.find((each) => each.offset >= changedBytes && isShared(each))?.offset ?? CODE_WINDOW;
  const shown = (all: Instruction[]): string[] =>
    all.filter(({ offset }) => offset < Math.min(end, CODE_WINDOW - LONGEST_INSTRUCTION)).map(({ text }) => text);
  return [shown(before), shown(after)];
}

/** `chain` is where the fault was activated. */
export function codeRecord(
  { arch, saved, symbols }: Testbed,
  fault: CodeFault,
  chain: ChainEntry[] | undefined,
): FaultRecord {
  const address = BigInt(fault.address);
  // The page after a module's code may not be mapped.
  const code = saved.bytes(address, CODE_WINDOW) ?? (saved.bytes(address, PAGE - (fault.physical % PAGE)) as Buffer);
  const damaged = changed(code, fault);
  const listings = [code, damaged].map((bytes) => arch.disassemble(bytes, address)) as [Instruction[], Instruction[]];
  const [before, after] = regrouped(...listings, lengthOf(fault));
  return {
    cpu: fault.cpu,
    ...locationOf(chain ?? [{ pc: address }], symbols),
    address: fault.address,
    before: `0x${code.toString("hex", 0, lengthOf(fault))}`,
    after: `0x${damaged.toString("hex", 0, lengthOf(fault))}`,
    instruction: before[0],
    instructions_before: before,
    instructions_after: after,
  };
}

export interface Made {
  address: string;
  task: string | undefined;
  before: Buffer;
}

/** `made` is undefined for a fault whose moment never came. */
export function dataRecord(
  testbed: Testbed,
  fault: DataFault,
  made: Made | undefined,
  chain: ChainEntry[] = [],
): FaultRecord {
  const place = { cpu: fault.cpu, ...locationOf(chain, testbed.symbols) };
  if (!made) return { ...place, before: null, after: null };
  const { address, task, before } = made;
  const shown = (bytes: Buffer): string =>
    `0x${numberOf(bytes, testbed.arch)
      .toString(16)
      .padStart(2 * bytes.length, "0")}`;
  const owner = task === undefined ? { symbol: testbed.symbols.describe(BigInt(address)) } : { task };
  return { ...place, address, ...owner, before: shown(before), after: shown(changed(before, fault)) };
}

/** For a fault that the trace shows is never used. */
export function settledRecord(testbed: Testbed, fault: CodeFault | DataFault): FaultRecord {
  const unused = { activation: null, activated_cpu: null };
  if (fault.target === "code") return { ...codeRecord(testbed, fault, undefined), ...unused };
  if ("height" in fault.place) throw new Error("a fault with no address cannot be settled");
  const { address, physical } = fault.place;
  const saved = testbed.saved.ram.subarray(physical, physical + lengthOf(fault));
  const before = fault.before === undefined ? saved : Buffer.from(fault.before, "hex");
  return {
    ...dataRecord(testbed, fault, { address, task: fault.task, before }),
    ...(testbed.spec.onAccess && { trigger: null }),
    ...unused,
  };
}
