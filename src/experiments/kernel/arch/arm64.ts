import type { KernelMemory } from "../guest/memory.js";
import { qemuRequirement } from "../qemu/version.js";
import {
  ALL_BITS,
  type Architecture,
  type ChainEntry,
  type Death,
  type Frame,
  type Oops,
  type Range,
  returnTo,
  type StateField,
} from "./architecture.js";
import { CAUSE } from "./causes.js";
import { crossTools, GDB_MULTIARCH } from "./cross-tools.js";
import { fixedWidth } from "./fixed-width.js";

const QEMU = "qemu-system-aarch64";
const TOOL_PREFIX = "aarch64-linux-gnu-";
const RAM_BASE = 0x40000000n;
/** Where in the RAM QEMU puts the image, and how far its head reaches. Not every kernel names the head's start. */
const IMAGE = { start: 0x200000n, head: 0x10000n };
const KERNEL_BASE = 0xffff000000000000n;
const STACK_BYTES = 16384;
const FRAME_MASK = 0x0000fffffffff000n;
const NULL_PAGE = 4096n;
const IRQ_MASK = 1n << 7n;
/** Places in `struct pt_regs`. */
const SAVED = { fp: 29, link: 30, sp: 31, pc: 32 };
/** In the table of vectors: synchronous exceptions from the kernel, on either of its stack pointers. */
const VECTORS = [0x0, 0x200];

/** By the class of the exception in its syndrome. `BUG()` is a `brk`, which counts as its `ud2` does on x86. */
const CAUSES_BY_CLASS = new Map([
  [0x00, "invalid instruction"],
  [0x3c, "invalid instruction"],
  [0x21, "bad paging"],
  [0x25, "bad paging"],
  [0x22, "alignment"],
  [0x26, "alignment"],
]);
/** An abort's status, where it is not the page tables' doing. */
const CAUSES_BY_STATUS: [from: number, to: number, cause: string][] = [
  [0x10, 0x17, "external abort"],
  [0x21, 0x21, "alignment"],
];
const CAUSES_BY_CONSOLE: [RegExp, string][] = [
  [/^Insufficient stack space/, CAUSE.stackOverflow],
  [/^Unable to handle kernel NULL pointer/, "NULL pointer"],
  [/^Unable to handle kernel/, "bad paging"],
  [/^kernel BUG at|^Internal error: (Oops - (BUG|Undefined instruction)|undefined|BRK handler)/, "invalid instruction"],
  [/^Internal error: .*alignment/, "alignment"],
  [/^Internal error: (synchronous external abort|level \d \(translation table walk\))/, "external abort"],
];

/** By the operands of its `msr`, which QEMU makes into a key as KVM does. */
function system(op0: number, op1: number, crn: number, crm: number, op2: number): Omit<StateField, "bits"> {
  const operands = (op0 << 14) | (op1 << 11) | (crn << 7) | (crm << 3) | op2;
  return { name: "cpreg", index: 0x6030000000130000n | BigInt(operands) };
}

/** Each with the bits that Armv8.0 gives it. The stub can read most of these, and write none. */
const HIDDEN: [name: string, bits: bigint, field: Omit<StateField, "bits">][] = [
  ["sp_el0", ALL_BITS, { name: "env.sp_el", index: 0 }],
  ["elr_el1", ALL_BITS, { name: "env.elr_el", index: 1 }],
  ["spsr_el1", 0xf03003dfn, { name: "env.banked_spsr", index: 1 }],
  ["sctlr_el1", 0x070dd3bfn, system(3, 0, 1, 0, 0)],
  ["cpacr_el1", 0x10300000n, system(3, 0, 1, 0, 2)],
  ["ttbr0_el1", 0xffff00fffffff000n, system(3, 0, 2, 0, 0)],
  ["ttbr1_el1", 0xffff00fffffff000n, system(3, 0, 2, 0, 1)],
  ["tcr_el1", 0x77ffffffbfn, system(3, 0, 2, 0, 2)],
  ["esr_el1", 0xffffffffn, system(3, 0, 5, 2, 0)],
  ["far_el1", ALL_BITS, system(3, 0, 6, 0, 0)],
  ["mair_el1", ALL_BITS, system(3, 0, 10, 2, 0)],
  ["vbar_el1", 0xfffffffffffff800n, system(3, 0, 12, 0, 0)],
  ["contextidr_el1", 0xffffffffn, system(3, 0, 13, 0, 1)],
  ["tpidr_el0", ALL_BITS, system(3, 3, 13, 0, 2)],
  ["tpidrro_el0", ALL_BITS, system(3, 3, 13, 0, 3)],
  ["tpidr_el1", ALL_BITS, system(3, 0, 13, 0, 4)],
  ["cntkctl_el1", 0x3ffn, system(3, 0, 14, 1, 0)],
  ["mdscr_el1", 0xf001n, system(2, 0, 0, 2, 2)],
  ["dbgbvr0_el1", 0xfffffffffffffffcn, system(2, 0, 0, 0, 4)],
  ["dbgbcr0_el1", 0xffe1e7n, system(2, 0, 0, 0, 5)],
  ["dbgwvr0_el1", 0xfffffffffffffffcn, system(2, 0, 0, 0, 6)],
  ["dbgwcr0_el1", 0x1f1fffffn, system(2, 0, 0, 0, 7)],
];

