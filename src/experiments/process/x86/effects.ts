// What an instruction reads and writes, in enough detail to follow a value through it.
import iced, { type Instruction, type UsedMemory } from "iced-x86";
import { type Access, accessOf } from "./decode.js";
import { scalarBytesOf } from "./operands.js";

const { Code, EncodingKind, FlowControl, MemorySizeExt, Mnemonic, OpKind, Register, RegisterExt } = iced;

/** Registers by one numbering. The general ones come first, by the numbers that instructions encode. */
export const [VECTORS, MASKS, X87, FLAGS_REGISTER, REGISTER_COUNT] = [16, 48, 56, 57, 58];
export const NO_REGISTER = -1;
const [RSP, RBP] = [4, 5];
const EVERY_PART = 0xffff;

/** Some of a register. Each bit of `parts` is a byte, or of a vector register four bytes, or of the flags one flag. */
export interface Slice {
  register: number;
  parts: number;
}

export interface Result extends Slice {
  /** The parts that stay as they were. Those that are neither written nor kept become 0. */
  kept: number;
  /** The register from which a scalar instruction copies the rest of the low 128 bits. */
  filledFrom: number;
  /** How much of the register holds the result. It is 0 for one that cannot be looked at. */
  bytes: number;
}

export interface MemoryUse {
  reads: boolean;
  writes: boolean;
  /** 0 for a repeated string instruction. */
  bytes: number;
  base: number;
  index: number;
  scale: number;
  /** Of an operand that is relative to rip, the whole address. */
  displacement: number;
  isThreadLocal: boolean;
  /** Whether what it stores can be read back. Under a mask, the rest of the operand need not be mapped. */
  isReadBack: boolean;
}

export type Flow = "next" | "conditional" | "jump" | "indirect jump" | "call" | "return" | "system call" | "other";

export interface Effects {
  /** Those that make up an address too. */
  inputs: Slice[];
  results: Result[];
  memory: MemoryUse[];
  /** iced's marks of those that it changes. */
  flags: number;
  flow: Flow;
  /** The constant that it adds to the stack pointer, which is then not among its results. */
  stackStep: number;
  special: "repeated" | "saves vectors" | "restores vectors" | undefined;
  isVex: boolean;
  /** It only moves a value. */
  isMove: boolean;
  /** It moves a whole vector to memory or from there. */
  isCopy: boolean;
  /** It works on doubles, or only moves. Its vectors are then compared in lanes of eight bytes. */
  hasWideLanes: boolean;
  /** The register that it puts on the stack whole, or takes from there. */
  saves: number;
  restores: number;
}

const infoFactory = new iced.InstructionInfoFactory();
const HIGH_BYTES: ReadonlySet<number> = new Set([Register.AH, Register.BH, Register.CH, Register.DH]);
const MOVES = /^(V?(Mov|P?broadcast|Lddqu)|Kmov|Push|Pop$|Leave|Xchg|Lods|Stos)/i;
const COPIES = /^V?(Mov(dq[au]\d*|[au]p[sd]|ntdqa?|ntp[sd])|Lddqu)$/i;
/** iced lists no register as written by these, which push onto the x87 stack. */
const X87_PUSHES = /^F[ib]?ld$/;
/** The low lane of the register that these fill their result from is no input, though iced says that it is read. */
const IGNORES_FILLING = /^V?(Cvt|Sqrt|Rcp|Rsqrt|Round|Mov)/i;
const FLOWS: Record<number, Flow> = {
  [FlowControl.Next]: "next",
  [FlowControl.ConditionalBranch]: "conditional",
  [FlowControl.UnconditionalBranch]: "jump",
  [FlowControl.IndirectBranch]: "indirect jump",
  [FlowControl.Call]: "call",
  [FlowControl.IndirectCall]: "call",
  [FlowControl.Return]: "return",
};

export function partsOf(count: number): number {
  return (1 << count) - 1;
}

function describe(named: number): Slice | undefined {
  const bytes = RegisterExt.size(named);
  const number = RegisterExt.number(RegisterExt.fullRegister(named));
  if (RegisterExt.isGPR(named)) return { register: number, parts: HIGH_BYTES.has(named) ? 2 : partsOf(bytes) };
  if (RegisterExt.isVectorRegister(named)) return { register: VECTORS + number, parts: partsOf(bytes / 4) };
  if (RegisterExt.isK(named)) return { register: MASKS + number, parts: partsOf(8) };
  return RegisterExt.isST(named) || RegisterExt.isMM(named) ? { register: X87, parts: 1 } : undefined;
}

