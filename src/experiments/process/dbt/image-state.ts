// All that an image holds between runs, as plain data that another worker can take over.
import type { CodeRegion } from "../symbols/code-map.js";
import type { Block, CacheTrap } from "./block.js";

export interface Range {
  start: number;
  end: number;
}

/** What the tracer knows of the translated code. */
export interface ImageIndex {
  /** In the order of their entries. */
  blocks: Block[];
  current: Map<number, Block>;
  /** By address: the translations that were retired, whose entries lead to the current one. */
  former: Map<number, Block[]>;
  /** By offset, as small integers make quicker keys. */
  traps: Map<number, CacheTrap>;
  /** The addresses that have a landing pad. */
  padded: Set<number>;
  /** The code that was last seen at each address. */
  seen: CodeRegion[];
  /** Where different code has been seen at different times. */
  contested: Range[];
}

export interface ImageState {
  index: ImageIndex;
  lookup: BigUint64Array;
  code: Record<"hot" | "cold" | "pads" | "returnAddresses", Buffer>;
}

export function emptyIndex(): ImageIndex {
  return {
    blocks: [],
    current: new Map(),
    former: new Map(),
    traps: new Map(),
    padded: new Set(),
    seen: [],
    contested: [],
  };
}
