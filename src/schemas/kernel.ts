// What a campaign of `upset kernel` stores. Virtual addresses are hex strings, and physical ones are numbers.
import * as z from "zod";
import { DISK_STATES, OUTCOMES } from "./kernel-outcomes.js";

export const ARCH_NAMES = ["x86_64", "i386", "ppc", "ppc64le", "arm64"] as const;
export type ArchName = (typeof ARCH_NAMES)[number];

export const TARGETS = ["code", "stack", "data", "register"] as const;
export type Target = (typeof TARGETS)[number];

export const FILE_SYSTEMS = ["ext4"] as const;

/** What a guest has besides its workload. Paths are absolute. */
const SETUP = z.object({
  programs: z.array(z.string()),
  inputs: z.array(z.string()),
  hostPaths: z.array(z.string()),
  /** Files, and names of the kernel's own. */
  modules: z.array(z.string()),
  moduleArgs: z.array(z.string()),
  disk: z.object({ fileSystem: z.enum(FILE_SYSTEMS), mib: z.number().optional() }).optional(),
  isLong: z.boolean(),
});
export type Setup = z.infer<typeof SETUP>;

const GUEST_SPEC = z.object({
  arch: z.enum(ARCH_NAMES),
  cpus: z.number(),
  kernel: z.string().optional(),
  vmlinux: z.string().optional(),
  workload: z.string().optional(),
  args: z.array(z.string()),
  memoryMib: z.number().optional(),
  /** Without it, the guest is the first release's to the byte, and can run only a static program. */
  setup: SETUP.optional(),
});
export type GuestSpec = z.infer<typeof GUEST_SPEC>;

const SPEC = z.object({
  ...GUEST_SPEC.shape,
  /** Either all have a number of runs, and follow one another, or none has, and they take turns. */
  targets: z.array(z.object({ name: z.enum(TARGETS), runs: z.number().optional() })),
  functions: z.array(z.string()),
  ranges: z.array(z.string()),
  subsystems: z.array(z.string()),
  registers: z.array(z.string()),
  coverage: z.number(),
  bits: z.number(),
  /** In hex, with `0x`. It takes the place of drawn bits. */
  mask: z.string().optional(),
  plant: z.object({ place: z.string(), value: z.string() }).optional(),
  /** Runs take these sets in turn. With none, each run draws one core. */
  faultCpus: z.array(z.array(z.number())),
  pipeline: z.boolean(),
  icache: z.boolean().optional(),
  onAccess: z.boolean().optional(),
  pin: z.boolean(),
  flip: z.boolean(),
  shortcuts: z.boolean(),
});
export type KernelSpec = z.infer<typeof SPEC>;

const SPAN = z.object({ start: z.number(), end: z.number() });
export type Span = z.infer<typeof SPAN>;

/** A guest that has been booted and saved. */
const GUEST = z.object({
  arch: z.enum(ARCH_NAMES),
  cpus: z.number(),
  memoryMib: z.number(),
  /** The part of that memory which is its disk. */
  disk: SPAN.optional(),
  folder: z.string(),
  vmlinux: z.string().optional(),
});
export type Guest = z.infer<typeof GUEST>;

/** What one copy of the workload came to. */
const RESULT = z.object({
  /** As `waitpid` gives it. */
  status: z.number(),
  /** Of stdout and stderr together. */
  size: z.number(),
  hash: z.number(),
  head: z.string(),
});
export type Result = z.infer<typeof RESULT>;

/** What is on a disk, by path. */
const DISK_FILES = z.record(z.string(), z.string());
export type DiskFiles = z.infer<typeof DISK_FILES>;

/** How a fault-free run goes. */
const NORM = z.object({
  /** By the guest's clock. */
  limitMs: z.number(),
  results: z.array(RESULT),
  /** Each core's instructions, and those of them in the kernel. */
  times: z.array(z.number()),
  kernelTimes: z.array(z.number()),
  routine: z.array(SPAN),
  /** Whether every run is the same to the instruction, up to its fault. */
  isExact: z.boolean(),
  /** Whether its kernel waits in a loop for long, so that doing so is no sign of a hang. */
  hasLongWaits: z.boolean().optional(),
  files: DISK_FILES.optional(),
});
export type Norm = z.infer<typeof NORM>;

const BASELINE = z.object({ guest: GUEST, spec: SPEC, norm: NORM });
export type Baseline = z.infer<typeof BASELINE>;

const USE = z.enum(["executed", "read", "written"]);
export type Use = z.infer<typeof USE>;

/** When the fault-free trace first uses a place. */
const FIRST_USE = z.object({ how: USE, time: z.number(), blockTime: z.number(), pc: z.number() });
export type FirstUse = z.infer<typeof FIRST_USE>;

/** Each byte becomes (byte & keep) ^ flip. Both are in hex, in the order of memory. */
const CHANGE = z.object({ keep: z.string(), flip: z.string() });
export type Change = z.infer<typeof CHANGE>;

const PLACE = z.object({ address: z.string(), physical: z.number() });
export type Place = z.infer<typeof PLACE>;

