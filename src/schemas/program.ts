// What campaigns that inject into a program have in common, whether it is RocksDB or any other.
import * as z from "zod";

/** An address that means the same in every run. */
export const PLACE = z.object({
  /** The path of the program or library; for code outside any file, a name in brackets. */
  module: z.string(),
  offset: z.number(),
  /** In code that is generated or patched, where threads take turns: a digest of the block that holds it. */
  version: z.string().optional(),
});
export type Place = z.infer<typeof PLACE>;

const REGION = z.enum(["stack", "heap", "globals"]);
export type Region = z.infer<typeof REGION>;

/** What kind of fault a campaign makes. */
export const FAULT_SETTINGS = z.object({
  /** Any name, so that a new model needs no change here. */
  model: z.string(),
  /** How many neighbouring bits each fault flips. */
  bits: z.number(),
  /** In each run. */
  faults: z.number(),
  /** A `stuck` instruction is wrong one time in this many, and a `defect` for one set of operands in this many. */
  every: z.number(),
  /** Where `memory` faults land. */
  regions: z.array(REGION),
  /** Globs of mnemonics. Where they are given, no other instruction is eligible. */
  instructions: z.array(z.string()).optional(),
});
export type FaultSettings = z.infer<typeof FAULT_SETTINGS>;

// biome-ignore format: a table
const GENERAL_REGISTER = z.enum([
  "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip",
]);

/** The register that a fault lands in. `name` is as the instruction spells it, such as `eax` or `ymm16`. */
export const OPERAND = z.discriminatedUnion("type", [
  z.object({ type: z.literal("flag_flip"), name: z.literal("eflags") }),
  z.object({
    type: z.literal("bit_flip"),
    name: z.string(),
    whole: GENERAL_REGISTER,
    shift: z.number(),
    bits: z.number(),
  }),
  z.object({ type: z.literal("lane_bit_flip"), name: z.string(), number: z.number(), bits: z.number() }),
]);
export type Operand = z.infer<typeof OPERAND>;

/** A place in the program, and the calls that led to it. */
const LOCATION = z.object({
  /** The function that holds the instruction, whatever was inlined into it. */
  function: z.string(),
  /** `file:line`, or `module+0xoffset` without debug info. */
  source: z.string(),
  /** Each is `function @ source`. Innermost first, inlined functions included. */
  call_chain: z.array(z.string()),
});
export type Location = z.infer<typeof LOCATION>;

/** What the program first did with a damaged byte. The kernel's own reads, as in `write`, are not seen. */
const ACTIVATION = z.enum(["read", "overwritten", "none"]);
export type Activation = z.infer<typeof ACTIVATION>;

/** A fault that was made. It has a `register` or an `address`. */
export const FAULT = z.object({
  ...LOCATION.shape,
  /** Some stored RocksDB campaigns lack this and `offset`. */
  module: z.string().optional(),
  /** Hex, from the module's start. */
  offset: z.string().optional(),
  /** By its line of descent, as in "0.2.1". */
  thread: z.string().optional(),
  /** In a server: the title that the process had just then. */
  process: z.string().optional(),
  instruction: z.string(),
  /** Whatever the model calls its change, as in `bit_flip`. */
  corruption_type: z.string(),
  register: z.string().optional(),
  /** Hex. */
  address: z.string().optional(),
  /** The lowest of `bits`. */
  bit: z.number().optional(),
  bits: z.array(z.number()).optional(),
  /** Of what was changed, in bits. */
  width: z.number(),
  /** Hex. */
  before: z.string(),
  after: z.string(),
  region: REGION.optional(),
  activation: ACTIVATION.optional(),
  /** What a damaged instruction reads as. */
  becomes: z.string().optional(),
});
export type Fault = z.infer<typeof FAULT>;

/** How far the output of a silent corruption is from the right one. */
const DAMAGE = z.object({
  /** Those that differ from the right byte in the same place, and those that are missing or extra. */
  bytes: z.number(),
  /** The offset counts from 0. It is absent where no output differs. */
  first: z.object({ output: z.string(), offset: z.number() }).optional(),
  length_changed: z.boolean(),
  /** Among the numbers in text. The largest double stands for no bound, as where a number has become `nan`. */
  largest_relative_error: z.number().optional(),
});
export type Damage = z.infer<typeof DAMAGE>;

/** The fields of a record that say how the run ended. */
export const ENDING = z.object({
  /** Why the outcome is what it is, in a line. It is for people: no code reads a fact out of it. */
  detail: z.string().optional(),
  /** It has a location where the place is known. */
  crash: z.object({ signal: z.string(), ...LOCATION.partial().shape }).optional(),
  exit_code: z.number().optional(),
  /** Of an `SDC`, in a campaign whose baseline says that it `measuresDamage`. */
  damage: DAMAGE.optional(),
});
