import { constants } from "node:os";
import { SystemCallError } from "../../../host/libc.js";
import type { RegisterName, Registers } from "./registers.js";
import { SYSTEM_CALLS, type SystemCall } from "./system-calls.js";
import type { Thread } from "./thread.js";
import { waitForThread } from "./wait.js";

export const SYSCALL = Buffer.of(0x0f, 0x05);
const CPUID = Buffer.of(0x0f, 0xa2);
export const ARGUMENT_REGISTERS = ["rdi", "rsi", "rdx", "r10", "r8", "r9"] as const;

type Inputs = readonly [RegisterName, number][];

/** Waits for this thread alone, so the instruction must not block. Signals that come meanwhile are held. */
function stepAlone(thread: Thread): void {
  for (;;) {
    thread.stepOnce();
    const stop = waitForThread(thread);
    thread.running = false;
    if (!stop) throw new SystemCallError("an instruction in the target", constants.errno.ESRCH);
    if (stop.kind !== "signal") continue;
    if (stop.signal === constants.signals.SIGTRAP && thread.trapCause() === "step") return;
    if (thread.isFaulting(stop.signal)) throw new Error("the target cannot run the tracer's instruction");
    thread.holdSignal(stop.signal);
  }
}

/** Runs the instruction at `address` on a trapped thread, and puts the thread's registers back. */
function executeAt(thread: Thread, address: number, inputs: Inputs): Registers {
  const saved = thread.registers();
  const registers = saved.copy();
  registers.pc = address;
  for (const [name, value] of inputs) registers.set(name, BigInt(value));
  thread.setRegisters(registers);
  stepAlone(thread);
  const outputs = thread.registers();
  thread.setRegisters(saved);
  return outputs;
}

/** Borrows the entry point, which no thread revisits. */
function withInstruction<R>({ memory }: Thread, code: Buffer, work: (address: number) => R): R {
  const address = memory.locate("entryPoint");
  const original = memory.read(address, code.length);
  memory.write(address, code);
  try {
    return work(address);
  } finally {
    memory.write(address, original);
  }
}

/** `instruction` is the address of a `syscall`, if the caller knows one. The target's memory is then left alone. */
export function remoteSystemCall(
  thread: Thread,
  name: SystemCall,
  args: readonly number[],
  instruction?: number,
): number {
  const inputs = ARGUMENT_REGISTERS.map((register, i): [RegisterName, number] => [register, args[i] ?? 0]);
  const call = (address: number): Registers => executeAt(thread, address, [["rax", SYSTEM_CALLS[name]], ...inputs]);
  const outputs = instruction === undefined ? withInstruction(thread, SYSCALL, call) : call(instruction);
  const result = Number(BigInt.asIntN(64, outputs.get("rax")));
  if (result < 0) throw new SystemCallError(`${name} in the target`, -result);
  return result;
}

export function remoteCpuid(thread: Thread, leaf: number, subleaf: number): Registers {
  const inputs: Inputs = [
    ["rax", leaf],
    ["rcx", subleaf],
  ];
  return withInstruction(thread, CPUID, (address) => executeAt(thread, address, inputs));
}
