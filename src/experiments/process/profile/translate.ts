import iced, { type Instruction } from "iced-x86";
import { Assembler, RAX } from "./assembler.js";
import type { CacheLayout } from "./cache-layout.js";
import { type Critical, classify } from "./critical.js";

const { Code, Decoder, DecoderOptions, Encoder, FlowControl, InstructionInfoFactory, OpKind, Register, RegisterExt } =
  iced;

/** Straight-line code, entered only at its start. Blocks may overlap. */
export interface Block {
  address: number;
  criticals: (Critical & { address: number })[];
  /** How leaving it changes the depth of calls. */
  depthChange: -1 | 0 | 1;
}

/** Five bytes that trap, until a jump to the translation of `target` replaces them. */
export interface Exit {
  at: number;
  target: number;
}

export interface Translation {
  block: Block;
  code: Buffer;
  exits: Exit[];
}

/** Longer runs of code are cut into several blocks. */
export const BLOCK_SOURCE_BYTES = 512;
const LONGEST_INSTRUCTION = 15;
/** No instruction uses all of these. */
const SPARE_REGISTERS = [Register.RSI, Register.RDI, Register.RBX, Register.RCX, Register.RDX, Register.RAX];

const encoder = new Encoder(64);
const infoFactory = new InstructionInfoFactory();

function encode(instruction: Instruction): Uint8Array {
  encoder.encode(instruction, 0n);
  return encoder.takeBuffer();
}

function spareRegister(instruction: Instruction): number {
  const info = infoFactory.info(instruction);
  const used = new Set<number>();
  for (const use of info.usedRegisters()) {
    used.add(RegisterExt.fullRegister(use.register));
    use.free();
  }
  info.free();
  return SPARE_REGISTERS.find((register) => !used.has(register)) ?? Register.RSI;
}

/** The cache is out of rip's reach from most code, so the operand's address goes through a register instead. */
function emitRebased(code: Assembler, instruction: Instruction, base: number): void {
  code.load(RegisterExt.number(base), Number(instruction.ipRelMemoryAddress));
  instruction.memoryBase = base;
  instruction.memoryDisplacement = 0n;
  instruction.memoryDisplSize = 0;
  code.bytes(encode(instruction));
}

class Translator {
  readonly code: Assembler;
  readonly exits: Exit[] = [];
  readonly #layout: CacheLayout;

  constructor(layout: CacheLayout, at: number) {
    this.#layout = layout;
    this.code = new Assembler(at);
  }

  logBlock(number: number): void {
    const { slots, cursor } = this.#layout;
    this.code.save(RAX, slots.rax).restore(RAX, cursor);
    this.code.op("c700").int32(number); // mov dword [rax], number
    this.code.op("488d4004"); // lea rax, [rax+4]
    this.code.save(RAX, cursor).restore(RAX, slots.rax);
  }

