import { SystemCallError } from "../../../host/libc.js";
import type { RegisterName, Registers } from "./registers.js";
import type { Thread } from "./thread.js";
import type { Tracee } from "./tracee.js";

const SYSCALL = Buffer.of(0x0f, 0x05);
const CPUID = Buffer.of(0x0f, 0xa2);
const SYSTEM_CALLS = { mmap: 9, prctl: 157 } as const;
const ARGUMENT_REGISTERS = ["rdi", "rsi", "rdx", "r10", "r8", "r9"] as const;

/** Runs one instruction on a trapped thread, and undoes it. It borrows the entry point, which no thread revisits. */
function execute(tracee: Tracee, thread: Thread, code: Buffer, inputs: [RegisterName, number][]): Registers {
  const savedRegisters = thread.registers();
  const savedCode = tracee.memory.read(tracee.entryPoint, code.length);
  const registers = thread.registers();
  registers.pc = tracee.entryPoint;
  for (const [name, value] of inputs) registers.set(name, BigInt(value));

  tracee.memory.write(tracee.entryPoint, code);
  thread.setRegisters(registers);
  if (!tracee.step(thread)) throw new Error("the target ended while the tracer was using it");
  const outputs = thread.registers();
  tracee.memory.write(tracee.entryPoint, savedCode);
  thread.setRegisters(savedRegisters);
  return outputs;
}

export function remoteSystemCall(
  tracee: Tracee,
  thread: Thread,
  name: keyof typeof SYSTEM_CALLS,
  args: readonly number[],
): number {
  const inputs = ARGUMENT_REGISTERS.map((register, i): [RegisterName, number] => [register, args[i] ?? 0]);
  const outputs = execute(tracee, thread, SYSCALL, [["rax", SYSTEM_CALLS[name]], ...inputs]);
  const result = Number(BigInt.asIntN(64, outputs.get("rax")));
  if (result < 0) throw new SystemCallError(`${name} in the target`, -result);
  return result;
}

export function remoteCpuid(tracee: Tracee, thread: Thread, leaf: number, subleaf: number): Registers {
  return execute(tracee, thread, CPUID, [
    ["rax", leaf],
    ["rcx", subleaf],
  ]);
}
