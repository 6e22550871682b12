import { statSync } from "node:fs";
import * as z from "zod";
import { MOST_RUNS } from "../../campaign/experiment.js";
import { FLAG, flagCase, listOf, TEXT, WORD, wholeNumber } from "../../campaign/option-types.js";
import type { CampaignOptions } from "../../campaign/options.js";
import type { Architecture } from "../../experiments/kernel/arch/architecture.js";
import { ARCHITECTURES } from "../../experiments/kernel/arch/architectures.js";
import { maskBytes } from "../../experiments/kernel/bytes.js";
import { MOST_CPUS } from "../../experiments/kernel/qemu/probe.js";
import { fittingMask, wantedRegisters } from "../../experiments/kernel/registers.js";
import { UsageError } from "../../host/errors.js";
import { existingFile } from "../../host/existing-file.js";
import { ARCH_NAMES, type ArchName, type KernelSpec, TARGETS, type Target } from "../../schemas/kernel.js";
import { SETUP_OPTIONS, type SetupOptions, setupOf } from "./setup.js";

export { ARCH_NAMES, TARGETS };

export interface KernelOptions extends SetupOptions {
  /** `code`, `stack`, `data`, `register` or `all`; several, with commas; or each with its runs, as in `code=500`. */
  target: string;
  /** x86_64 by default. */
  arch?: ArchName;
  /** A kernel image, in place of the default. */
  kernel?: string;
  /** The same kernel as an ELF file, for its symbols and source paths. */
  vmlinux?: string;
  /** A script or a program, in place of the bundled one. */
  workload?: string;
  workloadArg?: string[];
  /** The guest's RAM, in MiB. */
  memory?: number;
  /** Names, in which `*` and `?` are wild. */
  function?: string[];
  /** `START-END`, or a symbol. */
  range?: string[];
  /** Folders of the kernel's source, such as `mm` or `fs/proc`. */
  subsystem?: string[];
  register?: string[];
  /** The share of the kernel's execution that the default functions make up. 0.95 by default. */
  coverage?: number;
  bits?: number;
  /** In hex: the bits to flip, in place of drawn ones. */
  mask?: string;
  /** `PLACE=HEX`: every run gets this one change, in place of a drawn one. */
  plant?: string;
  cpus?: number;
  /** Sets of cores, as in `"0,2"`. Each core of a set gets a fault, and the runs take the sets in turn. */
  faultCpus?: string[];
  /** A code fault is seen by its own core alone, and once. */
  pipeline?: boolean;
  /** A code fault is seen by its own core alone, and every time. */
  icache?: boolean;
  /** A data or stack fault is made when its core accesses the place. */
  onAccess?: boolean;
  /** False leaves the workload's copies to the scheduler. */
  pin?: boolean;
  /** False goes to every site and changes nothing. */
  flip?: boolean;
  /** False runs every fault from the start to the end, and keeps nothing between runs. */
  shortcuts?: boolean;
}

const COVERAGE_RULE = "must be above 0 and at most 100%, written as in 95% or 0.95";
const TARGET_RULE = `must be ${TARGETS.join(", ")} or all; several with commas; or with their runs, as in code=500`;
const MOST_BYTES = { kernel: 2 ** 30, vmlinux: 2 ** 31 - 1, workload: 2 ** 29 };

export const KERNEL_OPTIONS = {
  target: z.string(TARGET_RULE),
  arch: z.enum(ARCH_NAMES, `must be one of ${ARCH_NAMES.join(", ")}`).optional(),
  kernel: TEXT.optional(),
  vmlinux: TEXT.optional(),
  ...SETUP_OPTIONS,
  workload: TEXT.optional(),
  workloadArg: listOf(WORD, 255).optional(),
  memory: wholeNumber(32, 2048).optional(),
  function: listOf(TEXT).optional(),
  range: listOf(TEXT).optional(),
  subsystem: listOf(TEXT).optional(),
  register: listOf(TEXT).optional(),
  coverage: z.number(COVERAGE_RULE).positive(COVERAGE_RULE).max(1, COVERAGE_RULE).optional(),
  bits: wholeNumber(1, 32).optional(),
  mask: TEXT.optional(),
  plant: TEXT.optional(),
  cpus: wholeNumber(1, MOST_CPUS).optional(),
  faultCpus: listOf(TEXT, 64).optional(),
  pipeline: FLAG.optional(),
  icache: FLAG.optional(),
  onAccess: FLAG.optional(),
  pin: FLAG.optional(),
  flip: FLAG.optional(),
  shortcuts: FLAG.optional(),
} satisfies Record<keyof KernelOptions, z.ZodType>;

