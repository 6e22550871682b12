// The machine code that takes both logs past one record of a segment.
import type { Assembler } from "../../../x86/assembler.js";
import { REGISTER_COUNT, VECTORS } from "../../../x86/effects.js";
import { NOT_LOGGED } from "../../log-format.js";
import type { Op, Segment } from "../code.js";
import { CALLS } from "../contexts.js";
import type { Tag } from "../graph.js";
import { PAGE_BYTES, type TaggedRun, UNTAGGED_PAGE } from "../shadow.js";
import type { Access, Footprint } from "./footprint.js";
import { DATA } from "./layout.js";
import { dispatch, lookUp, mix, type Routines, wordIndex } from "./routines.js";

const [RCX, RSI] = [1, 6];

export interface Subject {
  segment: Segment;
  footprint: Footprint;
  /** In each of the two logs. */
  number: number;
  twinNumber: number;
}

/** What following one record has done. */
export interface Transition {
  /** Each register that has changed, its wrong parts, and its tag. */
  changes: [register: number, parts: number, tag: Tag][];
  /** For each access that is a store, all its bytes in pieces, each with the tag of those that are wrong. */
  storedTags: Map<Access, readonly TaggedRun[]>;
  firstCause: Tag;
  lastCause: Tag;
  /** Set if it has changed the fate: the latest wrong value after it. */
  latest: Tag | undefined;
}

/** Of a word of the values, from the start of its record. */
function offsetOf(word: number): number {
  return 4 * (1 + word);
}

function setData(code: Assembler, offset: number, value: number): Assembler {
  return code.op("41c785").int32(offset).int32(value); // mov dword [offset], value
}

/** Into rsi. */
function loadAddress(code: Assembler, { use: { word, displacement, isThreadLocal }, start }: Access): void {
  if (word === NOT_LOGGED) code.load(RSI, displacement);
  else
    code
      .op("498bb0")
      .int32(offsetOf(start + word))
      .op("4881c6")
      .int32(displacement); // mov rsi, [r8+word]; add rsi, n
  if (isThreadLocal) code.op("4903b5").int32(DATA.threadBase); // add rsi, [threadBase]
}

/** Leaves eax 0 unless the record may touch something that has a tag. It does as `Shadow.mayHold` does. */
function testTags(code: Assembler, { registers, accesses }: Footprint): void {
  code.op("31c0"); // xor eax, eax
  for (const register of registers) code.op("0b83").int32(4 * register); // or eax, [rbx+parts]
  for (const access of accesses) {
    const { bytes } = access.use;
    loadAddress(code, access);
    for (const offset of new Set([...Array.from({ length: Math.ceil(bytes / 8) }, (_, at) => 8 * at), bytes - 1])) {
      wordIndex(code.op("8d8e").int32(offset)).op("410b048c"); // lea ecx, [rsi+offset]; or eax, [r12+rcx*4]
    }
  }
}

/** A key starts from what it is for, and the thread's context. */
function startKey(code: Assembler, seed: number): Assembler {
  return mix(code.op("41be").int32(seed).op("418b43").int8(CALLS.context)); // mov r14d, seed; mov eax, [r11+context]
}

function mixRegisters(code: Assembler, { registers }: Footprint): void {
  for (const register of registers) {
    code
      .op("8b83")
      .int32(4 * register)
      .op("8b8b")
      .int32(4 * (REGISTER_COUNT + register)); // mov eax, parts; mov ecx, tag
    mix(code.op("85c0").op("0f44c8").op("48c1e020").op("4809c8")); // test eax, eax; cmovz ecx, eax; rax = eax:ecx
  }
}

/** A part of a record that `Values` compares as one: eight bytes, or some bits of four. */
type Compared = { word: number; bits: number | "wide" };

function comparedIn(word: number, bytes: number, isWide: boolean): Compared[] {
  const [size, bits] = isWide && bytes % 8 === 0 ? ([8, "wide"] as const) : [4, -1];
  const count = word === NOT_LOGGED ? 0 : Math.ceil(bytes / size);
  return Array.from({ length: count }, (_, at) => ({ word: word + (at * size) / 4, bits }));
}

