// A copy moves many values at once, and mixes none of them. So it has a node for each place that its bytes come from,
// and a wrong value that only lay beside the one that matters stays off the route.
import { isVector } from "../../x86/effects.js";
import type { Op } from "./code.js";
import type { Graph, Node, Tag } from "./graph.js";
import type { TaggedRun } from "./shadow.js";
import type { FollowedThread } from "./thread.js";

/** Beyond these, bytes share a node whatever their origin. That can add to a route, but takes nothing from it. */
const MOST_ORIGINS = 64;
const MOST_JOINS = 20_000;

/** Where the tag changes, with bytes that have none left to the piece before them. */
function piecesOf(runs: readonly TaggedRun[], bytes: number): TaggedRun[] {
  const starts = runs.filter(({ tag }, at) => tag !== runs[at - 1]?.tag);
  return starts.map(({ offset, tag }, at) => {
    const start = at === 0 ? 0 : offset;
    return { offset: start, length: (starts[at + 1]?.offset ?? bytes) - start, tag };
  });
}

/** Splits a whole vector among those of its runs that hold something wrong. `wrongWords` has a bit for each four bytes. */
export function wrongPieces(runs: readonly TaggedRun[], bytes: number, wrongWords: number): TaggedRun[] {
  const isWrong = ({ offset, length }: TaggedRun): boolean =>
    (wrongWords & ((2 << ((offset + length - 1) >> 2)) - (1 << (offset >> 2)))) !== 0;
  const within = runs.filter(({ offset }) => offset < bytes);
  return piecesOf(piecesOf(within, bytes).filter(isWrong), bytes);
}

export class Copies {
  readonly #graph: Graph;
  readonly #joins = new Map<string, Node>();

  constructor(graph: Graph) {
    this.#graph = graph;
  }

  /** For the bytes with this tag, among those that the instruction moves. */
  nodeOf(thread: FollowedThread, op: Op, tag: Tag): Node {
    const { context } = thread.calls;
    const { origin } = this.#graph.get(tag);
    const byOrigin = op.variants.get(context) ?? op.variants.set(context, new Map());
    const key = byOrigin.has(origin) || byOrigin.size < MOST_ORIGINS ? origin : 0;
    const node = byOrigin.get(key) ?? this.#graph.add("value", thread.positionAt(op));
    byOrigin.set(key, node);
    node.origin = key || node.id;
    this.#graph.link(node, tag);
    return node;
  }

  /** A register has one tag. For several pieces that is a join, which keeps them for a store to take apart again. */
  holderOf(thread: FollowedThread, op: Op, pieces: readonly TaggedRun[]): Node {
    const [first] = pieces;
    if (first && pieces.length === 1) return this.#graph.get(first.tag);
    const exact = pieces.map(({ offset, tag }) => `${offset}:${tag}`).join();
    const isExact = this.#joins.has(exact) || this.#joins.size < MOST_JOINS;
    const key = isExact ? exact : `${op.address} ${thread.calls.context}`;
    const join = this.#joins.get(key) ?? this.#graph.add("join", thread.positionAt(op));
    this.#joins.set(key, join);
    if (isExact) join.pieces = pieces;
    for (const { tag } of pieces) this.#graph.link(join, tag);
    return join;
  }

  /** What the register that a copy stores holds. */
  runsStoredBy({ parts, tags }: FollowedThread, { inputs }: Op, bytes: number): readonly TaggedRun[] {
    const wrong = inputs.find((input) => isVector(input.register) && (parts[input.register] as number) & input.parts);
    if (!wrong) return [];
    const tag = tags[wrong.register] as number;
    return this.#graph.get(tag).pieces ?? [{ offset: 0, length: bytes, tag }];
  }
}
