import type { KernelMemory } from "../guest/memory.js";
import { type Architecture, allBitsOf } from "./architecture.js";
import { interruptStacks, powerpc } from "./powerpc.js";

/** As on ppc, with segment faults, emulation assistance and more facilities. */
const VECTORS = [0x200, 0x300, 0x380, 0x400, 0x480, 0x600, 0x700, 0x800, 0xd00, 0xe40, 0xf20, 0xf40, 0xf60];
/** Where they are while address translation is on. */
const RELOCATED = 0x4000;
/** QEMU warns of each at every load, as it emulates none. */
const NO_MITIGATIONS = "cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off";
/** The upper half of `addis r2,r12,N` and of `lis r2,N`. */
const SETS_TOC = [0x3c4c, 0x3c40];

/** A function begins with two instructions that set r2, which calls from within the kernel skip. */
function entryOf(address: bigint, memory: KernelMemory): bigint {
  return SETS_TOC.includes(memory.bytes(address, 4)?.readUInt16LE(2) ?? 0) ? address + 8n : address;
}

export const PPC64LE: Architecture = {
  ...powerpc(
    {
      qemu: "qemu-system-ppc64",
      toolPrefix: "powerpc64le-linux-gnu-",
      wordBytes: 8,
      isBigEndian: false,
      kernelBase: 0xc000000000000000n,
    },
    "ppc64el",
  ),
  name: "ppc64le",
  machine: ["-M", `pseries,x-vof=on,${NO_MITIGATIONS}`, "-cpu", "power9"],
  kernelLine: "console=hvc0",
  memoryMib: 256,
  sourceBuild: {
    arch: "powerpc",
    options: [
      ...["PPC64", "PPC_BOOK3S_64", "CPU_LITTLE_ENDIAN", "PPC_PSERIES", "ALTIVEC", "VSX", "HVC_CONSOLE"],
      ...["PPC_OF_BOOT_TRAMPOLINE", "PPC_4K_PAGES", "PPC_RADIX_MMU", "PPC_RADIX_MMU_DEFAULT"],
    ],
    target: "vmlinux",
    image: "vmlinux",
  },
  stackBytes: 16384,
  entryOf,
  readByHardware: /^swapper_pg_dir$/,
  systemRegisters: allBitsOf(
    "msr r1 pc srr0 srr1 sprg0 sprg1 sprg2 sprg3 dar dsisr pid amr iamr uamor fscr dscr ctrl " +
      "mmcr0 mmcr1 mmcr2 mmcra siar sdar sier",
  ),
  exceptionEntries: () => VECTORS.flatMap((vector) => [vector, RELOCATED + vector]),
  otherStacks: interruptStacks,
};
