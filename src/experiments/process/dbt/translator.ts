import iced, { type Instruction } from "iced-x86";
import { type Assembler, RCX } from "../x86/assembler.js";
import { decode, LONGEST_INSTRUCTION } from "../x86/decode.js";
import { emitRebased, emitTargetLoad, returnBytes, shortOpcode, spareRegister } from "../x86/relocate.js";
import type { Block, CacheTrap, Copied, Link, TightLoop } from "./block.js";
import { SLOT } from "./layout.js";
import type { Observer, Probes } from "./observer.js";
import * as emit from "./sequences.js";
import { decidesLoop, mayLoop, quickTick, readsTime, readTime, tick } from "./ticks.js";
import { emitTightLoop, type QuickTick } from "./tight-loops.js";
import { logEntry, TRACE_COUNTER } from "./trace.js";
import { isLoad, type StackEvent } from "./within/events.js";
import { beforeLoad, type Gates, report, unlessWithin } from "./within/sequences.js";

const { Code, FlowControl, Mnemonic, Register } = iced;

/** Longer runs of code are cut into several blocks. */
const LONGEST_BLOCK = 400;
export const SOURCE_BYTES = LONGEST_BLOCK + LONGEST_INSTRUCTION;
const NOTHING: readonly number[] = [];

/** What the translator adds to every block. */
export interface Instrumentation {
  /** Keeps five bytes after each instruction, for a defect. */
  hasHooks: boolean;
  /** Tracks whether a `--within` function is being called. */
  gates: Gates | undefined;
  /** Logs entries in place of counting them. */
  traces: boolean;
  /** Counts what ends a thread's turn, and reads virtual time. */
  takesTurns: boolean;
  observer: Observer | undefined;
}

/** What the translator writes into. */
export interface TranslationTarget extends Instrumentation {
  hot: Assembler;
  cold: Assembler;
  returnAddresses: Assembler;
  entryOf(address: number): number | undefined;
  /** The `int3` that ends just before `at` stands for this. */
  addTrap(at: number, trap: CacheTrap): void;
  /** A thread that gets through this block is all but sure to come there: by `link`, or without one by a return. */
  expect(address: number, link?: Link): void;
}

/** Which block it is. */
export interface Identity {
  number: number;
  /** Set at the start of a `--within` function. */
  beginsWithin: { isGo: boolean } | undefined;
  /** One that counts every entry, and one that counts those within a `--within` call, if there are gates. */
  counters: { all: number; within: number };
}

export interface BlockRequest {
  address: number;
  /** From there on, as far as `SOURCE_BYTES` or the end of the code. */
  source: Buffer;
  /** The code can change, so each entry has to check it. */
  isGuarded: boolean;
  isProbed: boolean;
  event: StackEvent | undefined;
  /** A guarded block is known by its bytes, so it is asked about only once its end has been found. */
  identify(guarded?: Buffer): Identity;
}

export interface Translation {
  block: Block;
  /** Where it runs on after a branch that is not taken. The caller translates that next, or calls `link`. */
  fallsTo?: number;
}

/** Copies a program's blocks into an image. */
export class Translator {
  readonly #target: TranslationTarget;
  readonly #hot: Assembler;
  readonly #cold: Assembler;
  /** Of the block under way. */
  #probes: Probes | undefined;
  /** Set if it ends in a quick tick and a branch to its own start. */
  #loopTick: QuickTick | undefined;

  constructor(target: TranslationTarget) {
    this.#target = target;
    this.#hot = target.hot;
    this.#cold = target.cold;
  }

  /** The caller makes the entry jump to the prologue, and the head to the counting. */
  translate(request: BlockRequest): Translation {
    const { address, source, isGuarded } = request;
    const fixed = isGuarded ? undefined : request.identify();
    const entry = this.#hot.here;
    const hasPrologue = isGuarded || fixed?.beginsWithin !== undefined;
    const head = hasPrologue ? this.#hot.op(emit.NOP5).here : entry;
    const body = this.#hot.op(emit.NOP5).here;
    // biome-ignore format: a spread would take a quarter of all the time that translating does
    const block: Block = {
      number: 0, address, source, entry, head, counting: 0, prologue: undefined, instructions: [], stackChange: 0,
      systemCall: undefined, isGuarded, isRetired: false, isProbed: request.isProbed, tightLoop: undefined,
    };

    const fallsTo = this.#body(block, request.event);
    const identity = fixed ?? request.identify(block.source);
    block.number = identity.number;
    block.counting = this.#counting(block, identity, body);
    if (hasPrologue) block.prologue = this.#prologue(block, identity);
    else if (!request.event) block.tightLoop = this.#tightLoop(block, body);
    return { block, fallsTo };
  }