/** The targets that an option means something for. */
const APPLIES_TO: Partial<Record<keyof KernelOptions, Target[]>> = {
  function: ["code"],
  subsystem: ["code"],
  coverage: ["code"],
  pipeline: ["code"],
  icache: ["code"],
  onAccess: ["data", "stack"],
  range: ["code", "data"],
  register: ["register"],
  plant: ["code", "data", "register"],
};

function targetsOf(text: string): KernelSpec["targets"] {
  if (text.trim() === "all") return TARGETS.map((name) => ({ name }));
  const targets = text.split(",").map((part) => {
    const [, word, runs] = /^\s*(\w+)\s*(?:=\s*0*([1-9]\d*)\s*)?$/.exec(part) ?? [];
    const name = TARGETS.find((each) => each === word);
    if (!name) throw new UsageError(`--target ${TARGET_RULE}, not "${part}"`);
    return runs === undefined ? { name } : { name, runs: Number(runs) };
  });
  if (new Set(targets.map(({ name }) => name)).size < targets.length) throw new UsageError("--target names one twice");
  if (new Set(targets.map(({ runs }) => runs === undefined)).size > 1) {
    throw new UsageError("--target must give the runs of every target, or of none");
  }
  return targets;
}

/** Undefined unless the targets have runs of their own. */
export function runsOfTargets({ target }: KernelOptions): number | undefined {
  const runs = targetsOf(target).reduce((sum, each) => sum + (each.runs ?? 0), 0);
  if (runs > MOST_RUNS) throw new UsageError(`--target asks for more than ${MOST_RUNS} runs`);
  return runs || undefined;
}

function plantOf(text: string, targets: KernelSpec["targets"]): KernelSpec["plant"] {
  if (targets.length > 1) throw new UsageError("--plant goes with a single target");
  const [, place, digits = ""] = /^\s*(\S+?)\s*=\s*(?:0x)?([\da-f]{1,16})\s*$/i.exec(text) ?? [];
  const isWhole = targets[0]?.name === "register" || digits.length % 2 === 0;
  if (place !== undefined && isWhole) return { place, value: digits.toLowerCase() };
  throw new UsageError("--plant must be a place, = and 1 to 8 bytes in hex, as in vfs_read=0f0b; or as in cr3=0");
}

function maskOf(text: string): string {
  const digits = /^\s*(?:0x)?0*([1-9a-f][\da-f]*)\s*$/i.exec(text)?.[1];
  if (digits === undefined)
    throw new UsageError("--mask must be a number in hex with at least one bit set, as in 0x81");
  return `0x${digits.toLowerCase()}`;
}

/** What can be refused with no guest. Its profile may show an instruction or a register to be narrower. */
function checkWidths(spec: KernelSpec, arch: Architecture): void {
  const { mask, plant } = spec;
  const registers = wantedRegisters(spec, arch);
  fittingMask(
    spec,
    registers.map((name) => [name, arch.systemRegisters[name] as bigint]),
  );
  if (plant && registers.length > 0 && BigInt(`0x${plant.value}`) >> BigInt(8 * arch.wordBytes)) {
    throw new UsageError(`--plant: the value is wider than ${plant.place}`);
  }
  for (const { name } of spec.targets.filter((target) => target.name !== "register")) {
    const [what, bytes] = name === "code" ? ["any instruction", arch.longestInstruction] : ["a word", arch.wordBytes];
    if (maskBytes(spec) <= bytes) continue;
    throw new UsageError(`--mask ${mask} is wider than ${what} of ${arch.name}, which has at most ${8 * bytes} bits`);
  }
}