function comparedBy({ results, loads, stores, isCopy, hasWideLanes }: Op, start: number): Compared[] {
  const ofResults = results.flatMap(({ register, parts, bytes, word }) => {
    const isNarrow = register < VECTORS && parts < 4 && word !== NOT_LOGGED;
    if (isNarrow) return { word, bits: (parts & 1) * 0xff + (parts >> 1) * 0xff00 };
    return comparedIn(word, bytes, register < VECTORS || hasWideLanes);
  });
  const addresses = [...stores, ...(isCopy ? loads : [])].flatMap(({ word }) => comparedIn(word, 8, true));
  const stored = stores.flatMap(({ valueWord, bytes }) => comparedIn(valueWord, bytes, true));
  return [...ofResults, ...addresses, ...stored].map(({ word, bits }) => ({ word: start + word, bits }));
}

/** Which parts differ between the two records. */
function mixDifferences(code: Assembler, { ops, starts }: Segment): void {
  const tests = ops.flatMap((op, index) => comparedBy(op, starts[index] ?? 0));
  for (let from = 0; from < tests.length; from += 64) {
    code.op("31d2"); // xor edx, edx
    for (const { word, bits } of tests.slice(from, from + 64)) {
      const rex = bits === "wide" ? "49" : "41";
      code.op(`${rex}8b80`).int32(offsetOf(word)); // mov rax or eax, [r8+word]
      code.op(`${rex}3381`).int32(offsetOf(word)); // xor rax or eax, [r9+word]
      if (bits !== "wide" && bits !== -1) code.op("25").int32(bits); // and eax, bits
      code.op("48f7d8").op("4811d2"); // neg rax; adc rdx, rdx
    }
    mix(code.op("4889d0")); // mov rax, rdx
  }
}

/** The tags that it finds in memory, and which of its accesses meet what it has stored itself. */
function mixMemory(code: Assembler, routines: Routines, { accesses }: Footprint, hasFate: boolean): void {
  for (const [index, access] of accesses.entries()) {
    const { reads, bytes } = access.use;
    const row = DATA.accesses + 16 * index;
    loadAddress(code, access);
    code.op("ba").int32(bytes).op("e8").relative(routines.locate); // mov edx, bytes; call
    code
      .op("4989b5")
      .int32(row)
      .op("498985")
      .int32(row + 8); // mov [row], rsi; mov [row+8], rax
    if (!reads && !hasFate) continue;
    code.op("e8").relative(routines.mixTags);
    for (const [earlier, { use }] of accesses.slice(0, index).entries()) {
      if (!use.writes) continue;
      code
        .op("488d86")
        .int32(bytes - 1)
        .op("492b85")
        .int32(DATA.accesses + 16 * earlier); // rax = last byte - [earlier]
      code.op("b9").int32(bytes + use.bytes - 1); // mov ecx, the least distance at which the two are apart
      mix(code.op("4839c8").op("480f43c1")); // cmp rax, rcx; cmovae rax, rcx
    }
  }
}

/** Does as `FollowedThread.takeBranch` does, where that is one push or one pop. rsi has the return address's slot. */
function takeBranch(code: Assembler, routines: Routines, isCall: boolean, seed: number): void {
  code.op("418b53").int8(CALLS.context).op("418995").int32(DATA.branchContext); // mov edx, [r11+context]; mov [..], edx
  if (isCall) lookUp(startKey(code, seed), routines.branch);
  code.op("f2480f2ac6").op("418b4b").int8(CALLS.top); // cvtsi2sd xmm0, rsi; mov ecx, [r11+top]
  code
    .op("66410f2e040b")
    .op(isCall ? "0f83" : "0f85")
    .relative(routines.branch); // ucomisd xmm0, [r11+rcx]; jae or jne
  if (isCall) {
    code.op("83c110").op("413b4b").int8(CALLS.end).op("0f83").relative(routines.branch); // add ecx, 16; cmp ecx, [end]; jae
    code.op("f2410f11040b").op("4189540b08"); // movsd [r11+rcx], xmm0; mov [r11+rcx+8], edx
  } else {
    code.op("418b440b08").op("83e910"); // mov eax, [r11+rcx+8]; sub ecx, 16
  }
  code.op("41894b").int8(CALLS.top).op("418943").int8(CALLS.context); // mov [r11+top], ecx; mov [r11+context], eax
}

