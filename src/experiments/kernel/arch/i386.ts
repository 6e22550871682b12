import type { KernelMemory } from "../guest/memory.js";
import { type Architecture, allBitsOf, type Range } from "./architecture.js";
import { crossTools } from "./cross-tools.js";
import {
  HIDDEN_REGISTERS,
  interruptStackPointers,
  PC,
  qemuFor,
  SYSTEM_REGISTERS,
  unwindByFramePointer,
  x86,
} from "./x86.js";

const KERNEL_BASE = 0xc0000000n;
const STACK_BYTES = 8192;
const TOOL_PREFIX = "i686-linux-gnu-";
/** The stacks for entries and double faults are among the fixed mappings at the top. */
const ENTRY_AREA: Range = { start: 0xff000000n, end: 0xfffff000n };

function physical(address: bigint, memory: KernelMemory): number | undefined {
  const size = memory.ram.length;
  if (address < KERNEL_BASE || address >= 2n ** 32n) return undefined;
  if (address - KERNEL_BASE < size) return Number(address - KERNEL_BASE);

  // Only two-level tables are followed, and a kernel with PAE has a symbol for its third.
  const top = memory.symbols.find("initial_pg_pmd") ? undefined : memory.symbols.find("swapper_pg_dir");
  const table = top && memory.word(top + (address >> 22n) * 4n);
  const entry = table && table & 1n && memory.word(KERNEL_BASE + (table & ~0xfffn) + ((address >> 12n) & 1023n) * 4n);
  return entry && entry & 1n ? Number((entry & ~0xfffn) + (address & 0xfffn)) : undefined;
}

function otherStacks(memory: KernelMemory, cpu: number): Range[] {
  const starts = interruptStackPointers(memory, cpu).filter((start) => start > KERNEL_BASE);
  return [ENTRY_AREA, ...starts.map((start) => ({ start, end: start + BigInt(STACK_BYTES) }))];
}

export const I386: Architecture = {
  ...x86(32, { link: 5, pc: 12, sp: 15 }),
  name: "i386",
  qemu: "qemu-system-i386",
  // QEMU has no Pentium 4. This is a processor with its instruction set.
  machine: [...PC, "-cpu", "qemu32"],
  memoryMib: 128,
  toolPrefix: TOOL_PREFIX,
  requirements: [qemuFor("qemu-system-i386"), ...crossTools(TOOL_PREFIX, "i386")],
  sourceBuild: {
    arch: "i386",
    options: ["MPENTIUM4", "SERIAL_8250", "SERIAL_8250_CONSOLE", "UNWINDER_FRAME_POINTER"],
    target: "bzImage",
    image: "arch/x86/boot/bzImage",
  },
  kernelBase: KERNEL_BASE,
  stackBytes: STACK_BYTES,
  physical,
  readByHardware: /^(idt_table|swapper_pg_dir|initial_page_table|initial_pg_\w+|bm_pte)$/,
  systemRegisters: { ...SYSTEM_REGISTERS, ...allBitsOf("esp eip fs gs"), cr3: 0xfffff018n, ...HIDDEN_REGISTERS },
  frameRegisters: { pc: "eip", sp: "esp", link: "ebp" },
  argumentRegisters: ["eax", "edx"],
  otherStacks,
  unwind: unwindByFramePointer,
};
