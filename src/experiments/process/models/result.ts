import iced, { type Instruction } from "iced-x86";
import { usesOf } from "../x86/decode.js";
import { FLAGS, flagBits, operandOf } from "../x86/operands.js";
import { type Model, registerTarget } from "./model.js";

const { Code, Mnemonic, OpKind, Register, RegisterExt } = iced;

/** What these write is no result of theirs: the kernel's doing, a whole register file, or without CET, nothing. */
const NO_RESULT: ReadonlySet<number> = new Set([
  ...[Mnemonic.Syscall, Mnemonic.Int, Mnemonic.Vzeroupper, Mnemonic.Vzeroall, Mnemonic.Rdsspd, Mnemonic.Rdsspq],
]);
/** Instructions that write 32-bit registers without naming them. */
const IMPLIES_32_BITS = /_rm32(_r32)?$|^(Cdq|Cwde|Cpuid|Rdtscp?|Xgetbv|Rdpkru|Lodsd_.*|Cmpxchg8b_.*)$|cmp[ei]stri/;

/** The register as the instruction spells it: iced lists a write to eax as one to rax, and to xmm0 often as zmm0. */
function spelling(instruction: Instruction, written: number): number {
  const whole = RegisterExt.fullRegister(written);
  if (RegisterExt.size(written) < 8) return written;
  for (let operand = 0; operand < instruction.opCount; operand++) {
    const named = instruction.opKind(operand) === OpKind.Register ? instruction.opRegister(operand) : Register.None;
    if (RegisterExt.fullRegister(named) === whole) return named;
  }
  const isNarrow = RegisterExt.isGPR64(written) && IMPLIES_32_BITS.test(String(Code[instruction.code]));
  return isNarrow ? Register.EAX + RegisterExt.number(written) : written;
}

/** The general or vector registers that an instruction writes, but for rsp. Flags count if it writes nothing else. */
export const result: Model = (instruction) => {
  if (NO_RESULT.has(instruction.mnemonic) || instruction.isSaveRestoreInstruction) return [];
  const { registers, memory } = usesOf(instruction);
  const written = new Set(registers.filter(({ writes }) => writes).map(({ register }) => register));
  if (written.size === 0 && !memory.some(({ writes }) => writes)) {
    const bits = flagBits(instruction.rflagsModified);
    return bits.length === 0 ? [] : [registerTarget(FLAGS, "after", bits)];
  }
  return [...written]
    .filter((register) => RegisterExt.fullRegister(register) !== Register.RSP)
    .flatMap((register) => operandOf(spelling(instruction, register)) ?? [])
    .map((operand) => registerTarget(operand, "after"));
};
