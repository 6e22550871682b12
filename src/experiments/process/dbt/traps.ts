import type { Registers } from "../tracer/registers.js";
import { systemCallName } from "../tracer/system-calls.js";
import type { Block, CacheTrap } from "./block.js";
import { IMAGE, SLOT } from "./layout.js";
import { fixedRandom, NO_RSEQ } from "./repeatable.js";
import { SYSCALL_BYTES, type Task, type TrapConditions } from "./task.js";

/** The system calls that the cache itself has to see. */
export const OWN_SYSTEM_CALLS: TrapConditions = {
  rt_sigreturn: "always",
  getrandom: "always",
  rseq: "always",
  mmap: "executable",
  mprotect: "executable",
};

const PROT_EXEC = 4n;

/** Takes back an indirect branch, to make it in its own place: one to a wild address then fails as it really does. */
export function undoBranch(task: Task, registers: Registers, mode: "aside" | "native"): void {
  const block = task.program.image.blockAt(IMAGE.start + Number(task.area.get(SLOT.branch))) as Block;
  registers.set("rsp", registers.get("rsp") - BigInt(block.stackChange));
  task.moveOut(registers, block.address + (block.instructions.at(-1)?.offset ?? 0), mode);
}

export function followBranch(task: Task, registers: Registers): void {
  const block = task.translate(Number(task.area.get(SLOT.target)));
  if (!block) {
    undoBranch(task, registers, "aside");
    return;
  }
  task.program.image.addLandingPad(block);
  task.moveTo(registers, block.entry);
}

/** Gets a thread past a trap that asks for a translation. */
export function followTrap(task: Task, registers: Registers, trap: CacheTrap): void {
  const { image } = task.program;
  if (trap.kind === "stale") image.retire(trap.block);
  const block = trap.kind === "untranslated" ? undefined : task.translate(trap.address);
  if (!block) {
    task.moveOut(registers, trap.address, "aside");
    return;
  }
  if (trap.kind === "exit") image.link(trap.link, block);
  task.moveTo(registers, block.entry);
}

/** For a thread that stands at a `syscall` of the cache. True if the process may have other code after it. */
export function passSystemCall(task: Task, registers: Registers, address: number): boolean {
  const name = systemCallName(registers.get("rax"));
  if (name === "getrandom" || name === "rseq") {
    const [buffer, length] = [Number(registers.get("rdi")), Number(registers.get("rsi"))];
    registers.set("rax", BigInt(name === "rseq" ? NO_RSEQ : fixedRandom(task, buffer, length)));
    task.moveTo(registers, registers.pc + SYSCALL_BYTES);
    return false;
  }

  const makesCode = (name === "mmap" || name === "mprotect") && (registers.get("rdx") & PROT_EXEC) !== 0n;
  if (makesCode && name === "mprotect") {
    const start = Number(registers.get("rdi"));
    task.program.image.distrust({ start, end: start + Number(registers.get("rsi")) });
  }
  // A signal frame holds the program's own addresses, so the return from one has to be made outside.
  if (makesCode || name === "rt_sigreturn") task.moveOut(registers, address, "aside");
  return makesCode;
}
