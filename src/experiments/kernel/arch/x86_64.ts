import { program } from "../../../host/requirements.js";
import { lastAtMost } from "../../../host/sorted.js";
import type { KernelMemory } from "../guest/memory.js";
import { type Architecture, allBitsOf, type ChainEntry, type Frame, type Mark, type Range } from "./architecture.js";
import {
  HIDDEN_REGISTERS,
  interruptStackPointers,
  PC,
  qemuFor,
  SYSTEM_REGISTERS,
  unwindByFramePointer,
  x86,
} from "./x86.js";

const DIRECT_MAP = 0xffff888000000000n;
const IMAGE_MAP = 0xffffffff80000000n;
const ENTRY_AREA: Range = { start: 0xfffffe0000000000n, end: 0xfffffe8000000000n };
const STACK_BYTES = 16384;
const SAVED_SLOTS = { link: 4, pc: 16, sp: 19 };
const FRAME_MASK = 0x000ffffffffff000n;

function physical(address: bigint, memory: KernelMemory): number | undefined {
  const size = BigInt(memory.ram.length);
  const base = [IMAGE_MAP, DIRECT_MAP].find((each) => address >= each && address - each < size);
  if (base !== undefined) return Number(address - base);

  // The kernel's own tables, as a fault may have damaged cr3.
  const top = memory.symbols.find("init_top_pgt");
  if (top === undefined || address < DIRECT_MAP) return undefined;
  let table = top - IMAGE_MAP;
  for (let shift = 39n; table < size; shift -= 9n) {
    const entry = memory.ram.readBigUInt64LE(Number(table + ((address >> shift) & 511n) * 8n));
    if (!(entry & 1n)) return undefined;
    table = entry & FRAME_MASK;
    if (shift === 12n || entry & 0x80n) return Number(table + (address & ((1n << shift) - 1n)));
  }
  return undefined;
}

/** How one instruction's caller is found. `base` and `linkBase` are ORC's numbers for registers. */
interface Orc {
  offset: bigint;
  linkOffset: bigint;
  base: number;
  linkBase: number;
  kind: number;
}

const ORC = { previousSp: 1, bp: 4, sp: 5, bpIndirect: 8, spIndirect: 9 };

/** Where the list of places begins, how long it is, and where the entries for them begin. A module has its own. */
function orcTablesFor(pc: bigint, { symbols }: KernelMemory): [bigint, number, bigint] | undefined {
  const sections = symbols.locate(pc)?.module?.sections;
  if (!sections) {
    const first = symbols.need("__start_orc_unwind_ip");
    return [first, Number(symbols.need("__stop_orc_unwind_ip") - first), symbols.need("__start_orc_unwind")];
  }
  const [places, entries] = [".orc_unwind_ip", ".orc_unwind"].map((wanted) =>
    sections.find(({ name }) => name === wanted),
  );
  return places && entries && [BigInt(places.address), places.size, BigInt(entries.address)];
}

function orcAt(pc: bigint, memory: KernelMemory): Orc | undefined {
  const [first, length, entries] = orcTablesFor(pc, memory) ?? [0n, 0, 0n];
  const places = memory.bytes(first, length);
  if (!places) return undefined;
  const index = lastAtMost(places.length / 4, (i) => 4 * i + places.readInt32LE(4 * i), Number(pc - first));
  const entry = index < 0 ? undefined : memory.bytes(entries + BigInt(6 * index), 6);
  if (!entry) return undefined;
  const bits = entry.readUInt16LE(4);
  const [offset, linkOffset] = [BigInt(entry.readInt16LE(0)), BigInt(entry.readInt16LE(2))];
  return { offset, linkOffset, base: bits & 15, linkBase: (bits >> 4) & 15, kind: (bits >> 8) & 7 };
}

function callersSp({ base, offset }: Orc, { sp, link }: Frame, memory: KernelMemory): bigint | undefined {
  if (base === ORC.sp) return sp + offset;
  if (base === ORC.bp) return link + offset;
  if (base === ORC.bpIndirect) return memory.word(link + offset);
  const top = base === ORC.spIndirect ? memory.word(sp) : undefined;
  return top && top + offset;
}