const IN_MEMORY = z.object({
  ...CHANGE.shape,
  cpu: z.number(),
  /** Its first use. Null if the trace shows that it is never used, and absent if the trace cannot tell. */
  forecast: FIRST_USE.nullable().optional(),
});

const CODE_FAULT = z.object({ target: z.literal("code"), ...IN_MEMORY.shape, ...PLACE.shape });
export type CodeFault = z.infer<typeof CODE_FAULT>;

const DATA_FAULT = z.object({
  target: z.enum(["data", "stack"]),
  ...IN_MEMORY.shape,
  /** In instructions of its core. */
  moment: z.number(),
  /** Or, for the stack of whatever task is then running: how far up its used part, and where in that word. */
  place: z.union([PLACE, z.object({ height: z.number(), offset: z.number() })]),
  task: z.string().optional(),
  /** The bytes at that moment, where the workload has changed them. */
  before: z.string().optional(),
});
export type DataFault = z.infer<typeof DATA_FAULT>;

const REGISTER_FAULT = z.object({
  target: z.literal("register"),
  cpu: z.number(),
  /** In its core's instructions in the kernel. */
  moment: z.number(),
  register: z.string(),
  /** The register becomes (value & keep) ^ flip. */
  keep: z.string(),
  flip: z.string(),
});
export type RegisterFault = z.infer<typeof REGISTER_FAULT>;

const FAULT = z.discriminatedUnion("target", [CODE_FAULT, DATA_FAULT, REGISTER_FAULT]);
export type Fault = z.infer<typeof FAULT>;

const PLAN = z.object({ target: z.enum(TARGETS), faults: z.array(FAULT) });
export type Plan = z.infer<typeof PLAN>;

const CODE_LOCATION = z.object({
  function: z.string().nullable(),
  /** The function's source file or folder, and the top folder of that. */
  source: z.string().nullable(),
  subsystem: z.string().nullable(),
  call_chain: z.array(z.string()),
});
export type CodeLocation = z.infer<typeof CODE_LOCATION>;

/** `hardware` is a use that shows only in its effect, such as the processor's reading of a page table. */
const ACTIVATION = z.enum([...USE.options, "hardware"]);
export type Activation = z.infer<typeof ACTIVATION>;

const FAULT_RECORD = z.object({
  ...CODE_LOCATION.shape,
  cpu: z.number(),
  register: z.string().optional(),
  address: z.string().optional(),
  symbol: z.string().optional(),
  task: z.string().optional(),
  /** Null if the fault's moment never came. */
  before: z.string().nullable(),
  after: z.string().nullable(),
  instruction: z.string().optional(),
  /** From the site to where the two agree again on what is an instruction. */
  instructions_before: z.array(z.string()).optional(),
  instructions_after: z.array(z.string()).optional(),
  /** Absent for a register. */
  activation: ACTIVATION.nullable().optional(),
  activated_cpu: z.number().nullable().optional(),
  latent: z.boolean().optional(),
  /** With --on-access: the access of its core's that set it off, or null if none came. */
  trigger: z.object({ access: USE, at: z.string().nullable() }).nullable().optional(),
  /** With --icache: how often its core executed it. */
  executions: z.number().optional(),
});
export type FaultRecord = z.infer<typeof FAULT_RECORD>;

const CRASH_RECORD = z.object({
  ...CODE_LOCATION.shape,
  cause: z.string(),
  cpu: z.number().nullable(),
  address: z.string().optional(),
  /** Instructions of that core from the first activation to the crash handler, and to the first exception. */
  latency: z.number().nullable(),
  exception_latency: z.number().nullable(),
  /** To where the kernel has decided to crash, and has printed nothing yet. The first release stored none. */
  detection_latency: z.number().nullable().optional(),
});
export type CrashRecord = z.infer<typeof CRASH_RECORD>;

/** How one pass of the workload ended. */
const ENDING = z.object({
  detail: z.string().optional(),
  /** With several cores: the copies of the workload that went wrong, each by the core that it was meant for. */
  wrong_copies: z.array(z.number()).optional(),
  crash: CRASH_RECORD.optional(),
  hang: z.object({ ...CODE_LOCATION.shape, cpu: z.number() }).optional(),
});

const VERDICT = z.object({ outcome: z.enum(OUTCOMES), ...ENDING.shape });
export type Verdict = z.infer<typeof VERDICT>;

/** The disk after the first pass of the workload, once its journal has been replayed. */
const DISK_RECORD = z.object({ state: z.enum(DISK_STATES), damaged: z.boolean(), detail: z.string().optional() });
export type DiskRecord = z.infer<typeof DISK_RECORD>;

/** The exported fields of a run. */
const RECORD = z.object({
  target: z.enum(TARGETS),
  ...ENDING.shape,
  faults: z.array(FAULT_RECORD),
  second_pass: VERDICT.optional(),
  disk: DISK_RECORD.optional(),
});
export type KernelRecord = z.infer<typeof RECORD>;

export const KERNEL = { spec: SPEC, baseline: BASELINE, plan: PLAN, record: RECORD };