const slices = new Map<number, Slice | undefined>();

function sliceOf(named: number): Slice | undefined {
  if (!slices.has(named)) slices.set(named, describe(named));
  return slices.get(named);
}

export function isVector(register: number): boolean {
  return register >= VECTORS && register < MASKS;
}

function flowOf(instruction: Instruction): Flow {
  if (instruction.code === Code.Syscall) return "system call";
  return instruction.segmentPrefix === Register.GS ? "other" : (FLOWS[instruction.flowControl] ?? "other");
}

/** Undefined where the address is more than a sum of two registers, as that of a gather is. */
function memoryUseOf(used: UsedMemory, instruction: Instruction): MemoryUse | undefined {
  const { base, index, segment } = used;
  const isPlain = [base, index].every((part) => part === Register.None || RegisterExt.isGPR64(part));
  const { reads, writes, alwaysWrites } = accessOf(used.access);
  if (!isPlain || segment === Register.GS || !(reads || writes)) return undefined;
  const bytes = MemorySizeExt.size(used.memorySize);
  const isMasked = instruction.hasOpMask || /maskmov/i.test(String(Mnemonic[instruction.mnemonic]));
  return {
    reads,
    writes,
    bytes,
    base: sliceOf(base)?.register ?? NO_REGISTER,
    index: sliceOf(index)?.register ?? NO_REGISTER,
    scale: used.scale,
    displacement: Number(BigInt.asIntN(64, used.displacement)),
    isThreadLocal: segment === Register.FS,
    isReadBack: (alwaysWrites || (writes && reads)) && !isMasked && bytes > 0 && bytes <= 64,
  };
}

/** What the instruction spells out, by operand. */
function namedIn(instruction: Instruction): (Slice | undefined)[] {
  return Array.from({ length: instruction.opCount }, (_, operand) =>
    instruction.opKind(operand) === OpKind.Register ? sliceOf(instruction.opRegister(operand)) : undefined,
  );
}

/** iced lists a write that clears the rest of a register as one to all of it, so the operands have to tell the width. */
function resultOf({ register, parts }: Slice, named: readonly (Slice | undefined)[]): Result {
  const spelt = named.find((each) => each?.register === register && each.parts <= parts);
  const own = parts <= 3 ? parts : (spelt?.parts ?? (isVector(register) ? partsOf(4) : parts));
  const width = Math.ceil(Math.log2(own + 1));
  const bytes = isVector(register) ? 4 * width : register === X87 ? 0 : width <= 4 ? 4 : 8;
  // The x87 registers count as one, so no write is known to replace a wrong value there.
  return { register, parts: own, kept: register === X87 ? 1 : EVERY_PART & ~parts, filledFrom: NO_REGISTER, bytes };
}

/** Leaves out the lanes that a scalar instruction only hands on, or has nothing to do with. */
function narrowToScalar(instruction: Instruction, effects: Effects, named: readonly (Slice | undefined)[]): void {
  const name = String(Mnemonic[instruction.mnemonic]);
  const moved = /^V?mov([dq])$/i.exec(name)?.[1];
  const { read, written } = scalarBytesOf(instruction) ?? { read: moved ? (moved === "q" ? 8 : 4) : 0, written: 0 };
  if (read === 0) return;
  const result = effects.results.find(({ register }) => isVector(register));
  const filling = named[effects.isVex && !/^Vfn?m/.test(name) ? 1 : 0]?.register ?? NO_REGISTER;
  const isFilled = written > 0 && isVector(filling) && effects.inputs.some(({ register }) => register === filling);
  if (result && written > 0) {
    Object.assign(result, {
      parts: partsOf(written / 4),
      bytes: written,
      filledFrom: isFilled ? filling : NO_REGISTER,
    });
  }
  const isIgnored = result && isFilled && IGNORES_FILLING.test(name) && named.at(-1)?.register !== filling;
  effects.inputs = effects.inputs
    .filter(({ register }) => !(isIgnored && register === filling))
    .map((input) => (isVector(input.register) ? { ...input, parts: partsOf(read / 4) } : input));
}

function specialOf(instruction: Instruction, name: string): Effects["special"] {
  if (instruction.isSaveRestoreInstruction) return /save/i.test(name) ? "saves vectors" : "restores vectors";
  const isRepeated = instruction.isStringInstruction && (instruction.hasRepPrefix || instruction.hasRepnePrefix);
  return isRepeated ? "repeated" : undefined;
}

