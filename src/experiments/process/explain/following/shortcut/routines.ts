// The machine code that all segments share.
import type { Assembler } from "../../../x86/assembler.js";
import { CACHED_PAGES, PAGE_BYTES, SHADOW, WORDS } from "../shadow.js";
import { DATA, EXITS, type Exit, MOST_SEGMENTS, TABLE_BITS } from "./layout.js";

export interface Routines extends Record<Exit, number> {
  /** Takes the two logs, the registers, the shadow and the calls, and gives an index into `EXITS`. */
  enter: number;
  /** From an address in rsi and a length in edx, to where their tags are in rax. */
  locate: number;
  /** Adds to the key the tags of edx bytes at rax, as `Shadow.collect` lists them, and where each later one starts. */
  mixTags: number;
  /** Gives the tag in ecx to those of the same bytes that differ between rdi and r15, and takes it from the others. */
  fill: number;
}

/** Adds rax to the key. */
export function mix(code: Assembler): Assembler {
  return code.op("49c1c61d").op("4931c6").op("4d0fafb5").int32(DATA.factor); // rol r14, 29; xor r14, rax; imul r14, [factor]
}

/** Gives in eax what the table has for the key, or goes on at `missed`. */
export function lookUp(code: Assembler, missed: number): Assembler {
  code
    .op("4c89f0")
    .op("48c1e8")
    .int8(64 - TABLE_BITS); // mov rax, r14; shr rax, n
  code.op("c1e004").op("4d39b405").int32(DATA.table); // shl eax, 4; cmp [table+rax], r14
  code.op("0f85").relative(missed); // jne
  return code.op("418b8405").int32(DATA.table + 8); // mov eax, [table+rax+8]
}

/** From an address in ecx to the index of its count in the shadow. */
export function wordIndex(code: Assembler): Assembler {
  return code
    .op("c1e903")
    .op("81e1")
    .int32(WORDS - 1); // shr ecx, 3; and ecx, mask
}

/** Goes on at the code of the next record's segment. */
export function dispatch(code: Assembler, stop: number): void {
  code.op("4939e8").op("0f83").relative(stop); // cmp r8, rbp; jae
  code
    .op("418b00")
    .op("25")
    .int32(MOST_SEGMENTS - 1); // mov eax, [r8]; and eax, mask
  code.op("418b8485").int32(DATA.entries); // mov eax, [entries+rax*4]
  code.op("4c01e8").op("ffe0"); // add rax, r13; jmp rax
}

function exitsIn(code: Assembler): Record<Exit, number> {
  const stop = code.here;
  const leave = code.op("31c0").here; // xor eax, eax
  code.op("498ba5").int32(DATA.stackPointer); // mov rsp, [stackPointer]
  code.op("4d2b85").int32(DATA.start).op("4d8985").int32(DATA.followed); // sub r8, [start]; mov [followed], r8
  code.op("4d89b5").int32(DATA.key).op("4989b5").int32(DATA.address); // mov [key], r14; mov [address], rsi
  code.op("415f415e415d415c5d5b").op("c3"); // pop r15 to r12, rbp and rbx; ret

  const exits = { stop } as Record<Exit, number>;
  for (const exit of EXITS.slice(1)) {
    exits[exit] = code.here;
    code.op("b8").int32(EXITS.indexOf(exit)).jump(leave); // mov eax, exit
  }
  return exits;
}

function enter(code: Assembler, stop: number): void {
  code.op("53554154415541564157"); // push rbx, rbp and r12 to r15
  code.op("4c8d2d").relative(0).op("4989a5").int32(DATA.stackPointer); // lea r13, [0]; mov [stackPointer], rsp
  code.op("4889d3").op("4989cc").op("4d89c3"); // mov rbx, rdx; mov r12, rcx; mov r11, r8
  code.op("418b85").int32(DATA.at).op("4c8d0487"); // mov eax, [at]; lea r8, [rdi+rax*4]
  code.op("418b85").int32(DATA.twinAt).op("4c8d0c86"); // mov eax, [twinAt]; lea r9, [rsi+rax*4]
  code.op("418b85").int32(DATA.room).op("498d2c80"); // mov eax, [room]; lea rbp, [r8+rax*4]
  dispatch(code.op("4d8985").int32(DATA.start), stop); // mov [start], r8
}

