// Follows wrong values through single instructions. A value is wrong if it differs from the twin's, and one of its
// inputs did too. So a value that the fault leaves as it was is right, and one that differs by itself, such as the
// time, is not followed.

import { hex } from "../../../../host/hex.js";
import { FLAGS_REGISTER, isVector, MASKS, NO_REGISTER, VECTORS } from "../../x86/effects.js";
import { type LoggedResult, type LoggedUse, NOT_LOGGED } from "../log-format.js";
import type { Op } from "./code.js";
import { Copies, wrongPieces } from "./copies.js";
import { differencesIn, inPairs, wrongBytes } from "./differences.js";
import type { Fate } from "./fate.js";
import type { Graph, Node, NodeKind, Sample, Tag } from "./graph.js";
import type { Cursor } from "./logs.js";
import type { TaggedRun } from "./shadow.js";
import type { Stretch } from "./stretch.js";
import { type FollowedThread, numberAt, type WrongRegisters } from "./thread.js";

const MOST_INPUTS = 32;
const RSP = 4;
/** rbx, rbp and r12 to r15. A function that saves one has no part in what it holds. */
const CALLEE_SAVED = 0b1111_0000_0010_1000;

const LOW_LANES = 0xf;
/** Memory this close to a thread's last return address is taken for its stack. */
const STACK_BYTES = 8 * 1024 ** 2;

function wrongLanes({ hasWideLanes }: Op, word: number, bytes: number, faulty: Cursor, twin: Cursor): number {
  const words = differencesIn(faulty.words, faulty.at + word, twin.words, twin.at + word, bytes / 4);
  return hasWideLanes && bytes % 8 === 0 ? inPairs(words) : words;
}

/** A general register is wrong as a whole, or not at all. */
function wrongParts(op: Op, { register, parts, bytes, word }: LoggedResult, faulty: Cursor, twin: Cursor): number {
  if (isVector(register)) return wrongLanes(op, word, bytes, faulty, twin);
  return wrongBytes(faulty.words, faulty.at + word, twin.words, twin.at + word, bytes) & parts ? parts : 0;
}

/** The log has four bytes of a register such as `al`. */
function widthOf({ register, parts, bytes }: LoggedResult): number {
  return register < VECTORS && parts < 4 ? 1 + (parts >> 1) : bytes;
}

function valueAt({ words, at }: Cursor, word: number, bytes: number): string {
  const value = Buffer.from(Buffer.from(words.buffer, words.byteOffset + 4 * (at + word), bytes)).reverse();
  return hex(BigInt(`0x${value.toString("hex")}`));
}

export class Values {
  /** Set where the run is known to show no effect. */
  fate: Fate | undefined = undefined;
  /** If the last step was a copy of something wrong: the nodes that have counted it, each with its bytes. */
  copied: readonly TaggedRun[] | undefined = undefined;
  readonly #graph: Graph;
  readonly #copies: Copies;
  /** The tags among the inputs of the instruction at hand. */
  readonly #inputs = new Int32Array(MOST_INPUTS);
  readonly #overwritten = new Int32Array(1);
  #count = 0;
  #counted: Node | undefined = undefined;
  /** By the address of each `xsave` area. */
  readonly #savedVectors = new Map<number, WrongRegisters>();
  #serial = 0;

  constructor(graph: Graph) {
    this.#graph = graph;
    this.#copies = new Copies(graph);
  }

  nextSerial(): number {
    return ++this.#serial;
  }