function usedBy(instruction: Instruction): { registers: (Slice & Access)[]; memory: MemoryUse[] } {
  const info = infoFactory.info(instruction);
  const [usedRegisters, usedMemory] = [info.usedRegisters(), info.usedMemory()];
  const registers = usedRegisters.flatMap(({ register, access }) => {
    const slice = sliceOf(register);
    return slice ? { register: slice.register, parts: slice.parts, ...accessOf(access) } : [];
  });
  const memory = usedMemory.flatMap((used) => memoryUseOf(used, instruction) ?? []);
  for (const object of [info, ...usedRegisters, ...usedMemory]) object.free();
  return { registers, memory };
}

function noteStackMove(effects: Effects, name: string, named: readonly (Slice | undefined)[]): void {
  const [use] = effects.memory;
  const moved = name === "Leave" ? { register: RBP, parts: partsOf(8) } : named.find((each) => each !== undefined);
  const isWhole = moved?.parts === partsOf(8) && moved.register < VECTORS;
  if (!use || !isWhole || !/^(Mov|Push|Pop|Leave)$/.test(name) || use.index !== NO_REGISTER) return;
  if (use.writes && use.base === RSP) effects.saves = moved.register;
  if (use.reads && (use.base === RSP || use.base === RBP)) effects.restores = moved.register;
}

export function effectsOf(instruction: Instruction): Effects {
  const name = String(Mnemonic[instruction.mnemonic]);
  const { registers, memory } = usedBy(instruction);
  const named = namedIn(instruction);
  const flow = flowOf(instruction);
  const special = specialOf(instruction, name);
  // A constant step keeps the stack pointer as right, or as wrong, as it was.
  const isStep = /^(Add|Sub)$/.test(name) && named[0]?.register === RSP && !named[1] && memory.length === 0;
  const constant = isStep ? Number(BigInt.asIntN(32, instruction.immediate(1))) : instruction.stackPointerIncrement;
  const stackStep = isStep && name === "Sub" ? -constant : constant;
  const stepsStack = isStep || stackStep !== 0;
  const written = registers.filter(({ register, writes }) => writes && !(register === RSP && stepsStack));
  const effects: Effects = {
    // What is written only sometimes can also keep its value.
    inputs: registers.filter((use) => use.reads || (use.writes && !use.alwaysWrites)).map(narrowedTo(named)),
    results: written.map((slice) => resultOf(slice, named)),
    memory,
    flags: instruction.rflagsModified,
    flow,
    stackStep,
    special,
    isVex: instruction.encoding !== EncodingKind.Legacy,
    isMove: MOVES.test(name),
    isCopy: COPIES.test(name) && memory.length === 1 && !instruction.hasOpMask,
    hasWideLanes: MOVES.test(name) || /[ps]d$/.test(name),
    saves: NO_REGISTER,
    restores: NO_REGISTER,
  };
  if (instruction.rflagsRead !== 0) effects.inputs.push({ register: FLAGS_REGISTER, parts: instruction.rflagsRead });
  narrowToScalar(instruction, effects, named);
  noteStackMove(effects, name, named);

  if (name.startsWith("Vzero")) {
    const kept = name === "Vzeroupper" ? partsOf(4) : 0;
    const cleared = { parts: 0, kept, filledFrom: NO_REGISTER, bytes: 0 };
    effects.results = Array.from({ length: 16 }, (_, number) => ({ register: VECTORS + number, ...cleared }));
    effects.inputs = [];
  } else if (X87_PUSHES.test(name)) {
    const stack = { register: X87, parts: 1 };
    effects.inputs.push(stack);
    effects.results = [resultOf(stack, [])];
  } else if (flow === "system call") {
    effects.results = [resultOf({ register: 0, parts: partsOf(8) }, [])];
  } else if (flow !== "next") {
    // Nothing can be added after a branch.
    for (const result of effects.results) result.bytes = 0;
    for (const use of memory) use.isReadBack = false;
  }
  return effects;
}

function narrowedTo(named: readonly (Slice | undefined)[]): (use: Slice & Access) => Slice {
  return ({ register, parts, reads }) => ({
    register,
    parts: reads ? parts : (named.find((each) => each?.register === register)?.parts ?? parts),
  });
}
