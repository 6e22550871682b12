// What ppc and ppc64le share.
import type { KernelMemory } from "../guest/memory.js";
import { qemuRequirement } from "../qemu/version.js";
import {
  type Architecture,
  type ChainEntry,
  type Death,
  type Frame,
  type Oops,
  type Range,
  returnTo,
} from "./architecture.js";
import { CAUSE } from "./causes.js";
import { crossTools, GDB_MULTIARCH } from "./cross-tools.js";
import { fixedWidth } from "./fixed-width.js";

/** Places in `struct pt_regs`. */
const SAVED = { sp: 1, pc: 32, msr: 33, link: 36, trap: 40, dar: 41, dsisr: 42 };
/** In DSISR after a data access, and in the saved MSR after a fetch. */
const PROTECTION_FAULT = 0x08000000n;
const TRAP = { data: 0x300, dataSegment: 0x380, fetch: 0x400, fetchSegment: 0x480 };

const CAUSES_BY_TRAP: Record<number, string> = {
  ...Object.fromEntries(Object.values(TRAP).map((trap) => [trap, "bad area"])),
  512: "machine check",
  1536: "alignment",
  1792: "illegal instruction",
  3648: "illegal instruction",
};

const CAUSES_BY_CONSOLE: [RegExp, string][] = [
  [/Bad kernel stack pointer|Kernel stack overflow/i, CAUSE.stackOverflow],
  [/unaligned access|Exception in kernel mode, sig: 7/, "alignment"],
  [/Kernel NULL pointer dereference|Unable to handle|Kernel access of bad area, sig: 11/, "bad area"],
  [/Kernel access of bad area, sig: 7/, "bus error"],
  [/Exception in kernel mode, sig: [45]|^kernel BUG at/, "illegal instruction"],
  [/Machine check/i, "machine check"],
];

async function deathOf({ saved }: Oops, memory: KernelMemory): Promise<Death | undefined> {
  const frame = memory.frameIn(saved, SAVED);
  if (!frame) return undefined;
  const slot = (index: number): bigint => memory.word(saved + BigInt(index * memory.arch.wordBytes)) ?? 0n;
  const trap = Number(slot(SAVED.trap) & 0xffe0n);
  const cause = CAUSES_BY_TRAP[trap] ?? CAUSE.badTrap;
  if (cause !== "bad area") return { cause, frame };
  const isFetch = trap >= TRAP.fetch;
  const isProtected =
    [TRAP.data, TRAP.fetch].includes(trap) && slot(isFetch ? SAVED.msr : SAVED.dsisr) & PROTECTION_FAULT;
  return { cause: isProtected ? "bus error" : cause, frame, address: isFetch ? frame.pc : slot(SAVED.dar) };
}

/** Each frame begins with the address of its caller's, which holds the return address `linkOffset` further on. */
function* unwind(linkOffset: bigint, { pc, sp, link }: Frame, memory: KernelMemory): Generator<ChainEntry> {
  let next = memory.word(sp);
  yield { pc };
  // The link register names the caller until the function has saved it and made a call of its own.
  if (!memory.symbols.returnsInto(link, pc) && link !== memory.word(next && next + linkOffset)) yield returnTo(link);
  for (; next; next = memory.word(next)) yield returnTo(memory.word(next + linkOffset));
}

/** The stacks that an array of pointers, one for each core, leads to. */
export function interruptStacks(memory: KernelMemory, cpu: number): Range[] {
  const { wordBytes, stackBytes } = memory.arch;
  return ["hardirq_ctx", "softirq_ctx"].map((name) => {
    const array = memory.symbols.find(name);
    const start = memory.word(array && array + BigInt(cpu * wordBytes)) ?? 0n;
    return { start, end: start + BigInt(stackBytes) };
  });
}

type Variant = Pick<Architecture, "qemu" | "toolPrefix" | "wordBytes" | "isBigEndian" | "kernelBase">;
type Shared =
  keyof Variant | "gdb" | "requirements" | "physical" | "frameRegisters" | "argumentRegisters" | "crashHandlers";

export function powerpc(
  variant: Variant,
  debianName: string,
): Pick<
  Architecture,
  Shared | "deathOf" | "causesByConsole" | "unwind" | "longestInstruction" | "sitesIn" | "disassemble"
> {
  const { qemu, toolPrefix, kernelBase, wordBytes, isBigEndian } = variant;
  return {
    ...variant,
    requirements: [qemuRequirement(qemu, "qemu-system-ppc"), ...crossTools(toolPrefix, debianName)],
    gdb: GDB_MULTIARCH,
    physical: (address, { ram }) =>
      address >= kernelBase && address - kernelBase < ram.length ? Number(address - kernelBase) : undefined,
    frameRegisters: { pc: "pc", sp: "r1", link: "lr" },
    argumentRegisters: ["r3", "r4"],
    crashHandlers: ["die", "die_mce"],
    deathOf,
    causesByConsole: CAUSES_BY_CONSOLE,
    unwind: (frame, memory) => unwind(wordBytes === 8 ? 16n : 4n, frame, memory),
    ...fixedWidth(toolPrefix, [
      "-m",
      wordBytes === 8 ? "powerpc:common64" : "powerpc:common",
      isBigEndian ? "-EB" : "-EL",
    ]),
  };
}