  #tightLoop(block: Block, start: number): TightLoop | undefined {
    const { hasHooks, observer } = this.#target;
    if (!this.#loopTick || hasHooks || observer) return undefined;
    const code = this.#hot.finish().subarray(start - this.#hot.start);
    return emitTightLoop(this.#cold, block, { ...this.#loopTick, start, code });
  }

  /** A jump to the translation of `address`, or to a trap that asks for one. It gives the jump, if it is to a trap. */
  link(address: number, opcode = "e9"): Link | undefined {
    const link = { at: this.#hot.here, opcode };
    const entry = this.#target.entryOf(address);
    this.#hot.op(opcode).relative(entry ?? this.#cold.here);
    if (entry !== undefined) return undefined;
    this.#trap(this.#cold, { kind: "exit", address, link });
    return link;
  }

  #trap(code: Assembler, trap: CacheTrap): void {
    this.#target.addTrap(code.op(emit.INT3).here, trap);
  }

  #body(block: Block, event: StackEvent | undefined): number | undefined {
    const { source, address } = block;
    let end = 0;
    let quick: QuickTick | undefined;
    let fallsTo: number | undefined;
    this.#loopTick = undefined;
    const onTrap = (at: number): void => this.#target.addTrap(at, { kind: "probe", address });
    this.#probes = this.#target.observer?.probesFor(block, this.#hot, onTrap);
    const probes = block.isProbed ? this.#probes : undefined;
    for (const [instruction, offset] of decode(source, address)) {
      const kind = offset === event?.offset ? event.kind : undefined;
      // What kind of load it is shows in the code after it, of which a late one has too little in `source`.
      if (kind && isLoad(kind) && offset > LONGEST_BLOCK / 2) break;
      end = offset + instruction.length;
      // A call that is made again starts from its own `at`.
      if (probes && instruction.code === Code.Syscall) probes.cut();
      const copied: Copied = { offset, at: this.#hot.here, borrowed: NOTHING };
      block.instructions.push(copied);
      const bytes = source.subarray(offset, end);
      if (kind && isLoad(kind)) beforeLoad(this.#hot);
      else if (kind) this.#report(kind, address + offset);
      if (this.#target.takesTurns) {
        if (!quick && this.#replaceForTurns(instruction, address + offset)) {
          probes?.before(instruction, offset);
          probes?.after();
          fallsTo = address + end;
          break;
        }
        if (quick && Number(instruction.nearBranchTarget) === address) this.#loopTick = quick;
        const ticksHere = end < LONGEST_BLOCK && !kind && decidesLoop(instruction, source.subarray(end));
        quick = ticksHere ? this.#quickTick(address + offset) : undefined;
      }
      if (instruction.flowControl !== FlowControl.Next || instruction.segmentPrefix === Register.GS) {
        fallsTo = this.#branch(block, copied, instruction, bytes);
        break;
      }
      probes?.before(instruction, offset);
      this.#copy(copied, instruction, bytes);
      probes?.after();
      fallsTo = address + end;
      if (kind && isLoad(kind)) {
        this.#report(kind, fallsTo);
        break;
      }
      if (end >= LONGEST_BLOCK) break;
    }
    probes?.cut();
    block.source = Buffer.from(source.subarray(0, end));
    return fallsTo;
  }

  #quickTick(address: number): QuickTick {
    this.#probes?.cut();
    const tickAt = this.#hot.here;
    const end = quickTick(this.#hot, this.#cold);
    this.#target.addTrap(end, { kind: "end of turn", address, isSpinning: false });
    return { tickAt, trapAt: end - 1 };
  }

  /** True for an instruction that is not to be copied, and ends its block. */
  #replaceForTurns(instruction: Instruction, address: number): boolean {
    const { mnemonic } = instruction;
    if (readsTime(instruction)) {
      readTime(this.#hot, instruction);
      return true;
    }
    const isSpinning = mnemonic === Mnemonic.Pause;
    if (isSpinning || mayLoop(instruction)) {
      this.#probes?.cut();
      const { here } = tick(this.#hot, isSpinning ? SLOT.pauses : SLOT.ticks);
      this.#target.addTrap(here, { kind: "end of turn", address, isSpinning });
    }
    return isSpinning;
  }

  #report(event: StackEvent["kind"], address: number): void {
    report(this.#hot, event, (at) => this.#target.addTrap(at, { kind: "event", address, event }));
  }

  #copy(copied: Copied, instruction: Instruction, bytes: Uint8Array): void {
    const hot = this.#hot;
    if (instruction.isIpRelMemoryOperand) {
      const base = spareRegister(instruction);
      copied.borrowed = [base];
      emitRebased(emit.borrow(hot, base), instruction, base);
      emit.giveBack(hot, base);
    } else {
      hot.bytes(bytes);
    }
    if (!this.#target.hasHooks) return;
    copied.hook = hot.here;
    hot.op(emit.NOP5);
  }

  #branch(block: Block, copied: Copied, instruction: Instruction, bytes: Uint8Array): number | undefined {
    const address = block.address + copied.offset;
    const next = address + bytes.length;
    const target = Number(instruction.nearBranchTarget);
    const isPlain = instruction.segmentPrefix !== Register.GS;
    if (block.isProbed && instruction.code !== Code.Syscall) this.#probeAlone(instruction, copied.offset);

    if (instruction.flowControl === FlowControl.ConditionalBranch) {
      this.#conditional(instruction, bytes, target);
      return next;
    }
    if (instruction.isJmpShortOrNear || instruction.isCallNear) {
      if (instruction.isCallNear) this.#pushReturnAddress(next);
      const link = this.link(target);
      if (link) this.#target.expect(target, link);
    } else if (
      isPlain &&
      (instruction.isJmpNearIndirect || instruction.isCallNearIndirect || returnBytes(instruction))
    ) {
      copied.borrowed = emit.BRANCH_REGISTERS;
      block.stackChange = this.#indirect(instruction, copied.at, next);
    } else if (instruction.code === Code.Syscall) {
      if (this.#target.takesTurns) emit.markSystemCall(this.#hot);
      block.systemCall = emit.trapSystemCall(this.#hot).here;
      this.#target.addTrap(block.systemCall, { kind: "system call", address });
      this.#hot.bytes(bytes);
      if (this.#target.takesTurns) {
        this.#target.addTrap(emit.trapAfterCall(this.#hot).here, { kind: "return from kernel", address: next });
      }
      this.#probeAlone(instruction, copied.offset);
      this.#hot.load(RCX, next); // The kernel has left the cache's own address there.
      this.link(next);
    } else {
      this.#trap(this.#hot, { kind: "untranslated", address });
    }
    return undefined;
  }

  /** For the last instruction of a block: before a branch, and after a system call. */
  #probeAlone(instruction: Instruction, offset: number): void {
    this.#probes?.before(instruction, offset);
    this.#probes?.after();
    this.#probes?.cut();
  }

  #conditional(instruction: Instruction, bytes: Uint8Array, target: number): void {
    const opcode = shortOpcode(instruction, bytes);
    if (instruction.isJccShortOrNear) {
      this.link(target, `0f${((opcode.at(-1) ?? 0) + 0x10).toString(16)}`);
      return;
    }
    // `loop` and `jrcxz` have no long form. Taken, they pass a short jump over the link.
    this.#hot.bytes(opcode).op("02eb05");
    this.link(target);
  }

  /** Gives the change of the stack pointer. */
  #indirect(instruction: Instruction, at: number, next: number): number {
    const hot = emit.borrow(this.#hot, ...emit.BRANCH_REGISTERS);
    const stackChange = returnBytes(instruction) ?? (instruction.isCallNearIndirect ? -8 : 0);
    if (stackChange > 0)
      hot.op("488b0424").op("488da424").int32(stackChange); // mov rax, [rsp]; lea rsp, [rsp+n]
    else emitTargetLoad(hot, instruction);

    if (stackChange < 0) this.#pushReturnAddress(next);
    else this.#target.gates?.end(hot);
    emit.dispatch(hot, at);
    return stackChange;
  }

  /** The real address, so that the thread can leave the cache at any moment. */
  #pushReturnAddress(address: number): void {
    const { returnAddresses } = this.#target;
    this.#hot.op("ff35").relative(returnAddresses.here); // push [constant]
    returnAddresses.int64(address);
    this.#target.expect(address);
  }

  #counting(block: Block, { counters }: Identity, body: number): number {
    const cold = this.#cold;
    const { address } = block;
    const countAndGo = (counter: number, next: number): number => {
      const start = cold.here;
      this.#target.addTrap(emit.count(cold, counter, next).here, { kind: "due", address, block, counter });
      cold.jump(next);
      return start;
    };
    if (this.#target.traces) {
      const start = cold.here;
      logEntry(cold, block.number, (at) => this.#target.addTrap(at, { kind: "returned", address, block }));
      countAndGo(TRACE_COUNTER, body);
      return start;
    }
    if (!this.#target.gates) return countAndGo(counters.all, body);

    const gate = cold.here;
    unlessWithin(cold, body);
    countAndGo(counters.within, body);
    return countAndGo(counters.all, gate);
  }

  #prologue(block: Block, { beginsWithin }: Identity): number {
    const cold = this.#cold;
    const stale = cold.here;
    const { address, source, isGuarded } = block;
    if (isGuarded) this.#trap(emit.endGuard(cold), { kind: "stale", address, block });

    const start = cold.here;
    if (isGuarded) emit.guard(cold, address, source, stale);
    if (beginsWithin) this.#target.gates?.begin(cold, beginsWithin.isGo);
    cold.jump(block.head);
    return start;
  }
}
