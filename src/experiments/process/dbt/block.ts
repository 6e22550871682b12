import type { EventKind } from "./within/events.js";

/** One translation of straight-line code that is entered only at its start. Blocks may overlap. */
export interface Block {
  /** The same for every translation of one place, in every image. */
  number: number;
  /** In the program. */
  address: number;
  source: Buffer;
  /** The rest are in the image. Branches land here, on five bytes that can be patched. */
  entry: number;
  /** Five bytes that do nothing, or jump to `counting`. They are the entry too, unless a guard or a gate comes first. */
  head: number;
  counting: number;
  /** Where the cold code that comes before the head starts, if there is any. */
  prologue?: number;
  instructions: Copied[];
  /** While the block is not counted, its head jumps there. */
  tightLoop?: TightLoop;
  /** How its last instruction moves the stack pointer, if that is an indirect branch. */
  stackChange: number;
  /** The address of its `syscall`, if it ends in one. */
  systemCall?: number;
  /** Each entry checks that the program's memory still holds `source`. */
  isGuarded: boolean;
  isRetired: boolean;
  /** It has an observer's code around all its instructions. */
  isProbed: boolean;
}

/** One of the program's instructions. */
export interface Copied {
  /** Within the block's source. */
  offset: number;
  /** Where its translation starts. */
  at: number;
  /** The registers that are parked in the area, should it fault anywhere after that. */
  borrowed: readonly number[];
  /** Five bytes after it that do nothing, in a cache that allows for defects. */
  hook?: number;
}

/** A second copy of a block that loops to itself, in the cold code. */
export interface TightLoop {
  entry: number;
  /** Between these, `register` holds the ticks. */
  start: number;
  end: number;
  register: number;
  /** What `start` stands for in the block's first translation. */
  original: number;
}

/** A jump that leads to a trap until its target is translated. */
export interface Link {
  at: number;
  /** Up to the displacement, in hex. */
  opcode: string;
}

/** Why translated code traps. At each, the thread is in the state that the program has at `address`. */
export type CacheTrap =
  | { kind: "exit"; address: number; link: Link }
  /** A counter has reached 0, before the block's first instruction. */
  | { kind: "due"; address: number; block: Block; counter: number }
  | { kind: "system call"; address: number }
  | { kind: "return from kernel"; address: number }
  /** An observer's code wants the tracer. Only here is the state not the program's, so the thread has to go on. */
  | { kind: "probe"; address: number }
  | { kind: "end of turn"; address: number; isSpinning: boolean }
  /** The thread may have left a `--within` call, or got back into one. */
  | { kind: "event"; address: number; event: EventKind }
  /** The instruction can only run in its own place. */
  | { kind: "untranslated"; address: number }
  | { kind: "stale"; address: number; block: Block }
  /** The block's entry has been closed. */
  | { kind: "closed"; address: number }
  /** A call that is being traced is over, and the thread is about to start on the block after it. */
  | { kind: "returned"; address: number; block: Block }
  /** A defect is about to make its first fault, after the instruction that ends at `address`. */
  | { kind: "defect"; address: number; block: Block };