/** For pages of 4 KiB. It goes by the kernel's own tables, as a fault may have damaged ttbr1_el1. */
function physical(address: bigint, { symbols, ram }: KernelMemory): number | undefined {
  const image = symbols.find("_text") ?? symbols.need("_stext") - IMAGE.head;
  const end = symbols.find("_end") ?? symbols.text.end;
  if (address >= image && address <= end) return Number(address - image + IMAGE.start);
  // The image lies in the upper half of the kernel's addresses, which have 39 bits or 48.
  const addressBits = BigInt.asIntN(39, image) === BigInt.asIntN(64, image) ? 39n : 48n;
  const top = symbols.find("swapper_pg_dir");
  if (top === undefined || address < 2n ** 64n - 2n ** addressBits) return undefined;
  let table = top - image + IMAGE.start;
  for (let shift = addressBits - 9n; table >= 0n && table < ram.length; shift -= 9n) {
    const entry = ram.readBigUInt64LE(Number(table + ((address >> shift) & 511n) * 8n));
    table = (entry & FRAME_MASK) - RAM_BASE;
    if (!(entry & 1n) || table < 0n) return undefined;
    if (shift === 12n || !(entry & 2n)) return Number(table + (address & ((1n << shift) - 1n)));
  }
  return undefined;
}

/** `die` is given the exception's syndrome as its third argument. */
async function deathOf({ saved, register }: Oops, memory: KernelMemory): Promise<Death | undefined> {
  const frame = memory.frameIn(saved, SAVED);
  const syndrome = Number(BigInt.asUintN(32, await register("x2")));
  const cause = CAUSES_BY_CLASS.get(syndrome >>> 26) ?? CAUSE.badTrap;
  if (!frame || cause !== "bad paging") return frame && { cause, frame };
  const status = syndrome & 0x3f;
  const address = await register("FAR_EL1");
  const other = CAUSES_BY_STATUS.find(([from, to]) => status >= from && status <= to)?.[2];
  return { cause: other ?? (address < NULL_PAGE ? "NULL pointer" : cause), frame, address };
}

/** A frame record holds its caller's, and then the return address. Exceptions push one too. */
function* unwind({ pc, link, fp }: Frame, memory: KernelMemory): Generator<ChainEntry> {
  yield { pc };
  // The link register names the caller until the function has pushed a record of its own.
  if (!memory.symbols.returnsInto(link, pc) && link !== memory.word(fp && fp + 8n)) yield returnTo(link);
  for (let next = fp; next; next = memory.word(next)) yield returnTo(memory.word(next + 8n));
}

function otherStacks(memory: KernelMemory, cpu: number): Range[] {
  const start = memory.word(memory.perCpu("irq_stack_ptr", cpu));
  return start ? [{ start, end: start + BigInt(STACK_BYTES) }] : [];
}

export const ARM64: Architecture = {
  name: "arm64",
  qemu: QEMU,
  // Flash that is "secure" takes no writes from the guest, so it need not be restored.
  machine: [
    "-M",
    "virt,gic-version=2",
    "-cpu",
    "cortex-a53",
    "-global",
    "driver=cfi.pflash01,property=secure,value=on",
  ],
  kernelLine: "console=ttyAMA0",
  memoryMib: 128,
  restoresInPlace: true,
  reloadsKernel: true,
  // msr ttbr1_el1, which holds the number of the address space.
  addressSpaceSwitch: { mask: 0xffffffe0, bits: 0xd5182020 },
  ramBase: Number(RAM_BASE),
  toolPrefix: TOOL_PREFIX,
  requirements: [qemuRequirement(QEMU, "qemu-system-arm"), ...crossTools(TOOL_PREFIX, "arm64")],
  gdb: GDB_MULTIARCH,
  sourceBuild: {
    arch: "arm64",
    options: ["SERIAL_AMBA_PL011", "SERIAL_AMBA_PL011_CONSOLE"],
    target: "Image",
    image: "arch/arm64/boot/Image",
  },
  wordBytes: 8,
  isBigEndian: false,
  kernelBase: KERNEL_BASE,
  stackBytes: STACK_BYTES,
  physical,
  readByHardware: /^bm_p(te|md|ud)$/,
  systemRegisters: {
    // Of the processor's state, the masks of interrupts. QEMU would not act on a change of mode.
    ...{ sp: ALL_BITS, pc: ALL_BITS, cpsr: 0x3c0n },
    ...Object.fromEntries(HIDDEN.map(([name, bits]) => [name, bits])),
  },
  hiddenRegisters: Object.fromEntries(HIDDEN.map(([name, , field]) => [name, [{ ...field, bits: 64 }]])),
  frameRegisters: { pc: "pc", sp: "sp", link: "x30", fp: "x29" },
  argumentRegisters: ["x0", "x1"],
  exceptionEntries: (memory) => memory.physicalOfAll(["vectors"]).flatMap((table) => VECTORS.map((at) => table + at)),
  mostExceptionsInRow: 10_000,
  // yield and wfe.
  waitingInstructions: [0xd503203f, 0xd503205f],
  hasInterruptsOff: async (register) => ((await register("cpsr")) & IRQ_MASK) !== 0n,
  crashHandlers: ["die"],
  deathOf,
  causesByConsole: CAUSES_BY_CONSOLE,
  otherStacks,
  unwind,
  ...fixedWidth(TOOL_PREFIX, ["-m", "aarch64"]),
};
