// Rewrites instructions so that they can run away from their own address.
import iced, { type Instruction } from "iced-x86";
import type { Assembler } from "./assembler.js";
import { usesOf } from "./decode.js";

const { Code, Encoder, OpKind, Register, RegisterExt } = iced;

/** No instruction uses all of these. */
const SPARE_REGISTERS = [Register.RSI, Register.RDI, Register.RBX, Register.RCX, Register.RDX, Register.RAX];

const encoder = new Encoder(64);

export function encode(instruction: Instruction): Uint8Array {
  encoder.encode(instruction, 0n);
  return encoder.takeBuffer();
}

/** The number of a register that the instruction does not use. */
export function spareRegister(instruction: Instruction): number {
  const used = usesOf(instruction).registers.map(({ register }) => RegisterExt.fullRegister(register));
  return RegisterExt.number(SPARE_REGISTERS.find((register) => !used.includes(register)) ?? Register.RSI);
}

/** A cache is out of rip's reach from most code, so the operand's address goes through the register `base`. */
export function emitRebased(code: Assembler, instruction: Instruction, base: number): void {
  code.load(base, Number(instruction.ipRelMemoryAddress));
  instruction.memoryBase = Register.RAX + base;
  instruction.memoryDisplacement = 0n;
  instruction.memoryDisplSize = 0;
  code.bytes(encode(instruction));
}

/** Rewrites `jmp X` or `call X` as `mov rax, X`. */
export function emitTargetLoad(code: Assembler, instruction: Instruction): void {
  instruction.op1Kind = instruction.op0Kind;
  instruction.op1Register = instruction.op0Register;
  instruction.code = Code.Mov_r64_rm64;
  instruction.op0Kind = OpKind.Register;
  instruction.op0Register = Register.RAX;
  instruction.hasRepnePrefix = false; // `bnd` on a branch
  if (instruction.isIpRelMemoryOperand) emitRebased(code, instruction, 0);
  else code.bytes(encode(instruction));
}

/** A conditional branch in its one-byte-displacement form, without the displacement. */
export function shortOpcode(instruction: Instruction, bytes: Uint8Array): Uint8Array {
  if (!instruction.isJccNear) return bytes.subarray(0, -1);
  return Uint8Array.of((bytes.at(-5) ?? 0) - 0x10);
}

/** How many bytes a near return takes off the stack. Undefined for any other instruction. */
export function returnBytes(instruction: Instruction): number | undefined {
  if (instruction.code === Code.Retnq) return 8;
  return instruction.code === Code.Retnq_imm16 ? 8 + instruction.immediate16 : undefined;
}