  /** For an instruction at which both cursors stand. It gives the node that has counted it, if it goes wrong. */
  step(thread: FollowedThread, op: Op): Node | undefined {
    this.#counted = undefined;
    this.copied = undefined;
    this.#gather(thread, op);
    if (this.#count === 0) this.fate?.onRightInputs(thread, op);
    if (op.flow !== "next") {
      thread.firstCause = this.#count > 0 ? (this.#inputs[0] as number) : 0;
      thread.lastCause = this.#count > 0 ? (this.#inputs[this.#count - 1] as number) : 0;
    }
    if (op.special !== undefined) this.#stepSpecial(thread, op);
    else if (this.#count === 0) this.#clear(thread, op);
    else if (!op.isCopy || !this.#copy(thread, op)) this.#compare(thread, op);
    return this.#counted;
  }

  /** For an instruction that only one of the runs executes. Whatever it writes may now differ. */
  stepAlone(thread: FollowedThread, op: Op, stretch: Stretch, cursor: Cursor): void {
    if (op.stretch === stretch.serial && op.loads.length + op.stores.length === 0) return;
    const { memory } = thread;
    const { words, at } = cursor;
    const isFaulty = cursor === thread.faulty;
    if (isFaulty || op.stretch !== stretch.serial) {
      this.#count = 0;
      if (op.stretch !== stretch.serial) this.#gatherRegisters(thread, op);
      if (isFaulty) this.#gatherMemory(thread, op);
      if (this.#count > 0) this.#feed(stretch);
    }
    if (!isFaulty && !stretch.isOfFault) return;

    const tag = stretch.isOfFault ? -stretch.node.id : 0;
    if (op.stretch !== stretch.serial) this.#markRegisters(thread, op, stretch, tag);
    // The twin's frames are gone by the time that the runs meet.
    if (!isFaulty && (op.saves !== NO_REGISTER || op.flow === "call")) return;
    for (const use of op.stores) {
      if (use.bytes > 0) memory.fill(thread.addressOf(use, words, at), use.bytes, tag);
      else if (op.special === "repeated") memory.fill(...this.#rangeOf(thread, op, use, cursor), tag);
    }
  }

  /** The tags of the registers that an instruction reads. */
  registerInputsOf(thread: FollowedThread, op: Op): Tag[] {
    this.#count = 0;
    this.#gatherRegisters(thread, op);
    return [...this.#inputs.subarray(0, this.#count)];
  }

  nodeAt(thread: FollowedThread, op: Op, kind: NodeKind, context = thread.calls.context): Node {
    return op.nodes.get(context) ?? op.nodes.set(context, this.#graph.add(kind, { op, context, thread: thread.name }));
  }

  #gather(thread: FollowedThread, op: Op): void {
    this.#count = 0;
    if (op.flow === "system call") {
      if (thread.firstCause !== 0) this.#inputs[this.#count++] = thread.firstCause;
      return;
    }
    this.#gatherRegisters(thread, op);
    if (op.isDefective) this.#inputs[this.#count++] = -this.#graph.fault.id;
    this.#gatherMemory(thread, op);
  }

  #gatherRegisters({ parts, tags }: FollowedThread, { inputs }: Op): void {
    for (const input of inputs) {
      if ((parts[input.register] as number) & input.parts) this.#inputs[this.#count++] = tags[input.register] as number;
    }
  }

  #gatherMemory(thread: FollowedThread, op: Op): void {
    const { memory, faulty } = thread;
    for (const use of op.loads) {
      if (use.bytes > 0) {
        const address = thread.addressOf(use, faulty.words, faulty.at);
        if (!memory.mayHold(address, use.bytes)) continue;
        this.#count = memory.collect(address, use.bytes, this.#inputs, this.#count);
      } else if (op.special === "repeated") {
        this.#count = memory.collect(...this.#rangeOf(thread, op, use, faulty), this.#inputs, this.#count);
      }
    }
  }

  /** The wrong values that unmatched code reads lead to all that it writes. */
  #feed(stretch: Stretch): void {
    if (!stretch.isOfFault) {
      stretch.isOfFault = true;
      stretch.serial = this.nextSerial();
    }
    this.#linkInputs(stretch.node);
  }

  #markRegisters({ parts, tags }: FollowedThread, op: Op, stretch: Stretch, tag: Tag): void {
    op.stretch = stretch.serial;
    for (const result of op.results) {
      const { register } = result;
      if (register === RSP || result.parts === 0) continue;
      const old = parts[register] as number;
      if (tag !== 0 && old !== 0) this.#graph.link(stretch.node, tags[register] as number);
      parts[register] = tag === 0 ? old & result.kept : old | (~result.kept & 0xffff) | result.parts;
      if (tag !== 0) tags[register] = tag;
    }
    if (op.flags !== 0) this.#setFlags(parts, tags, op, tag);
  }

  #setFlags(parts: Int32Array, tags: Int32Array, { flags }: Op, tag: Tag): void {
    const old = parts[FLAGS_REGISTER] as number;
    parts[FLAGS_REGISTER] = tag === 0 ? old & ~flags : old | flags;
    if (tag !== 0) tags[FLAGS_REGISTER] = tag;
  }

  #clear(thread: FollowedThread, op: Op): void {
    const { parts, tags, faulty } = thread;
    for (const result of op.results) this.#setRegister(thread, op, result, 0, 0);
    if (this.fate && (parts[FLAGS_REGISTER] as number) & op.flags) {
      this.fate.onOverwritten(thread, op, tags[FLAGS_REGISTER] as number, false);
    }
    this.#setFlags(parts, tags, op, 0);
    for (const use of op.stores) {
      // Under a mask, it may have written nothing.
      if (use.isReadBack || op.flow === "call")
        this.#erase(thread, op, thread.addressOf(use, faulty.words, faulty.at), use.bytes);
    }
  }

