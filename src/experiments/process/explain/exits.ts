// Finds the system call by which a wrong byte left the program.
import type { Tag } from "./following/graph.js";
import type { MadeCall } from "./following/transfers.js";

/** One run's writes, and by their ids the names of the files that it has left. */
export interface Written {
  writes: readonly MadeCall[];
  files: ReadonlyMap<string, string>;
}

export interface Exit {
  /** The twin's, where the faulty run never wrote that byte. */
  made: MadeCall;
  isMissing: boolean;
  file: string;
  /** Among the bytes of the call. */
  at: number;
  causes: Tag[];
  right?: number;
  wrong?: number;
}

function startOf({ call }: MadeCall): number {
  return call.file?.offset ?? 0;
}

function writesTo(name: string, { writes, files }: Written): MadeCall[] {
  return writes.filter(({ call }) => files.get(call.file?.id ?? "") === name);
}

function lastCovering(writes: readonly MadeCall[], offset: number): MadeCall | undefined {
  return writes.findLast((made) => offset >= startOf(made) && offset < startOf(made) + made.length);
}

/** Where in memory one of the call's bytes comes from. */
export function addressOf({ call }: MadeCall, at: number): number | undefined {
  let rest = at;
  for (const { address, length } of call.buffers) {
    if (rest < length) return address + rest;
    rest -= length;
  }
  return undefined;
}

/**
 * A byte that is known to be wrong needs no other cause. Nor does one that the twin takes from the same address: how
 * the call came to be made then has no part in it.
 */
function causesAt(made: MadeCall, at: number, twinAddress: number | undefined): Tag[] {
  const { runs, causes } = made;
  const tag = runs.find(({ offset, length }) => at >= offset && at < offset + length)?.tag;
  if (tag === undefined) return causes;
  return tag > 0 || addressOf(made, at) === twinAddress ? [tag] : [tag, ...causes];
}

/** For a byte of an output that is known to be wrong, or missing. */
export function exitOf(file: string, offset: number, faulty: Written, twin: Written): Exit | undefined {
  const writes = writesTo(file, faulty);
  const [mine, theirs] = [lastCovering(writes, offset), lastCovering(writesTo(file, twin), offset)];
  const made = mine ?? theirs;
  if (!made) return undefined;

  // Right bytes land in the wrong place if an earlier write was too long, too short, or left out.
  const earlier = writes.findLast((each) => each.causes.length > 0 && each.time <= (mine?.time ?? Infinity));
  const twinAddress = theirs && addressOf(theirs, offset - startOf(theirs));
  const candidates = [mine && causesAt(mine, offset - startOf(mine), twinAddress), theirs?.causes, earlier?.causes];
  return {
    made,
    isMissing: !mine,
    file,
    at: offset - startOf(made),
    causes: candidates.find((causes) => causes?.length) ?? [],
    right: theirs?.call.bytes?.[offset - startOf(theirs)],
    wrong: mine?.call.bytes?.[offset - startOf(mine)],
  };
}

/** A socket goes by its descriptor, and a file only if it is still there at the end. */
function streamOf({ call: { file } }: MadeCall, { files }: Written): string | undefined {
  return file?.kind === "socket" ? `socket ${file.fd}` : files.get(file?.id ?? "");
}

/** All that has been written to one stream. */
interface Stream {
  /** For as far as they were kept. */
  bytes: Buffer;
  isWhole: boolean;
  /** By how many bytes came before each. */
  writes: Map<number, MadeCall>;
}

function joined(list: readonly MadeCall[]): Stream {
  const pieces: Uint8Array[] = [];
  const writes = new Map<number, MadeCall>();
  let isWhole = true;
  let position = 0;
  for (const made of list) {
    if (isWhole && made.call.bytes) pieces.push(made.call.bytes.subarray(0, made.length));
    isWhole &&= (made.call.bytes?.length ?? 0) >= made.length;
    writes.set(position, made);
    position += made.length;
  }
  return { bytes: Buffer.concat(pieces), isWhole, writes };
}

function streamsOf(written: Written): Map<string | undefined, Stream> {
  const lists = new Map<string | undefined, MadeCall[]>();
  for (const made of written.writes) {
    const list = lists.get(streamOf(made, written)) ?? [];
    lists.set(streamOf(made, written), list);
    list.push(made);
  }
  return new Map([...lists].map(([name, list]) => [name, joined(list)]));
}

/** In order of time, the first byte of each write that the fault can have reached, and that is not the twin's. */
export function* wrongWrites(faulty: Written, twin: Written): Generator<Exit> {
  const streams = streamsOf(twin);
  const positions = new Map<string, number>();
  for (const made of faulty.writes) {
    const stream = streamOf(made, faulty);
    if (stream === undefined) continue;
    const position = positions.get(stream) ?? 0;
    positions.set(stream, position + made.length);
    const { bytes: expected, isWhole, writes } = streams.get(stream) ?? joined([]);
    const theirs = writes.get(position);
    const found = made.call.bytes?.subarray(0, made.length) ?? [];
    const end = isWhole ? found.length : Math.min(found.length, expected.length - position);
    const suspects = made.causes.length > 0 ? [{ offset: 0, length: end }] : made.runs;

    const firstWrong = ({ offset, length }: { offset: number; length: number }): number[] => {
      for (let at = offset; at < Math.min(end, offset + length); at++)
        if (found[at] !== expected[position + at]) return [at];
      return [];
    };
    const [at] = suspects.flatMap(firstWrong);
    if (at === undefined) continue;
    const file = made.call.file?.kind === "socket" ? made.call.file.name : stream;
    yield {
      made,
      isMissing: false,
      file,
      at,
      causes: causesAt(made, at, theirs && addressOf(theirs, at)),
      right: expected[position + at],
      wrong: found[at],
    };
  }
}

/** Whether a later write has put something else in the byte's place. */
export function isReplaced({ made, file, at }: Exit, faulty: Written): boolean {
  return made.call.file?.kind === "file" && lastCovering(writesTo(file, faulty), startOf(made) + at) !== made;
}
