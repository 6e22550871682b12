// What a campaign of `upset inject` stores.
import * as z from "zod";
import { ENDING, FAULT, FAULT_SETTINGS, PLACE } from "./program.js";

/** Names and globs. Each list that is not empty narrows the sites. */
const SCOPE_SETTINGS = z.object({
  functions: z.array(z.string()),
  within: z.array(z.string()),
  modules: z.array(z.string()),
  /** Of a server, by their titles. */
  processes: z.array(z.string()).optional(),
});
export type ScopeSettings = z.infer<typeof SCOPE_SETTINGS>;

const TOLERANCE = z.object({ relative: z.number(), absolute: z.number() });
export type Tolerance = z.infer<typeof TOLERANCE>;

/** How a run is judged. */
const ORACLE_SETTINGS = z.object({
  /** Files and folders, relative to the run's folder. */
  outputs: z.array(z.string()),
  /** Regular expressions. What they match is cut out before outputs are compared. */
  ignore: z.array(z.string()),
  tolerance: TOLERANCE.optional(),
  /** What a fault-free run exits with. */
  expectExit: z.number(),
  detectedExit: z.array(z.number()),
  detectedPattern: z.array(z.string()),
  /** A shell command that fails if the output is wrong. */
  check: z.string().optional(),
  /** The path of a module whose default export is an `Oracle`. */
  module: z.string().optional(),
  /** The user's limit on the oracle, the check and the patterns. */
  timeoutMs: z.number().optional(),
});
export type OracleSettings = z.infer<typeof ORACLE_SETTINGS>;

/** The shell commands around a server. Like its arguments, they can hold `{{port}}`. */
const SERVER = z.object({
  drive: z.string(),
  setup: z.string().optional(),
  beside: z.array(z.string()),
  ready: z.string().optional(),
  stop: z.string().optional(),
  verify: z.string().optional(),
  verifyReplica: z.string().optional(),
});
export type ServerSpec = z.infer<typeof SERVER>;

/** A campaign on any program. Paths of the host are absolute. */
const SPEC = z.object({
  argv: z.array(z.string()),
  env: z.record(z.string(), z.string()),
  stdin: z.string().optional(),
  /** The user's `ulimit -s`, which also decides where libraries are mapped. */
  stackBytes: z.union([z.number(), z.literal("unlimited")]).optional(),
  /** Copied into each run's folder, to which `to` is relative. */
  inputs: z.array(z.object({ from: z.string(), to: z.string() })),
  scope: SCOPE_SETTINGS,
  fault: FAULT_SETTINGS,
  oracle: ORACLE_SETTINGS,
  exhaustive: z.boolean(),
  /** False for a control campaign, which goes to every site and changes nothing. */
  flip: z.boolean(),
  shortcuts: z.boolean(),
  /** Threads never take turns, and time is never virtual. */
  realTime: z.boolean().optional(),
  /** How many schedules the runs of a threaded program draw from. */
  schedules: z.number().optional(),
  server: SERVER.optional(),
  /** Whom the program, and every command, runs as. */
  user: z.string().optional(),
});
export type ProgramSpec = z.infer<typeof SPEC>;

/** The `hit`-th entry of a thread into a block, counting from 1. */
const ENTRY = z.object({ block: PLACE, hit: z.number() });
export type Entry = z.infer<typeof ENTRY>;

/** What one fault-free run takes. */
const USAGE = z.object({
  cpuMs: z.number(),
  /** Time during which all of the run slept. */
  idleMs: z.number(),
  wallMs: z.number(),
  threads: z.number(),
  memoryBytes: z.number(),
});
export type Usage = z.infer<typeof USAGE>;

const OUTPUT_KIND = z.enum(["file", "folder", "symbolic link", "special file"]);
export type OutputKind = z.infer<typeof OUTPUT_KIND>;

/** Each output's name, its bytes in base64, its kind, and whether it is locked. Some baselines lack the last two. */
const CONTENTS = z.array(z.tuple([z.string(), z.string(), OUTPUT_KIND.optional(), z.boolean().optional()]));
export type Contents = z.infer<typeof CONTENTS>;

/** One compiled form of a function, as its runtime names it. */
const GENERATED_FUNCTION = z.object({
  name: z.string(),
  source: z.string().optional(),
  start: z.number(),
  end: z.number(),
  /** Of its blocks. */
  versions: z.array(z.string()),
});
export type GeneratedFunction = z.infer<typeof GENERATED_FUNCTION>;

/** What every worker needs to run a server as the preflight did. */
const SERVER_FACTS = z.object({
  /** What `--setup` has left: a gzipped tar archive, in base64. */
  files: z.string().optional(),
  /** It is told the same process id in every run, as its path depends on that. */
  hasFixedId: z.boolean().optional(),
});
export type ServerFacts = z.infer<typeof SERVER_FACTS>;