  #erase(thread: FollowedThread, op: Op, address: number, bytes: number): void {
    const { memory } = thread;
    if (bytes <= 64 && !memory.mayHold(address, bytes)) return;
    if (this.fate && memory.collect(address, bytes, this.#overwritten, 0) > 0) {
      const isOnStack = Math.abs(address - thread.stackAddress) < STACK_BYTES;
      this.fate.onOverwritten(thread, op, this.#overwritten[0] as number, !isOnStack);
    }
    memory.fill(address, bytes, 0);
  }

  #setRegister(thread: FollowedThread, op: Op, result: LoggedResult, wrong: number, tag: Tag): void {
    const { parts, tags } = thread;
    const { register, filledFrom } = result;
    const old = parts[register] as number;
    let rest = old & result.kept;
    if (filledFrom !== NO_REGISTER) {
      const filled = (parts[filledFrom] as number) & LOW_LANES & ~result.parts;
      rest |= filled;
      if (filled !== 0) tags[register] = tags[filledFrom] as number;
    }
    if (this.fate && wrong === 0 && old !== 0 && rest === 0 && !this.#hasWrongInput()) {
      this.fate.onOverwritten(thread, op, tags[register] as number, false);
    }
    parts[register] = rest | wrong;
    if (wrong !== 0) tags[register] = tag;
  }

  #compare(thread: FollowedThread, op: Op): void {
    const { faulty, twin } = thread;
    let tag = 0;
    for (const result of op.results) {
      if (result.word === NOT_LOGGED) {
        this.#setRegister(thread, op, result, result.parts, result.parts === 0 ? 0 : this.#infer(thread, op));
        continue;
      }
      const wrong = wrongParts(op, result, faulty, twin);
      if (wrong !== 0 && tag === 0)
        tag = this.#restored(thread, op) || this.#confirm(thread, op, result.word, widthOf(result));
      this.#setRegister(thread, op, result, wrong, tag);
    }
    for (const use of op.stores) tag = this.#compareStore(thread, op, use, tag);

    if (op.flags !== 0) {
      const isComparison = op.results.length === 0 && op.stores.length === 0;
      const source = isComparison
        ? this.#linkInputs(this.nodeAt(thread, op, "flags")).id
        : tag || (this.#inputs[0] as number);
      this.#setFlags(thread.parts, thread.tags, op, -Math.abs(source));
    }
    if (this.fate && tag === 0 && this.#hasWrongInput() && !op.nodes.get(thread.calls.context)?.isInferred)
      this.fate.onMasked(thread, op);
  }

  /** False, with nothing done, unless it moves wrong bytes to or from the right address. */
  #copy(thread: FollowedThread, op: Op): boolean {
    const { faulty, twin, memory } = thread;
    const [result] = op.results;
    const use = (op.loads[0] ?? op.stores[0]) as LoggedUse;
    const { bytes } = use;
    const address = thread.addressOf(use, faulty.words, faulty.at);
    if (op.isDefective || address !== thread.addressOf(use, twin.words, twin.at)) return false;

    const word = result?.word ?? use.valueWord;
    const wrongWords = wrongLanes(op, word, bytes, faulty, twin);
    const runs = result ? memory.runsIn(address, bytes) : this.#copies.runsStoredBy(thread, op, bytes);
    const pieces = wrongPieces(runs, bytes, wrongWords).map(({ offset, length, tag }) => {
      const node = this.#copies.nodeOf(thread, op, tag);
      const [first, size] = [word + (offset >> 2), 4 * Math.ceil(((offset & 3) + length) / 4)];
      node.count++;
      node.sample ??= this.#sampleOf(thread, first, size, address + (offset & ~3));
      return { offset, length, tag: node.id };
    });
    const last = pieces.at(-1);
    if (!last) return false;

    this.copied = pieces;
    const holder = result ? this.#copies.holderOf(thread, op, pieces) : this.#graph.get(last.tag);
    this.fate?.onWrong(holder);
    if (result) this.#setRegister(thread, op, result, wrongWords, holder.id);
    else this.#compareStore(thread, op, use, holder.id);
    for (const { offset, length, tag } of result ? [] : pieces.slice(0, -1)) {
      for (const run of memory.runsIn(address + offset, length))
        memory.fill(address + offset + run.offset, run.length, tag);
    }
    return true;
  }

