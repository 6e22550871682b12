import iced, { type Instruction } from "iced-x86";
import type { Operand } from "../fault.js";
import type { RegisterName } from "../tracer/registers.js";
import type { CriticalInstruction } from "./profile.js";

const { Formatter, FormatterSyntax, Mnemonic, OpKind, Register, RegisterExt } = iced;

export type Critical = Pick<CriticalInstruction, "text" | "operand" | "when">;

const STACK_REGISTERS: ReadonlySet<number> = new Set([Register.RSP, Register.RBP]);
const HIGH_BYTES: ReadonlySet<number> = new Set([Register.AH, Register.BH, Register.CH, Register.DH]);

const formatter = new Formatter(FormatterSyntax.Gas);
formatter.uppercaseHex = false;
formatter.ripRelativeAddresses = true;
formatter.smallHexNumbersInDecimal = false;

/** iced calls the low byte of r8 `R8L`; assemblers call it `r8b`. */
function nameOf(register: number): string {
  return String(Register[register])
    .toLowerCase()
    .replace(/(?<=\d)l$/, "b");
}

function operandOf(register: number): Operand | undefined {
  const name = nameOf(register);
  const bits = RegisterExt.size(register) * 8;
  if (RegisterExt.isVectorRegister(register)) {
    return { type: "lane_bit_flip", name, number: RegisterExt.number(register), bits };
  }
  const whole = RegisterExt.fullRegister(register);
  if (!RegisterExt.isGPR(register) || STACK_REGISTERS.has(whole)) return undefined;
  return {
    type: "bit_flip",
    name,
    whole: nameOf(whole) as RegisterName,
    shift: HIGH_BYTES.has(register) ? 8 : 0,
    bits,
  };
}

/** Spills are the compiler's bookkeeping, and so are fixed thread slots such as the stack guard at `%fs:0x28`. */
function addressesData(instruction: Instruction): boolean {
  if (instruction.memoryBase !== Register.None) {
    return !STACK_REGISTERS.has(RegisterExt.fullRegister(instruction.memoryBase));
  }
  const isThreadSlot = instruction.segmentPrefix === Register.FS || instruction.segmentPrefix === Register.GS;
  return !isThreadSlot || instruction.memoryIndex !== Register.None;
}

function classifyMove(instruction: Instruction): Omit<Critical, "text"> | undefined {
  const destination = instruction.op0Kind;
  const source = instruction.opKind(instruction.opCount - 1);
  const isLoad = destination === OpKind.Register && source === OpKind.Memory;
  const isStore = destination === OpKind.Memory && source === OpKind.Register;
  if (!(isLoad || isStore) || !addressesData(instruction)) return undefined;

  const operand = operandOf(instruction.opRegister(isLoad ? 0 : instruction.opCount - 1));
  return operand && { operand, when: isLoad ? "after" : "before" };
}

/** An instruction is critical if it decides a branch, or moves a value between a register and memory. */
export function classify(instruction: Instruction): Critical | undefined {
  const { mnemonic } = instruction;
  if (mnemonic === Mnemonic.Cmp || mnemonic === Mnemonic.Test) {
    return { text: formatter.format(instruction), operand: { type: "flag_flip", name: "eflags" }, when: "after" };
  }
  const move = /^(Mov|Vmov)/.test(String(Mnemonic[mnemonic])) ? classifyMove(instruction) : undefined;
  return move && { text: formatter.format(instruction), ...move };
}