/** It gives the entry. */
export function emitSegment(code: Assembler, routines: Routines, subject: Subject, hasFate: boolean): number {
  const { segment, footprint, number, twinNumber } = subject;
  const passed = code.here;
  const { flow, loads, stores } = segment.ops.at(-1) ?? {};
  const slot = flow === "call" ? stores?.[0] : flow === "return" ? loads?.[0] : undefined;
  if (slot) loadAddress(code, { use: slot, start: segment.starts.at(-1) ?? 0 });
  const length = offsetOf(segment.words);
  setData(code, DATA.last, number).op("4981c0").int32(length).op("4981c1").int32(length); // add r8, length; add r9, length
  if (slot) takeBranch(code, routines, flow === "call", ~number);
  dispatch(code, routines.stop);

  const entry = code.here;
  code.op("418138").int32(number).op("0f85").relative(routines.stop); // cmp dword [r8], number; jne
  code.op("418139").int32(twinNumber).op("0f85").relative(routines.stop); // cmp dword [r9], twinNumber; jne
  testTags(setData(code, DATA.firstCause, 0), footprint);
  code.op("85c0").op("0f84").relative(passed); // test eax, eax; jz
  if (!footprint.canRepeat) {
    code.jump(routines.follow);
    return entry;
  }
  startKey(code, number);
  if (hasFate) mix(code.op("418b85").int32(DATA.latest)); // mov eax, [latest]
  mixRegisters(code, footprint);
  mixDifferences(code, segment);
  mixMemory(code, routines, footprint, hasFate);
  lookUp(code, routines.learn).op("4c01e8").op("ffd0").jump(passed); // add rax, r13; call rax
  return entry;
}

function storeTag(code: Assembler, routines: Routines, { use, start }: Access, row: number, piece: TaggedRun): void {
  const { offset, length, tag } = piece;
  // A call logs no value, and then any bytes will do, as it has no tag to give.
  const value = offsetOf(start + (use.isReadBack ? use.valueWord : use.word)) + offset;
  code
    .op("498bb5")
    .int32(row)
    .op("498b85")
    .int32(row + 8); // mov rsi, [row]; mov rax, [row+8]
  if (offset > 0)
    code
      .op("4883c6")
      .int8(offset)
      .op("4805")
      .int32(4 * offset); // add rsi, offset; add rax, 4*offset
  code.op("498db8").int32(value).op("4d8db9").int32(value); // lea rdi, [r8+value]; lea r15, [r9+value]
  code.op("ba").int32(length).op("b9").int32(tag).op("e8").relative(routines.fill); // mov edx; mov ecx; call
}

/** The code that makes transition number `index` again, which counts from 0. It gives the entry. */
export function emitTransition(
  code: Assembler,
  routines: Routines,
  footprint: Footprint,
  transition: Transition,
  index: number,
): number {
  const { changes, storedTags, firstCause, lastCause, latest } = transition;
  const entry = code.here;
  const rowOf = (access: Access): number => DATA.accesses + 16 * footprint.accesses.indexOf(access);
  for (const [access, pieces] of storedTags) {
    if (pieces.every(({ tag }) => tag === 0)) continue;
    // A page has to be made before it can take a tag.
    code
      .load(RCX, -UNTAGGED_PAGE)
      .op("49038d")
      .int32(rowOf(access) + 8); // rcx = [row+8] - the page that stands for none
    code
      .op("4881f9")
      .int32(4 * PAGE_BYTES)
      .op("0f82")
      .relative(routines.follow); // cmp rcx, its length; jb
  }

  code.op("49ff85").int32(DATA.hits + 8 * index); // inc qword [hits]
  for (const [register, parts, tag] of changes) {
    code
      .op("c783")
      .int32(4 * register)
      .int32(parts); // mov dword [rbx+parts], parts
    code
      .op("c783")
      .int32(4 * (REGISTER_COUNT + register))
      .int32(tag); // mov dword [rbx+tags], tag
  }
  setData(setData(code, DATA.firstCause, firstCause), DATA.lastCause, lastCause);
  if (latest !== undefined) setData(setData(code, DATA.latest, latest), DATA.fate, index + 1);
  for (const [access, pieces] of storedTags) {
    for (const piece of pieces) storeTag(code, routines, access, rowOf(access), piece);
  }
  code.op("c3"); // ret
  return entry;
}