/** What the preflight learns besides the fault space. */
const FACTS = z.object({
  native: USAGE,
  /** Of a run in the code cache, which counts every block. */
  counted: USAGE,
  /** A digest of the outputs. With a tolerance they need not repeat exactly, and this has them whole. */
  outputs: z.union([z.object({ digest: z.string() }), z.object({ contents: CONTENTS })]),
  /** Every file that held code. */
  modules: z.array(z.string()),
  within: z.array(PLACE),
  /** Unset where those calls were counted as if each thread had one stack. Its runs have to count so too. */
  followsStacks: z.boolean().optional(),
  /** Whether such a call, in a coroutine, lets others run. */
  suspendsCall: z.boolean().optional(),
  /** Names for functions without a symbol, such as the memcpy that a stripped libc has picked. */
  implementations: z.array(z.object({ name: z.string(), place: PLACE })),
  /** The programs that were run by the name of a link, each with that name. */
  links: z.array(z.object({ module: z.string(), name: z.string() })).optional(),
  server: SERVER_FACTS.optional(),
  /** Where checkpoints are worth making. */
  landmarks: z.array(z.object({ ...ENTRY.shape, isWithin: z.boolean() })),
  /** Set where threads take turns: for each schedule, the virtual time during which its run is busy, and is idle. */
  schedules: z.array(z.object({ busyNs: z.number(), idleNs: z.number() })).optional(),
  /** Set where threads take turns, and no fault-free run opens a FIFO by a path that would not trap. */
  opensNoFifo: z.boolean().optional(),
  /** Where turns were tried: why they could not make the program repeat. */
  whyRealTime: z.string().optional(),
  /** Why no checkpoint can be made from some point on. */
  barrier: z.string().optional(),
  /** How a fault-free run changes something outside its folder, which only the sandbox can undo. */
  outside: z.string().optional(),
  readsClock: z.boolean(),
  /** Whether a handler of its own gets a fault, such as SIGSEGV, in a fault-free run. */
  handlesFaults: z.boolean(),
  /** The share of the fault space by which two fault-free runs differed. */
  drift: z.number(),
  /** What the user should know about the fault-free run, lest it be another than they meant. */
  caveats: z.array(z.string()),
  /** Executed in generated code, which has no sites. */
  generatedInstructions: z.number(),
  /** For a model of a faulty unit: by mnemonic, how many instructions a run executes. */
  mnemonics: z.record(z.string(), z.number()).optional(),
  /** Executed in all, where that is not 0. */
  allInstructions: z.number().optional(),
  /** Set where generated code has sites. `flags` are what upset gives to each runtime, by its program's name. */
  generated: z
    .object({ flags: z.record(z.string(), z.array(z.string())), functions: z.array(GENERATED_FUNCTION) })
    .optional(),
});
export type Facts = z.infer<typeof FACTS>;

const BASELINE = z.object({
  ...FACTS.shape,
  spec: SPEC,
  /** Unset where the records have no `damage`. The runs of one campaign are all to be alike. */
  measuresDamage: z.boolean().optional(),
});
export type ProgramBaseline = z.infer<typeof BASELINE>;

/** One execution of one instruction, and what is to go wrong there. With `--within`, only entries within count. */
const SITE = z.object({
  ...ENTRY.shape,
  /** The thread, by its line of descent, as in "0.2.1". */
  task: z.string(),
  /** Of the instruction, in the block's module. */
  offset: z.number(),
  /** Indexes: among the instruction's targets, and among that one's bits. */
  target: z.number(),
  bit: z.number(),
  /** From 0 up to 1, for what can only be chosen in the running program. */
  draw: z.number(),
});
export type Site = z.infer<typeof SITE>;

const PLAN = z.object({
  sites: z.array(SITE),
  /** One over the chance of drawing these faults. */
  weight: z.number(),
  /** How often the thread enters the first site's block in all, which bounds the cost of a defect. */
  executions: z.number(),
  /** Which of the pool, where there are several. */
  schedule: z.number().optional(),
});
export type ProgramPlan = z.infer<typeof PLAN>;

const PROGRAM_FAULT = z.object({ ...FAULT.shape, module: z.string(), offset: z.string(), thread: z.string() });

/** How far the damage to a server has got. A record lists them in this order. */
const IMPACT = z.enum(["reply", "stored", "unrecoverable", "replica"]);
export type Impact = z.infer<typeof IMPACT>;

/** The exported fields of a run. */
const RECORD = z.object({
  ...ENDING.shape,
  injection_result: z.enum(["injected", "flip_disabled", "site_not_reached", "error"]),
  /** The plan's, times the places that each fault's `draw` chose among. */
  weight: z.number(),
  faults: z.array(PROGRAM_FAULT),
  /** Only of a server. */
  impact: z.array(IMPACT).optional(),
});
export type ProgramRecord = z.infer<typeof RECORD>;

export const INJECT = { spec: SPEC, baseline: BASELINE, plan: PLAN, record: RECORD };
