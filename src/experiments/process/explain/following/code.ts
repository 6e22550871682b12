// The instructions that the two logs name. One that both runs execute is the same object in both.

import type { Instruction } from "iced-x86";
import type { Place } from "../../../../schemas/program.js";
import { decode, textOf, withInstruction } from "../../x86/decode.js";

import { mnemonicOf } from "../../x86/mnemonics.js";
import { type Layout, type LoggedUse, layoutOf, type SegmentDefinition } from "../log-format.js";
import { ByContext } from "./contexts.js";
import type { Node } from "./graph.js";

const NOP = Uint8Array.of(0x90);

/** One instruction at one address. */
export class Op {
  readonly inputs: Layout["inputs"];
  readonly results: Layout["results"];
  readonly loads: LoggedUse[];
  readonly stores: LoggedUse[];
  readonly flags: number;
  readonly flow: Layout["flow"];
  readonly stackStep: number;
  readonly special: Layout["special"];
  readonly isMove: boolean;
  readonly isCopy: boolean;
  readonly hasWideLanes: boolean;
  readonly saves: number;
  readonly restores: number;
  readonly words: number;
  /** The dynamic loader saves all registers while it binds a function. */
  readonly isInLoader: boolean;
  /** Where all paths from it meet. It is undefined until that is asked, and null if they do not within the function. */
  meeting: number | null | undefined = undefined;

  // The rest belong to the run that is being followed.
  /** A lasting fault can make it go wrong with right inputs. */
  isDefective = false;
  nodes = new ByContext<Node>();
  /** Of one that saves a register or copies: its nodes, by where the value comes from. */
  variants = new ByContext<Map<number, Node>>();
  /** Of a call: the context in which its callee runs. */
  callees = new ByContext<number>();
  /** The last stretch in which it has run unmatched. */
  stretch = 0;

  constructor(
    readonly address: number,
    readonly place: Place,
    readonly source: Buffer,
    layout: Layout,
  ) {
    this.inputs = layout.inputs;
    this.results = layout.results;
    this.loads = layout.memory.filter(({ reads }) => reads);
    this.stores = layout.memory.filter(({ writes }) => writes);
    this.flags = layout.flags;
    this.flow = layout.flow;
    this.stackStep = layout.stackStep;
    this.special = layout.special;
    this.isMove = layout.isMove;
    this.isCopy = layout.isCopy;
    this.hasWideLanes = layout.hasWideLanes;
    this.saves = layout.saves;
    this.restores = layout.restores;
    this.words = layout.words;
    this.isInLoader = /\/ld-[^/]*$/.test(place.module);
  }

  /** A branch names its target by the offset in the module, as steps do. */
  get text(): string {
    return withInstruction(this.source, this.place.offset, textOf).replace(/ 0x0+(?=[\da-f]+$)/, " 0x");
  }

  get mnemonic(): string {
    return withInstruction(this.source, this.address, mnemonicOf);
  }
}

/** The instructions of one record. */
export class Segment {
  /** Where each one's values start, and how many words they all take. */
  readonly starts: number[] = [];
  readonly words: number = 0;

  constructor(readonly ops: Op[]) {
    for (const { words } of ops) {
      this.starts.push(this.words);
      this.words += words;
    }
  }
}

/** It outlives a run, as the workers' translations do. */
export class Code {
  readonly #ops = new Map<string, Op>();
  readonly #segments = new Map<string, Segment>();
  /** By an instruction's bytes. */
  readonly #layouts = new Map<string, Layout>();
  #isDefective: (op: Op) => boolean = () => false;

  /** Forgets the last run. */
  prepare(isDefective: (op: Op) => boolean): void {
    this.#isDefective = isDefective;
    for (const op of this.#ops.values()) {
      op.isDefective = isDefective(op);
      op.nodes = new ByContext();
      op.variants = new ByContext();
      op.callees = new ByContext();
      op.stretch = 0;
    }
  }

  segmentOf({ address, place, source }: Omit<SegmentDefinition, "number">): Segment {
    const key = `${address} ${place.module} ${source}`;
    let segment = this.#segments.get(key);
    if (!segment) {
      const bytes = Buffer.from(source, "latin1");
      const opAt = ([instruction, offset]: [Instruction, number]): Op =>
        this.#opOf(instruction, address + offset, { ...place, offset: place.offset + offset }, bytes.subarray(offset));
      segment = new Segment(Array.from(decode(bytes, address), opAt));
      this.#segments.set(key, segment);
    }
    return segment;
  }

  /** The first instruction there. Where nothing could be read, it has no bytes and does nothing. */
  opAt(definition: Omit<SegmentDefinition, "number">): Op {
    const { address, place } = definition;
    return (
      this.segmentOf(definition).ops[0] ?? new Op(address, place, Buffer.alloc(0), withInstruction(NOP, 0, layoutOf))
    );
  }

  #opOf(instruction: Instruction, address: number, place: Place, rest: Buffer): Op {
    const source = rest.subarray(0, instruction.length);
    const text = source.toString("latin1");
    const key = `${address} ${place.module} ${text}`;
    const known = this.#ops.get(key);
    if (known) return known;

    const layout = this.#layouts.get(text) ?? layoutOf(instruction);
    if (!instruction.isIpRelMemoryOperand) this.#layouts.set(text, layout);
    const op = new Op(address, place, source, layout);
    op.isDefective = this.#isDefective(op);
    this.#ops.set(key, op);
    return op;
  }
}

/** One worker's numbers for segments. Most are never needed, so each is decoded at its first record. */
export class SegmentTable {
  readonly #code: Code;
  readonly #definitions: SegmentDefinition[] = [];
  readonly #segments: (Segment | undefined)[] = [];

  constructor(code: Code) {
    this.#code = code;
  }

  define(definition: SegmentDefinition): void {
    this.#definitions[definition.number] = definition;
    this.#segments[definition.number] = undefined;
  }

  get(number: number): Segment {
    return this.#segments[number] ?? this.#decode(number);
  }

  #decode(number: number): Segment {
    const definition = this.#definitions[number];
    if (!definition) throw new Error(`a log names the unknown segment ${number}`);
    const segment = this.#code.segmentOf(definition);
    this.#segments[number] = segment;
    return segment;
  }
}
