// The code that the cache adds to a program's own. None of it alters the stack or the flags, so between any two of
// the program's instructions a thread's state is exactly what it would be outside the cache, but for rip and gs.
import { type Assembler, RAX, RCX, RDX } from "../x86/assembler.js";
import { IMAGE, SLOT } from "./layout.js";

export const NOP5 = "0f1f440000";
export const INT3 = "cc";
/** The only branch that needs no flags. */
export const IF_RCX_ZERO = "e3";

/** What an indirect branch borrows, and what a guard does. */
export const BRANCH_REGISTERS: readonly number[] = [RAX, RCX, RDX];

/** An instruction whose operands are one of the first eight registers and gs:[slot]. */
export function withSlot(code: Assembler, opcode: string, register: number, slot: number): Assembler {
  return code
    .op("65")
    .op(opcode)
    .int8(0x04 | (register << 3))
    .op("25")
    .int32(slot);
}

export function store(code: Assembler, register: number, slot: number): Assembler {
  return withSlot(code, "4889", register, slot);
}

export function fetch(code: Assembler, register: number, slot: number): Assembler {
  return withSlot(code, "488b", register, slot);
}

/** By the number of bytes: the opcode of a load that clears the rest of its register. */
export const LOADS: Record<number, string> = { 1: "0fb6", 2: "0fb7", 4: "8b", 8: "488b" };

/** The low 4 or all 8 bytes of any of the sixteen registers. */
export function storeGeneral(code: Assembler, register: number, bytes: number, slot: number): Assembler {
  const opcode = bytes === 8 ? ["4889", "4c89"] : ["89", "4489"];
  return withSlot(code, opcode[register >> 3] ?? "", register & 7, slot);
}

export function fetchGeneral(code: Assembler, register: number, slot: number): Assembler {
  return withSlot(code, register < 8 ? "488b" : "4c8b", register & 7, slot);
}

/** `movups`, in the shortest encoding that has the register. Some processors are slow to mix `isVex` with the old one. */
export function storeVector(code: Assembler, register: number, bytes: number, isVex: boolean, slot: number): Assembler {
  const hexOf = (byte: number): string => byte.toString(16).padStart(2, "0");
  const isLow = (register & 8) === 0;
  let opcode = isLow ? "0f11" : "440f11";
  if (register >= 16 || bytes === 64) {
    opcode = `62${hexOf(0x61 | (isLow ? 0x80 : 0) | (register < 16 ? 0x10 : 0))}7c${hexOf(0x08 | (bytes & 0x60))}11`;
  } else if (isVex || bytes === 32) {
    opcode = `c5${hexOf((isLow ? 0xf8 : 0x78) | (bytes === 32 ? 4 : 0))}11`;
  }
  return withSlot(code, opcode, register & 7, slot);
}

/** mov qword gs:[slot], value */
export function storeValue(code: Assembler, slot: number, value: number): Assembler {
  return withSlot(code, "48c7", 0, slot).int32(value);
}

export function borrow(code: Assembler, ...registers: readonly number[]): Assembler {
  for (const register of registers) store(code, register, SLOT.saved + 8 * register);
  return code;
}

export function giveBack(code: Assembler, ...registers: readonly number[]): Assembler {
  for (const register of registers) fetch(code, register, SLOT.saved + 8 * register);
  return code;
}

/** Adds 1 to a counter. If that makes 0 it traps, at the end of the sequence; if not, it goes on at `next`. */
export function count(code: Assembler, counter: number, next: number): Assembler {
  const slot = SLOT.counters + 8 * counter;
  fetch(borrow(code, RCX), RCX, slot).op("488d4901"); // lea rcx, [rcx+1]
  store(code, RCX, slot).skipping(IF_RCX_ZERO, () => giveBack(code, RCX).jump(next));
  return giveBack(code, RCX).op(INT3);
}

/** After a `syscall`, which has overwritten rcx. It traps, at its end, if the area says so. */
export function trapAfterCall(code: Assembler): Assembler {
  return fetch(code, RCX, SLOT.trapsAfterCall).skipping(IF_RCX_ZERO, () => code.op(INT3));
}

