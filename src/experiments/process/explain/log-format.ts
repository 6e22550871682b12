// What a worker logs of a run. Each time that a thread gets through a segment, which is a block or a part of one, it
// adds a record: the segment's number, and then for each instruction its addresses and its results, in 32-bit words.
import type { Instruction } from "iced-x86";
import type { Operand, Place } from "../../../schemas/program.js";
import type { Change } from "../models/model.js";
import type { SystemCall } from "../tracer/system-calls.js";
import { type Effects, effectsOf, type MemoryUse, NO_REGISTER, type Result } from "../x86/effects.js";

export const NOT_LOGGED = -1;

/** `word` and `valueWord` count from the instruction's first word. */
export type LoggedResult = Result & { word: number };
/** The log has the address without its displacement and segment. */
export type LoggedUse = MemoryUse & { word: number; valueWord: number };

export interface Layout extends Effects {
  results: LoggedResult[];
  memory: LoggedUse[];
  words: number;
}

export function layoutOf(instruction: Instruction): Layout {
  const effects = effectsOf(instruction);
  let words = 0;
  const take = (bytes: number): number => {
    const word = bytes > 0 ? words : NOT_LOGGED;
    words += Math.ceil(bytes / 4);
    return word;
  };
  // Each is spelt out, as objects that are spread or added to get shapes of their own, and are then slow to read.
  const memory = effects.memory.map((use): LoggedUse => {
    const { reads, writes, bytes, base, index, scale, displacement, isThreadLocal, isReadBack } = use;
    const word = take(base === NO_REGISTER && index === NO_REGISTER ? 0 : 8);
    const valueWord = take(isReadBack ? bytes : 0);
    return { reads, writes, bytes, base, index, scale, displacement, isThreadLocal, isReadBack, word, valueWord };
  });
  const results = effects.results.map(({ register, parts, kept, filledFrom, bytes }): LoggedResult => {
    return { register, parts, kept, filledFrom, bytes, word: take(bytes) };
  });
  const inputs = effects.inputs.map(({ register, parts }) => ({ register, parts }));
  return { ...effects, inputs, memory, results, words };
}

export interface SegmentDefinition {
  number: number;
  address: number;
  place: Place;
  /** One character for each byte. */
  source: string;
}

/** What a descriptor leads to. */
export interface OpenFile {
  fd: number;
  /** It is the same under any name, within one run. */
  id: string;
  kind: "file" | "pipe" | "socket" | "device";
  /** As it was called then: `stdout`, a path, or the kind. */
  name: string;
  /** Where the call starts, in a file. */
  offset: number;
}

/** A system call, as it is about to be made. */
export interface Call {
  type: "call";
  name: SystemCall | undefined;
  argumentCount: number;
  /**
   * `out` and `in` move the buffers' bytes, and `remap` their pages. `map` has the length alone. `names` reads paths
   * from the buffers.
   */
  use?: "out" | "in" | "map" | "remap" | "seek" | "names";
  file?: OpenFile;
  /** Where the kernel copies from a file: that file. The buffer's address is then an offset in it. */
  source?: OpenFile;
  buffers: { address: number; length: number }[];
  /** The first of those that it writes. */
  bytes?: Uint8Array;
}

/** The moment from which a run is logged. */
export interface SiteEvent {
  type: "site";
  /** Of the instruction, and of the next one that the thread is to run. */
  instruction: Omit<SegmentDefinition, "number">;
  resumesAt: number;
  stackAddress: number;
  callers: Place[];
  /** The register that is changed, where nothing else is. */
  operand?: Operand;
  change?: Change;
  /** How many blocks have run so far, if they were counted. That tells whether two runs have taken one path. */
  blocksBefore: number;
}

/** Memory that a process can write to, and others may see. */
export interface SharedRange {
  start: number;
  end: number;
}

export type LogEvent =
  | { type: "segments"; segments: SegmentDefinition[] }
  /** `process` is equal for the threads of one. */
  | { type: "task"; name: string; process: number; parent?: string; shared: SharedRange[] }
  | { type: "task end" }
  | { type: "exec"; process: number }
  | SiteEvent
  | Call
  /** `address` is what a faulting instruction tried to reach. */
  | { type: "signal"; isFaulting: boolean; instruction: Omit<SegmentDefinition, "number">; address: number }
  | { type: "end" };

/** What a worker is to do with a run. */
export interface Role {
  /** `faulty` and `twin` are logged side by side, with and without the fault. `count` is a whole run without it. */
  kind: "faulty" | "twin" | "count";
  /** Set where the way to the site may differ from run to run. */
  countsBlocks?: boolean;
}