  /** `known` is the tag of the instruction's wrong results so far. It gives that again. */
  #compareStore(thread: FollowedThread, op: Op, use: LoggedUse, known: Tag): Tag {
    const { faulty, twin, memory } = thread;
    const { bytes, valueWord } = use;
    const address = thread.addressOf(use, faulty.words, faulty.at);
    const rightAddress = thread.addressOf(use, twin.words, twin.at);
    if (address !== rightAddress) return this.#goAstray(thread, op, [address, bytes], [rightAddress, bytes]);
    if (!use.isReadBack) {
      if (op.flow === "call") this.#erase(thread, op, address, bytes);
      else memory.fill(address, bytes, this.#infer(thread, op));
      return known;
    }

    let tag = known;
    for (let done = 0; done < bytes; done += 32) {
      const word = valueWord + (done >> 2);
      const length = Math.min(32, bytes - done);
      const wrong = wrongBytes(faulty.words, faulty.at + word, twin.words, twin.at + word, length);
      if (wrong !== 0 && tag === 0) tag = this.#confirm(thread, op, valueWord, bytes);
      if (wrong === 0) this.#erase(thread, op, address + done, length);
      else memory.fillSome(address + done, length, wrong, tag);
    }
    return tag;
  }

  /** The two runs store to different ranges, so either may now hold the wrong thing. */
  #goAstray(thread: FollowedThread, op: Op, range: Range, rightRange: Range): Tag {
    const node = this.#confirmed(thread, op);
    node.sample ??= { address: range[0], rightAddress: rightRange[0] };
    for (const [address, bytes] of [range, rightRange]) thread.memory.fill(address, bytes, -node.id);
    return node.id;
  }

  #hasWrongInput(): boolean {
    for (let at = 0; at < this.#count; at++) if ((this.#inputs[at] as number) > 0) return true;
    return false;
  }

  #linkInputs(node: Node): Node {
    for (let at = 0; at < this.#count; at++) this.#graph.link(node, this.#inputs[at] as number);
    return node;
  }

  #confirmed(thread: FollowedThread, op: Op): Node {
    const isSaving = op.saves !== NO_REGISTER && isPutAside(op.saves, op);
    const node = this.#linkInputs(isSaving ? this.#savingAt(thread, op) : this.nodeAt(thread, op, "value"));
    node.count++;
    this.#counted = node;
    if (!isSaving) this.fate?.onWrong(node);
    return node;
  }

  /** There is one for each tag that is put aside, so that the same comes back. */
  #savingAt(thread: FollowedThread, op: Op): Node {
    const saved = thread.parts[op.saves] === 0 ? 0 : Math.abs(thread.tags[op.saves] as number);
    const { context } = thread.calls;
    const byTag = op.variants.get(context) ?? op.variants.set(context, new Map());
    const node = byTag.get(saved) ?? this.#graph.add("value", thread.positionAt(op));
    byTag.set(saved, node);
    node.saved = saved;
    return node;
  }

  /** For a value in the log that differs from the twin's. */
  #confirm(thread: FollowedThread, op: Op, word: number, bytes: number): Tag {
    const node = this.#confirmed(thread, op);

    if (node.sample === undefined) {
      const { words, at } = thread.faulty;
      const use = op.stores[0] ?? op.loads[0];
      node.sample = this.#sampleOf(thread, word, bytes, use && thread.addressOf(use, words, at));
    }
    return node.id;
  }

  #sampleOf({ faulty, twin }: FollowedThread, word: number, bytes: number, address: number | undefined): Sample {
    return { right: valueAt(twin, word, bytes), wrong: valueAt(faulty, word, bytes), address, time: this.#graph.now };
  }

  /** For a result that cannot be looked at. The next load or use shows whether it is wrong. */
  #infer(thread: FollowedThread, op: Op): Tag {
    const node = this.#linkInputs(this.nodeAt(thread, op, op.flow === "next" ? "value" : "branch"));
    if (op.flow !== "next" || !this.#hasWrongInput()) return -node.id;
    node.isInferred = true;
    this.fate?.onWrong(node);
    return -node.id;
  }

  /** The tag that a register had when this call saved it, if the instruction gives it back. Otherwise 0. */
  #restored(thread: FollowedThread, op: Op): Tag {
    if (op.restores === NO_REGISTER || this.#count !== 1) return 0;
    const node = this.#graph.get(this.#inputs[0] as number);
    if (node.saved === 0 || node.op.saves !== op.restores || node.context !== thread.calls.context) return 0;
    node.isRestored = true;
    return node.saved;
  }

  #stepSpecial(thread: FollowedThread, op: Op): void {
    if (op.special === "repeated") {
      this.#stepRepeated(thread, op);
      return;
    }
    const use = op.stores[0] ?? op.loads[0];
    const address = use ? thread.addressOf(use, thread.faulty.words, thread.faulty.at) : 0;
    if (op.special === "saves vectors") this.#savedVectors.set(address, thread.wrongRegisters);
    const saved = op.special === "restores vectors" ? this.#savedVectors.get(address) : undefined;
    if (!saved) return;
    thread.parts.set(saved.parts.subarray(VECTORS, MASKS), VECTORS);
    thread.tags.set(saved.tags.subarray(VECTORS, MASKS), VECTORS);
  }

  /** What a string instruction moves is not logged. Between equal ranges, each byte is as wrong as its source was. */
  #stepRepeated(thread: FollowedThread, op: Op): void {
    const { faulty, twin, memory } = thread;
    const [store, load] = [op.stores[0], op.loads[0]];
    const isAlike = (use: LoggedUse): boolean =>
      this.#rangeOf(thread, op, use, faulty).join() === this.#rangeOf(thread, op, use, twin).join();
    const range = store && this.#rangeOf(thread, op, store, faulty);
    if (store && range && this.#count > 0 && ![...op.stores, ...op.loads].every(isAlike)) {
      this.#goAstray(thread, op, range, this.#rangeOf(thread, op, store, twin));
    } else if (range) {
      const whole = this.#count > 0 ? [{ offset: 0, length: range[1], tag: -1 }] : [];
      const runs = load ? memory.runsIn(...this.#rangeOf(thread, op, load, faulty)) : whole;
      this.#erase(thread, op, ...range);
      for (const { offset, length, tag } of runs) {
        const address = range[0] + offset;
        memory.fill(address, length, load ? this.#copyUnseen(thread, op, tag, address) : this.#infer(thread, op));
      }
    }

    for (const result of op.results) {
      const wrong = this.#count > 0 ? wrongParts(op, result, faulty, twin) : 0;
      this.#setRegister(thread, op, result, wrong, wrong && this.#confirm(thread, op, result.word, result.bytes));
    }
    if (op.flags !== 0) this.#setFlags(thread.parts, thread.tags, op, this.#count > 0 ? this.#infer(thread, op) : 0);
  }

  /** It gives the tag of the copy, which is as sure as that of its source. */
  #copyUnseen(thread: FollowedThread, op: Op, tag: Tag, address: number): Tag {
    const node = this.#copies.nodeOf(thread, op, tag);
    node.sample ??= { address };
    node.isInferred = true;
    if (tag > 0) this.fate?.onWrong(node);
    return Math.sign(tag) * node.id;
  }

  /** What a repeated instruction has gone over, by how far that has moved its pointer. */
  #rangeOf(thread: FollowedThread, op: Op, use: LoggedUse, { words, at }: Cursor): Range {
    const start = thread.addressOf(use, words, at);
    const pointer = op.results.find(({ register }) => register === use.base);
    const distance = pointer ? numberAt(words, at + pointer.word) - numberAt(words, at + use.word) : 0;
    // Going down, it ends one element before the range, and no element has more than 8 bytes.
    return distance >= 0 ? [start, distance] : [start + distance + 1, 7 - distance];
  }
}

type Range = [address: number, bytes: number];

function isPutAside(register: number, { isInLoader }: Op): boolean {
  return ((CALLEE_SAVED >> register) & 1) === 1 || isInLoader;
}