  copy(instruction: Instruction, bytes: Uint8Array): void {
    if (!instruction.isIpRelMemoryOperand) {
      this.code.bytes(bytes);
      return;
    }
    const base = spareRegister(instruction);
    this.code.save(RegisterExt.number(base), this.#layout.slots.base);
    emitRebased(this.code, instruction, base);
    this.code.restore(RegisterExt.number(base), this.#layout.slots.base);
  }

  exit(target: number): void {
    this.exits.push({ at: this.code.here, target });
    this.code.op("cccccccccc");
  }

  /** Translates the instruction that ends a block. */
  branch(instruction: Instruction, bytes: Uint8Array): Block["depthChange"] {
    const next = Number(instruction.nextIP);
    const target = Number(instruction.nearBranchTarget);

    if (instruction.isJmpShortOrNear) {
      this.exit(target);
    } else if (instruction.flowControl === FlowControl.ConditionalBranch) {
      this.code.bytes(shortOpcode(instruction, bytes)).op("05"); // taken: skip the first exit
      this.exit(next);
      this.exit(target);
    } else if (instruction.isCallNear) {
      this.#pushReturnAddress(next);
      this.exit(target);
      return 1;
    } else if (instruction.isJmpNearIndirect || instruction.isCallNearIndirect) {
      const isCall = instruction.isCallNearIndirect;
      this.#loadBranchTarget(instruction);
      if (isCall) this.#pushReturnAddress(next);
      this.code.jump(this.#layout.dispatcher);
      return isCall ? 1 : 0;
    } else if (instruction.code === Code.Retnq || instruction.code === Code.Retnq_imm16) {
      this.code.save(RAX, this.#layout.slots.rax).op("58"); // pop rax
      if (instruction.opCount > 0) this.code.op("488da424").int32(instruction.immediate16); // lea rsp, [rsp+n]
      this.code.jump(this.#layout.dispatcher);
      return -1;
    } else if (instruction.code === Code.Syscall || instruction.flowControl === FlowControl.Exception) {
      this.code.bytes(bytes);
      this.exit(next);
    } else {
      throw new Error(`cannot follow the instruction "${instruction}" at 0x${instruction.ip.toString(16)}`);
    }
    return 0;
  }

  /** The real address, so that exceptions and stack traces work as they do natively. */
  #pushReturnAddress(address: number): void {
    this.code.op("68").int32(address % 2 ** 32); // push low half
    this.code.op("c7442404").int32(Math.floor(address / 2 ** 32)); // mov dword [rsp+4], high half
  }

  /** Rewrites `jmp X` or `call X` as `mov rax, X`. */
  #loadBranchTarget(instruction: Instruction): void {
    this.code.save(RAX, this.#layout.slots.rax);
    instruction.op1Kind = instruction.op0Kind;
    instruction.op1Register = instruction.op0Register;
    instruction.code = Code.Mov_r64_rm64;
    instruction.op0Kind = OpKind.Register;
    instruction.op0Register = Register.RAX;
    instruction.hasRepnePrefix = false; // `bnd` on a branch
    if (instruction.isIpRelMemoryOperand) emitRebased(this.code, instruction, Register.RAX);
    else this.code.bytes(encode(instruction));
  }
}

/** A conditional branch in its one-byte-displacement form, without the displacement. */
function shortOpcode(instruction: Instruction, bytes: Uint8Array): Uint8Array {
  if (!instruction.isJccNear) return bytes.subarray(0, -1);
  return Uint8Array.of((bytes.at(-5) ?? 0) - 0x10);
}

/** Translates the block at `address`, whose bytes start `source`, to run at `at` and log its `number`. */
export function translateBlock(
  source: Uint8Array,
  address: number,
  number: number,
  layout: CacheLayout,
  at: number,
): Translation {
  const translator = new Translator(layout, at);
  const block: Block = { address, criticals: [], depthChange: 0 };
  const decoder = new Decoder(64, source, DecoderOptions.None);
  const instruction = new iced.Instruction();
  decoder.ip = BigInt(address);
  translator.logBlock(number);

  try {
    for (let offset = 0; ; offset += instruction.length) {
      if (offset > BLOCK_SOURCE_BYTES - LONGEST_INSTRUCTION) {
        translator.exit(address + offset);
        break;
      }
      decoder.decodeOut(instruction);
      if (instruction.isInvalid) throw new Error(`cannot decode the code at 0x${(address + offset).toString(16)}`);
      const bytes = source.subarray(offset, offset + instruction.length);
      if (instruction.flowControl !== FlowControl.Next) {
        block.depthChange = translator.branch(instruction, bytes);
        break;
      }
      const critical = classify(instruction);
      if (critical) block.criticals.push({ ...critical, address: address + offset });
      translator.copy(instruction, bytes);
    }
  } finally {
    instruction.free();
    decoder.free();
  }
  return { block, code: translator.code.finish(), exits: translator.exits };
}
