// Narrows the nodes that have led to an outcome down to the ways that tell most.
import type { Node } from "./following/graph.js";
import type { Located } from "./locator.js";

const ALLOCATOR =
  /^(\w*libc_|je_|tc_|mi_)?(malloc|calloc|c?free|(posix_)?memalign|aligned_alloc|realloc)$|^operator (new|delete)\b/;
/** `realloc` moves the program's data too, in pieces of at least this many bytes. */
const LEAST_COPIED_BYTES = 16;

/** Some nodes in order of time, with the edges that they had by then. The first is the fault. */
export interface Ways {
  nodes: Node[];
  /** Those at which the ways end. */
  ends: Node[];
  time: number;
}

/** From `starts` on, each node that `next` leads to, with the one that it was first reached from. */
function reached(starts: readonly Node[], next: (node: Node) => readonly Node[]): Map<Node, Node | undefined> {
  const found = new Map<Node, Node | undefined>(starts.map((node) => [node, undefined]));
  for (const node of found.keys()) {
    for (const other of next(node)) if (!found.has(other)) found.set(other, node);
  }
  return found;
}

function parentsAmong({ nodes, time }: Ways): (node: Node) => Node[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  return ({ parents }) => [...parents].flatMap(([id, since]) => (since <= time && byId.get(id)) || []);
}

export function isBookkeeping({ op }: Node, { levels }: Located): boolean {
  const allocator = levels.findLast((level) => ALLOCATOR.test(level.function));
  if (!allocator) return false;
  const isWide =
    op.special === "repeated" || [...op.loads, ...op.stores].some((use) => use.bytes >= LEAST_COPIED_BYTES);
  return !(allocator.function.endsWith("realloc") && op.isMove && isWide);
}

/**
 * Only the ways that avoid some nodes, or all if there is no such way. After one allocation more or less, every later
 * pointer differs from the twin's, and so all code that uses the heap would seem to carry the damage.
 */
export function avoiding(ways: Ways, avoided: ReadonlySet<Node>): Ways {
  const [fault] = ways.nodes;
  const nodes = ways.nodes.filter((node) => node === fault || ways.ends.includes(node) || !avoided.has(node));
  const parentsOf = parentsAmong({ ...ways, nodes });
  const before = reached(ways.ends, parentsOf);
  if (!fault || !before.has(fault)) return ways;

  const children = new Map<Node, Node[]>(nodes.map((node) => [node, []]));
  for (const node of before.keys()) for (const parent of parentsOf(node)) children.get(parent)?.push(node);
  const between = reached([fault], (node) => children.get(node) ?? []);
  return {
    ...ways,
    nodes: nodes.filter((node) => between.has(node)),
    ends: ways.ends.filter((end) => between.has(end)),
  };
}

/** The one with the fewest links. If it can, it does without what unmatched code has merely read. */
export function shortestOf(ways: Ways): Node[] {
  const [fault] = ways.nodes;
  const parentsOf = parentsAmong(ways);
  const firmParentsOf = (node: Node): Node[] =>
    parentsOf(node).filter(({ id }) => node.kind !== "branch" || node.deciders.has(id));
  const next = [firmParentsOf, parentsOf]
    .map((each) => reached(ways.ends, each))
    .find((all) => fault && all.has(fault));
  const chain: Node[] = [];
  for (let node = next && fault; node; node = next?.get(node)) chain.push(node);
  return chain;
}
