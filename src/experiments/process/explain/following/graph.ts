// Where wrong values were seen, and which led to which. Loops add nothing to it, as each place has one node.
import type { StepKind } from "../../../../schemas/route.js";
import type { Call } from "../log-format.js";
import type { Op } from "./code.js";
import type { TaggedRun } from "./shadow.js";

/**
 * What is known of a register or a byte: 0 if nothing is wrong with it, and otherwise the id of the node that it
 * comes from. That is negative where it may be wrong, but has not been compared.
 */
export type Tag = number;

/** What a node stands for. A `value` is named more closely by its instruction. `flags` and a `join` are never shown. */
export type NodeKind = "value" | "flags" | "join" | Exclude<StepKind, "compute" | "load" | "store" | "copy" | "move">;

/** Where something happened. */
export interface Position {
  op: Op;
  context: number;
  thread: string;
}

/** Of the first time. Values are in hex. */
export interface Sample {
  right?: string;
  wrong?: string;
  address?: number;
  /** Where a store that went astray should have gone. */
  rightAddress?: number;
  /** On the graph's clock, once its inputs were linked. */
  time?: number;
}

export class Node implements Position {
  /** How often it has been seen to go wrong. */
  count = 0;
  /** It has had an input that was known to be wrong, and a result that cannot be looked at. */
  isInferred = false;
  sample: Sample | undefined = undefined;
  /** By id: when each was first an input. */
  readonly parents = new Map<number, number>();
  /** Of a branch: those of its parents that have decided it. Unmatched code has read the others. */
  readonly deciders = new Set<number>();
  /** The last two inputs, so that a loop seldom needs the map. */
  recent = 0;
  older = 0;
  /** Of the saving of a register: what that held, and whether it has been given back. */
  saved: Tag = 0;
  isRestored = false;
  /** Its own id, or for a copy, that of the node which has made the bytes. */
  origin: number;
  /** Of a join in a vector register: which bytes come from which node. */
  pieces: readonly TaggedRun[] | undefined = undefined;
  /** Of a branch: how many instructions the faulty run has executed unmatched, and where that first ended. */
  unmatched = 0;
  meeting: Position | undefined = undefined;
  /** When the fault last made the runs part here. */
  partedAt: number | undefined = undefined;
  /** The runs have parted here for good. */
  isOpen = false;
  /** Of a system call. The offset is that of the first wrong byte, in a file or else in what the call moves. */
  transfer: { call: Call; offset: number; file?: string; isTwins?: boolean } | undefined = undefined;

  constructor(
    readonly id: number,
    readonly kind: NodeKind,
    readonly op: Op,
    readonly context: number,
    readonly thread: string,
    /** When it was first seen to go wrong, on the graph's clock. */
    public time: number,
  ) {
    this.origin = id;
  }
}

export class Graph {
  /** The fault comes first. */
  readonly nodes: Node[] = [];
  /** It moves at each new node or edge, which is all that has to be put in order. */
  now = 0;

  get fault(): Node {
    return this.get(1);
  }

  get(tag: Tag): Node {
    return this.nodes[Math.abs(tag) - 1] as Node;
  }

  add(kind: NodeKind, { op, context, thread }: Position, inputs: readonly Tag[] = []): Node {
    const node = new Node(this.nodes.length + 1, kind, op, context, thread, ++this.now);
    this.nodes.push(node);
    for (const tag of inputs) this.link(node, tag);
    return node;
  }

  link(node: Node, tag: Tag): void {
    const id = tag < 0 ? -tag : tag;
    if (id === node.recent || id === node.older || id === 0) return;
    node.older = node.recent;
    node.recent = id;
    if (!node.parents.has(id)) node.parents.set(id, ++this.now);
  }

  /** The nodes that had led to these tags by that time, in order of time. */
  leadingTo(tags: readonly Tag[], time: number): Node[] {
    const found = new Set(tags.filter((tag) => tag !== 0).map((tag) => this.get(tag)));
    for (const { parents } of found) {
      for (const [id, since] of parents) if (since <= time) found.add(this.get(id));
    }
    return [...found].sort((a, b) => a.time - b.time);
  }

  /** Every node up to that time, but for registers that were only put aside and given back. */
  allUntil(time: number): Node[] {
    return this.nodes.filter((node) => node.time <= time && !node.isRestored).sort((a, b) => a.time - b.time);
  }
}