function locate(code: Assembler, exits: Record<Exit, number>): void {
  code.op("4889f0").op("4825").int32(-PAGE_BYTES); // mov rax, rsi; and rax, -page
  code
    .op("89f1")
    .op("c1e90c")
    .op("81e1")
    .int32(CACHED_PAGES - 1); // mov ecx, esi; shr ecx, 12; and ecx, mask
  code.op("c1e104").op("4939840c").int32(SHADOW.pages); // shl ecx, 4; cmp [r12+rcx+pages], rax
  code.op("0f85").relative(exits.page); // jne
  code.op("498b840c").int32(SHADOW.pages + 8); // mov rax, [r12+rcx+pages+8]
  code
    .op("89f1")
    .op("81e1")
    .int32(PAGE_BYTES - 1)
    .op("488d0488"); // mov ecx, esi; and ecx, mask; lea rax, [rax+rcx*4]
  code.op("01d1").op("81f9").int32(PAGE_BYTES); // add ecx, edx; cmp ecx, page
  code.op("0f87").relative(exits.follow).op("c3"); // ja; ret
}

function mixTags(code: Assembler): void {
  const loop = code.op("4889c7").op("31c9").here; // mov rdi, rax; xor ecx, ecx
  code.op("8b07").op("85c0").op("0f44c1").op("39c8"); // mov eax, [rdi]; test eax, eax; cmovz eax, ecx; cmp eax, ecx
  code.skipping("74", () => {
    code.op("85c9").op("89c1"); // test ecx, ecx; mov ecx, eax
    code.skipping("74", () => code.op("4889d0").op("48c1e020").op("4809c8")); // jz; rax = edx:ecx
    mix(code);
  });
  code.op("4883c704").op("ffca").op("0f85").relative(loop); // add rdi, 4; dec edx; jnz
  mix(code.op("31c0")).op("c3"); // xor eax, eax; ret
}

function fill(code: Assembler): void {
  const loop = code.op("4189ca").here; // mov r10d, ecx
  code.op("8a0f").op("4531f6").op("413a0f"); // mov cl, [rdi]; xor r14d, r14d; cmp cl, [r15]
  code.op("450f45f2").op("8b08").op("4439f1"); // cmovne r14d, r10d; mov ecx, [rax]; cmp ecx, r14d
  code.skipping("74", () => {
    code.op("448930").op("f7d9").op("19c9"); // mov [rax], r14d; neg ecx; sbb ecx, ecx
    code.op("41f7de").op("83d100").op("4189ce"); // neg r14d; adc ecx, 0; mov r14d, ecx: by how much the counts change
    wordIndex(code.op("89f1")).op("4501348c"); // mov ecx, esi; add [r12+rcx*4], r14d
    code.op("4501b424").int32(SHADOW.tagged); // add [r12+tagged], r14d
  });
  code.op("48ffc6").op("48ffc7").op("49ffc7").op("4883c004"); // inc rsi; inc rdi; inc r15; add rax, 4
  code.op("ffca").op("0f85").relative(loop).op("c3"); // dec edx; jnz; ret
}

/** They come first in the code. */
export function routinesIn(code: Assembler): Routines {
  const exits = exitsIn(code);
  const at = (emit: () => void): number => {
    const start = code.here;
    emit();
    return start;
  };
  return {
    ...exits,
    enter: at(() => enter(code, exits.stop)),
    locate: at(() => locate(code, exits)),
    mixTags: at(() => mixTags(code)),
    fill: at(() => fill(code)),
  };
}