function coresOf(text: string, cpus: number): number[] {
  const cores = text.split(",").map((part) => (/^\s*\d+\s*$/.test(part) ? Number(part) : Infinity));
  if (cores.every((core) => core < cpus) && new Set(cores).size === cores.length) return cores;
  throw new UsageError(`--fault-cpus ${text}: it must list cores from 0 to ${cpus - 1}, each once. --cpus gives more.`);
}

function fileOf(options: KernelOptions, key: keyof typeof MOST_BYTES): string | undefined {
  const path = options[key] && existingFile(`--${key}`, options[key]);
  if (!path || statSync(path).size <= MOST_BYTES[key]) return path;
  throw new UsageError(`--${key} may be at most ${Math.round(MOST_BYTES[key] / 1024 ** 2)} MiB`);
}

function checkTogether(options: KernelOptions & CampaignOptions, targets: KernelSpec["targets"]): void {
  const isGiven = (key: keyof typeof options): boolean => Boolean([options[key]].flat()[0]);
  for (const [key, names] of Object.entries(APPLIES_TO) as [keyof KernelOptions, Target[]][]) {
    if (!isGiven(key) || targets.some(({ name }) => names.includes(name))) continue;
    throw new UsageError(`--${flagCase(key)} is for --target ${names.join(" or ")}`);
  }
  const drawing = (["function", "subsystem", "coverage", "range", "register", "bits", "mask"] as const).find(isGiven);
  if (options.plant !== undefined && drawing)
    throw new UsageError(`--plant draws nothing, so it takes no --${drawing}`);
  const size = (["runs", "margin"] as const).find(isGiven);
  if (targets[0]?.runs && size) throw new UsageError(`--target gives the runs, so there is no use for --${size}`);
  if (isGiven("workloadArg") && !options.workload) throw new UsageError("--workload-arg goes with --workload");

  if (isGiven("mask") && isGiven("bits")) throw new UsageError("--mask and --bits exclude each other");
  if (options.icache && options.pipeline) throw new UsageError("--icache and --pipeline exclude each other");
  if (options.icache && (options.cpus ?? 1) === 1) {
    throw new UsageError("--icache needs --cpus 2 or more. On one core, a fault in memory is the same.");
  }
  const arch = ARCHITECTURES[options.arch ?? "x86_64"];
  if ((options.cpus ?? 1) > 1 && arch.whySingleCore)
    throw new UsageError(`--cpus on ${arch.name}: ${arch.whySingleCore}`);
  if (options.vmlinux && !options.kernel && !arch.debianKernel) throw new UsageError("--vmlinux goes with --kernel");
}

export function toSpec(options: KernelOptions & CampaignOptions): KernelSpec {
  const { arch = "x86_64", cpus = 1, coverage = 0.95, bits = 1 } = options;
  const { pipeline = false, pin = true, flip = true, shortcuts = true } = options;
  const targets = targetsOf(options.target);
  checkTogether(options, targets);
  const spec: KernelSpec = {
    ...{ arch, cpus, targets, coverage, bits, pipeline, pin, flip, shortcuts },
    kernel: fileOf(options, "kernel"),
    vmlinux: fileOf(options, "vmlinux"),
    workload: fileOf(options, "workload"),
    args: options.workloadArg ?? [],
    setup: setupOf(options, arch, fileOf(options, "workload")),
    memoryMib: options.memory,
    functions: options.function ?? [],
    ranges: options.range ?? [],
    subsystems: (options.subsystem ?? []).map((folder) => folder.replace(/\/+$/, "")),
    registers: (options.register ?? []).map((name) => name.toLowerCase()),
    plant: options.plant === undefined ? undefined : plantOf(options.plant, targets),
    faultCpus: (options.faultCpus ?? []).map((text) => coresOf(text, cpus)),
    ...(options.mask !== undefined && { mask: maskOf(options.mask) }),
    ...(options.icache && { icache: true }),
    ...(options.onAccess && { onAccess: true }),
  };
  checkWidths(spec, ARCHITECTURES[arch]);
  return spec;
}