/** By the kernel's own tables. It goes on through interrupts and exceptions. */
function* unwindByOrc(start: Frame, memory: KernelMemory): Generator<ChainEntry> {
  // Linux 6.4 renumbered the kinds, but a plain call is always followed by the two kinds of saved registers.
  const call = orcAt(memory.symbols.need("schedule"), memory)?.kind;
  let isReturn = false;
  for (let frame: Frame | undefined = start; frame; ) {
    yield { pc: frame.pc, isReturn };
    // A call through a bad pointer has pushed its return address and done no more.
    const plain = { offset: 8n, linkOffset: 0n, base: ORC.sp, linkBase: 0, kind: call ?? 0 };
    const orc: Orc | undefined = memory.symbols.isCode(frame.pc)
      ? orcAt(frame.pc - (isReturn ? 1n : 0n), memory)
      : plain;
    const sp: bigint | undefined = orc && callersSp(orc, frame, memory);
    if (!orc || !sp) return;
    const saved: bigint | undefined = { [ORC.previousSp]: sp, [ORC.bp]: frame.link }[orc.linkBase];
    const link: bigint = (saved === undefined ? undefined : memory.word(saved + orc.linkOffset)) ?? frame.link;
    isReturn = orc.kind === call;
    if (isReturn) frame = { pc: memory.word(sp - 8n) ?? 0n, sp, link };
    else if (orc.kind - 1 === call) frame = memory.frameIn(sp, SAVED_SLOTS);
    else frame = { pc: memory.word(sp) ?? 0n, sp: memory.word(sp + 24n) ?? 0n, link };
  }
}

function otherStacks(memory: KernelMemory, cpu: number): Range[] {
  const tops = interruptStackPointers(memory, cpu).filter((top) => top > DIRECT_MAP);
  return [ENTRY_AREA, ...tops.map((top) => ({ start: top + 8n - BigInt(STACK_BYTES), end: top + 8n }))];
}

/** Each BUG and WARN is listed with its place and its file's name, both relative to where they stand. */
function sourceMarks(memory: KernelMemory): Mark[] {
  const [start, end] = [memory.symbols.find("__start___bug_table"), memory.symbols.find("__stop___bug_table")];
  const table = start && end && memory.bytes(start, Number(end - start));
  const marks: Mark[] = [];
  for (let at = 0; table && at + 12 <= table.length; at += 12) {
    const target = (field: number): bigint => (start as bigint) + BigInt(field + table.readInt32LE(field));
    marks.push({ address: target(at), path: memory.text(target(at + 4)) });
  }
  return marks;
}

export const X86_64: Architecture = {
  ...x86(64, SAVED_SLOTS),
  name: "x86_64",
  qemu: "qemu-system-x86_64",
  machine: [...PC, "-cpu", "qemu64"],
  memoryMib: 128,
  toolPrefix: "",
  requirements: [qemuFor("qemu-system-x86_64"), program("gcc", "gcc", "to build the guest's programs")],
  debianKernel: "linux-image-cloud-amd64",
  sourceBuild: {
    arch: "x86_64",
    options: ["64BIT", "SERIAL_8250", "SERIAL_8250_CONSOLE", "UNWINDER_FRAME_POINTER"],
    target: "bzImage",
    image: "arch/x86/boot/bzImage",
  },
  kernelBase: 0xffff800000000000n,
  stackBytes: STACK_BYTES,
  physical,
  freedBss: "__start_bss_decrypted_unused",
  readByHardware: /^(idt_table|init_top_pgt|level\d_\w+_pgt)$/,
  systemRegisters: {
    ...SYSTEM_REGISTERS,
    ...allBitsOf("cr8 rsp rip fs_base gs_base k_gs_base"),
    // QEMU would store the other bits of these two, which no processor has.
    cr3: 0xfffffff018n,
    efer: 0x5d01n,
    ...HIDDEN_REGISTERS,
  },
  emptiesTlbAfter: { efer: "cr3" },
  frameRegisters: { pc: "rip", sp: "rsp", link: "rbp" },
  argumentRegisters: ["rdi", "rsi"],
  otherStacks,
  unwind: (frame, memory) =>
    (memory.symbols.find("__start_orc_unwind_ip") ? unwindByOrc : unwindByFramePointer)(frame, memory),
  sourceMarks,
};