/** Ends an indirect branch to the address in rax, with the branch registers borrowed. */
export function dispatch(code: Assembler, branch: number): Assembler {
  storeValue(code, SLOT.branch, branch - IMAGE.start);
  code.op("0fb7c8"); // movzx ecx, ax
  code.op("488d15").relative(IMAGE.lookup); // lea rdx, [lookup]
  return code.op("ff24ca"); // jmp [rdx+rcx*8]
}

/** Where `dispatch` lands: on to `entry` if the branch is to `address`, and to the next pad if not. */
export function landingPad(code: Assembler, address: number, entry: number, nextPad: number): Assembler {
  code.load(RCX, -address).op("488d0c01"); // lea rcx, [rcx+rax]
  code.skipping(IF_RCX_ZERO, () => code.jump(nextPad));
  return giveBack(code, ...BRANCH_REGISTERS).jump(entry);
}

/** The end of every chain of pads. */
export function missedBranch(code: Assembler): Assembler {
  return giveBack(store(code, RAX, SLOT.target), ...BRANCH_REGISTERS).op(INT3);
}

/** Goes on at `stale` unless the program's memory still holds the bytes that were translated. See `endGuard`. */
export function guard(code: Assembler, address: number, source: Buffer, stale: number): Assembler {
  const { length } = source;
  borrow(code, ...BRANCH_REGISTERS).load(RDX, address);
  // If the code has been unmapped, this or the first comparison faults while the flags are still the program's.
  code.op("0fb68a").int32(length - 1); // movzx ecx, byte [rdx+last]
  code.op("9f").op("0f90c0"); // lahf; seto al
  const width = length >= 8 ? 8 : length >= 4 ? 4 : 1;
  for (let next = 0; next < length; next += width) {
    const at = Math.min(next, length - width);
    const expected = source.subarray(at, at + width);
    // biome-ignore format: one form a line
    if (width === 8) code.op("48b9").bytes(expected).op("48398a").int32(at); // mov rcx, expected; cmp [rdx+at], rcx
    else code.op(width === 4 ? "81ba" : "80ba").int32(at).bytes(expected); // cmp [rdx+at], expected
    code.op("0f85").relative(stale); // jne
  }
  return endGuard(code);
}

/** Puts back the flags and the registers that a guard has borrowed. */
export function endGuard(code: Assembler): Assembler {
  return giveBack(code.op("047f").op("9e"), ...BRANCH_REGISTERS); // add al, 127; sahf
}

/** Before a `syscall`, which is about to overwrite rcx anyway. It traps, at its end, if the area says so. */
export function trapSystemCall(code: Assembler): Assembler {
  code.op("0fb7c8"); // movzx ecx, ax
  code.op("650fb689").int32(SLOT.systemCalls); // movzx ecx, byte gs:[rcx+table]
  code.op("e33c"); // jrcxz call
  // Each `loop` counts down to the next case of TRAP_WHEN, and like all the rest here touches no flag.
  code.op("e202").op("eb37"); // loop 1f; jmp trap
  code.op("e218"); // 1: loop 2f
  code.op("8d0cd500000000").op("8d0c8d00000000"); // lea ecx, [rdx*8]; lea ecx, [rcx*4], so PROT_EXEC is cl's sign
  code.op("0fbec9").op("0fb6cd"); // movsx ecx, cl; movzx ecx, ch
  code.op("e320").op("eb1d"); // jrcxz call; jmp trap
  // If this faults, the call is made in its own place, and fails.
  code.op("0fb70e"); // 2: movzx ecx, word [rsi]
  code.op("8d89d19bffff").op("e312"); // lea ecx, [rcx-"/d"]; jrcxz trap
  code.op("8d8900f4ffff").op("e30a"); // the same for "/p"
  code.op("8d8900fcffff").op("e302").op("eb01"); // and for "/t"; jmp call
  return code.op(INT3);
}

/** Before `trapSystemCall`. It lets the tracer learn of a call later, with no trap. */
export function markSystemCall(code: Assembler): Assembler {
  code.op("0fb6c8"); // movzx ecx, al
  return code.op("65c681").int32(SLOT.madeCalls).int8(1); // mov byte gs:[rcx+table], 1
}
