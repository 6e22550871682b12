import { type Architecture, allBitsOf, type StateField } from "./architecture.js";
import { interruptStacks, powerpc } from "./powerpc.js";

/** Machine check, data and instruction access, alignment, program, no FPU, trace, no AltiVec, and a breakpoint. */
const VECTORS = [0x200, 0x300, 0x400, 0x600, 0x700, 0x800, 0xd00, 0xf20, 0x1300];

/** The numbers among the special registers at which each four pairs of BATs begin. */
const BATS = { ibat: [528, 560], dbat: [536, 568] };
/** The bits that are not reserved. */
const BITS = { segment: 0xf0ffffffn, upperBat: 0xfffe1fffn, lowerBat: 0xfffe007bn, all: 0xffffffffn };

/** In counts of the decrementer. The kernel sets it right at its first interrupt. */
const [FIRST_TICK, LONGEST_TICK] = [100n, 0x7fffffffn];

type Hidden = [name: string, bits: bigint, field: Omit<StateField, "bits">];

function batsOf(kind: keyof typeof BATS): Hidden[] {
  return BATS[kind].flatMap((first, group) =>
    [0, 1, 2, 3].flatMap((pair): Hidden[] => [
      [`${kind}${4 * group + pair}u`, BITS.upperBat, { name: "env.spr", index: first + 2 * pair }],
      [`${kind}${4 * group + pair}l`, BITS.lowerBat, { name: "env.spr", index: first + 2 * pair + 1 }],
    ]),
  );
}

const HIDDEN: Hidden[] = [
  ...Array.from({ length: 16 }, (_, index): Hidden => [`sr${index}`, BITS.segment, { name: "env.sr", index }]),
  ...batsOf("ibat"),
  ...batsOf("dbat"),
  ["dec", BITS.all, { name: "decrementer" }],
  ["tbl", BITS.all, { name: "time base lower" }],
  ["tbu", BITS.all, { name: "time base upper" }],
];

export const PPC: Architecture = {
  ...powerpc(
    {
      qemu: "qemu-system-ppc",
      toolPrefix: "powerpc-linux-gnu-",
      wordBytes: 4,
      isBigEndian: true,
      kernelBase: 0xc0000000n,
    },
    "powerpc",
  ),
  name: "ppc",
  machine: ["-M", "mac99,graphics=off", "-cpu", "7455"],
  kernelLine: "console=ttyS0",
  memoryMib: 128,
  whySingleCore: "QEMU's mac99, the one board with a G4, has a single processor",
  sourceBuild: {
    arch: "powerpc",
    options: [
      ...["PPC_BOOK3S_32", "PPC_BOOK3S_604", "PPC_PMAC", "PPC_OF_BOOT_TRAMPOLINE", "ALTIVEC"],
      ...["SERIAL_PMACZILOG", "SERIAL_PMACZILOG_TTYS", "SERIAL_PMACZILOG_CONSOLE"],
    ],
    target: "vmlinux",
    image: "vmlinux",
  },
  stackBytes: 8192,
  // The hash table, which the processor reads, is not among the kernel's static data.
  readByHardware: /^early_hash$/,
  hiddenRegisters: Object.fromEntries(HIDDEN.map(([name, , field]) => [name, [{ ...field, bits: 32 }]])),
  systemRegisters: {
    ...allBitsOf(
      "msr r1 pc srr0 srr1 sprg0 sprg1 sprg2 sprg3 sprg4 sprg5 sprg6 sprg7 sdr1 dar dsisr hid0 hid1 " +
        "l2cr l3cr ldstcr msscr0 msssr0 ictrl ictc iabr dabr bamr ear pir siar mmcr0 mmcr1 mmcr2 " +
        "pmc1 pmc2 pmc3 pmc4 pmc5 pmc6",
    ),
    ...Object.fromEntries(HIDDEN.map(([name, bits]) => [name, bits])),
  },
  // The first release's guests get no tick before their workload ends, and their stored campaigns depend on that.
  unsavedRegisters: ({ setup }) => ({ tbl: undefined, tbu: undefined, dec: setup ? FIRST_TICK : LONGEST_TICK }),
  exceptionEntries: () => VECTORS,
  otherStacks: interruptStacks,
};
