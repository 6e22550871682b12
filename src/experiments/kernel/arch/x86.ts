// What x86_64 and i386 share.

import { createRequire } from "node:module";
import { GDB } from "../../../host/gdb.js";
import type { Requirement } from "../../../host/requirements.js";
import type { KernelMemory } from "../guest/memory.js";
import { qemuRequirement } from "../qemu/version.js";
import {
  ALL_BITS,
  type Architecture,
  allBitsOf,
  type ChainEntry,
  type Death,
  type Frame,
  type FramePlaces,
  type Instruction,
  type Oops,
  returnTo,
  type StateField,
} from "./architecture.js";
import { CAUSE } from "./causes.js";

const require = createRequire(import.meta.url);

/** The vapic device reads RAM while a snapshot loads, before that has been put back. */
export const PC = ["-M", "pc", "-global", "apic-common.vapic=off"];
/** Of the flags, TF, IF, IOPL, NT, RF, VM, AC, VIF, VIP and ID. The others are a program's own. */
export const SYSTEM_REGISTERS = { cr0: 0xe005003fn, cr2: ALL_BITS, cr4: ALL_BITS, eflags: 0x3f7300n };
/** Of dr6 and dr7, the bits that are not reserved. dr4 and dr5 are older names for them. */
export const HIDDEN_REGISTERS = {
  ...allBitsOf("idtr gdtr ldtr tr dr0 dr1 dr2 dr3"),
  ...{ dr4: 0xe00fn, dr5: 0xffff23ffn, dr6: 0xe00fn, dr7: 0xffff23ffn },
};
const NULL_PAGE = 4096n;
const INTERRUPT_FLAG = 1n << 9n;
const HOT_BYTES = 64;
const PADDING = /^(int3|nop|xchg %ax,%ax|lea.* \(?(0x0)?\(%e[sd]i.*%e[sd]i$)/;

const EXCEPTIONS = [
  ...["divide_error", "debug", "int3", "overflow", "bounds", "invalid_op", "device_not_available", "double_fault"],
  ...["invalid_tss", "segment_not_present", "stack_segment", "general_protection", "page_fault"],
  ...["coprocessor_error", "alignment_check", "simd_coprocessor_error", "machine_check"],
];

/** Both the console and the titles that the crash handler is given. Linux 6.12 prints `Oops: ` before each title. */
const CAUSES: [RegExp, string][] = [
  [/stack guard page/, CAUSE.stackOverflow],
  [/kernel NULL pointer dereference/, "NULL pointer"],
  [/unable to handle page fault|^Oops(: Oops)?(: \d|$)|^(Oops: )?Bad pagetable/, "bad paging"],
  [/^(Oops: )?invalid opcode|^kernel BUG at/, "invalid instruction"],
  [/^(Oops: )?(segment-related )?general protection fault/, "general protection fault"],
  [/^(Oops: )?invalid TSS/, "invalid TSS"],
  [/^(Oops: )?divide error/, "divide error"],
  [/^(Oops: )?bounds/, "bounds trap"],
];

function disassemble(bits: number, code: Buffer, address: bigint): Instruction[] {
  // It is slow to load, and only workers need it.
  const iced: typeof import("iced-x86") = require("iced-x86");
  const { Decoder, DecoderOptions, Formatter, FormatterSyntax } = iced;
  const decoder = new Decoder(bits, code, DecoderOptions.None);
  const formatter = new Formatter(FormatterSyntax.Gas);
  const instruction = new iced.Instruction();
  Object.assign(formatter, { uppercaseHex: false, ripRelativeAddresses: true, smallHexNumbersInDecimal: false });
  decoder.ip = address;
  const all: Instruction[] = [];
  for (let offset = 0; decoder.canDecode; offset += instruction.length) {
    decoder.decodeOut(instruction);
    all.push({ offset, length: instruction.length, text: formatter.format(instruction) });
  }
  for (const object of [decoder, formatter, instruction]) object.free();
  return all;
}

/** By frame pointers. At a function's first instruction, the return address is still on top of the stack. */
export function* unwindByFramePointer({ pc, sp, link }: Frame, memory: KernelMemory): Generator<ChainEntry> {
  const word = BigInt(memory.arch.wordBytes);
  yield { pc };
  if (memory.symbols.locate(pc)?.offset === 0) yield returnTo(memory.word(sp));
  // An odd one marks the registers that an interrupt saved.
  for (let fp: bigint | undefined = link; fp && fp % 2n === 0n; fp = memory.word(fp))
    yield returnTo(memory.word(fp + word));
}

/** Linux 6.2 to 6.14 keep them in a structure, whose every word is taken for one. */
export function interruptStackPointers(memory: KernelMemory, cpu: number): bigint[] {
  const { wordBytes } = memory.arch;
  const hot = memory.perCpu("pcpu_hot", cpu);
  const places = hot
    ? Array.from({ length: HOT_BYTES / wordBytes }, (_, index) => hot + BigInt(index * wordBytes))
    : ["hardirq_stack_ptr", "softirq_stack_ptr"].map((name) => memory.perCpu(name, cpu));
  return places.flatMap((place) => memory.word(place) ?? []);
}

/** `slots` are places in `struct pt_regs`. */
async function deathOf(slots: FramePlaces<number>, oops: Oops, memory: KernelMemory): Promise<Death | undefined> {
  const frame = memory.frameIn(oops.saved, slots);
  const cause = CAUSES.find(([pattern]) => pattern.test(oops.title))?.[1] ?? CAUSE.badTrap;
  if (!frame || cause !== "bad paging") return frame && { cause, frame };
  const address = await oops.register("cr2");
  return { cause: address < NULL_PAGE ? "NULL pointer" : cause, frame, address };
}

/** A table's register is its base and its limit. ldtr and tr also have the selector that they were loaded from. */
function hiddenRegisters(bits: number): Architecture["hiddenRegisters"] {
  const table = (name: string, limitBits = 16): StateField[] => [
    { name: `env.${name}.base`, bits },
    { name: `env.${name}.limit`, bits: limitBits },
  ];
  const segment = (name: string): StateField[] => [...table(name, 32), { name: `env.${name}.selector`, bits: 16 }];
  const debug = [0, 1, 2, 3, 6, 7, 6, 7].map((index, number) => [`dr${number}`, [{ name: "env.dr", index, bits }]]);
  return {
    idtr: table("idt"),
    gdtr: table("gdt"),
    ldtr: segment("ldt"),
    tr: segment("tr"),
    ...Object.fromEntries(debug),
  };
}

export function qemuFor(name: string): Requirement {
  return qemuRequirement(name, "qemu-system-x86");
}

type Shared =
  | "gdb"
  | "isBigEndian"
  | "kernelLine"
  | "exceptionEntries"
  | "crashHandlers"
  | "causesByConsole"
  | "hiddenRegisters"
  | "registerAliases"
  | "longestInstruction";

export function x86(
  bits: 32 | 64,
  slots: FramePlaces<number>,
): Pick<
  Architecture,
  | Shared
  | "restoresInPlace"
  | "doubleFaultHandlers"
  | "hasInterruptsOff"
  | "wordBytes"
  | "deathOf"
  | "sitesIn"
  | "disassemble"
> {
  return {
    wordBytes: bits / 8,
    isBigEndian: false,
    restoresInPlace: true,
    hiddenRegisters: hiddenRegisters(bits),
    registerAliases: ["dr4", "dr5"],
    longestInstruction: 15,
    gdb: GDB,
    kernelLine: "console=ttyS0 earlyprintk=ttyS0 no_timer_check",
    exceptionEntries: (memory) => memory.physicalOfAll(EXCEPTIONS.map((name) => `asm_exc_${name}`)),
    doubleFaultHandlers: ["asm_exc_double_fault"],
    hasInterruptsOff: async (register) => ((await register("eflags")) & INTERRUPT_FLAG) === 0n,
    crashHandlers: ["die", "__die", "die_addr"],
    deathOf: (oops, memory) => deathOf(slots, oops, memory),
    causesByConsole: CAUSES,
    disassemble: (code, address) => disassemble(bits, code, address),
    sitesIn(code: Buffer): Instruction[] {
      const all = disassemble(bits, code, 0n);
      // Hardened kernels put an int3, which never runs, after every return.
      return all
        .slice(0, all.findLastIndex(({ text }) => !PADDING.test(text)) + 1)
        .filter(({ text }) => text !== "int3");
    },
  };
}
