// Follows wrong bytes out of a process and back in: through files, pipes and sockets.
import type { Call, OpenFile } from "../log-format.js";
import { Channels } from "./channels.js";
import type { Graph, Node, Position, Tag } from "./graph.js";
import { Shadow, type TaggedRun } from "./shadow.js";
import type { FollowedThread } from "./thread.js";

/** rax, and then those of the arguments. */
const CALL_REGISTERS = [0, 7, 6, 2, 10, 8, 9];
const MOST_KEPT_BYTES = 256 * 1024 ** 2;
/** Of a buffer that may or may not have been filled. */
const MOST_DOUBTED_BYTES = 16 * 1024 ** 2;

/** A system call of one of the runs. */
export interface MadeCall {
  call: Call;
  position: Position | undefined;
  time: number;
  /** The tags that bear on whether and how it was made, as those of its arguments do. */
  causes: Tag[];
  /** Of what it writes: how long that is, and the tags among it. */
  length: number;
  runs: TaggedRun[];
}

/** `realloc` has the kernel move a large block. */
function moveTags(memory: Shadow, { address, length }: Call["buffers"][number], to: number): void {
  const runs = memory.runsIn(address, length);
  for (const run of runs) memory.fill(address + run.offset, run.length, 0);
  for (const run of runs) memory.fill(to + run.offset, run.length, run.tag);
}

export class Transfers {
  /** In order of time. */
  readonly writes: MadeCall[] = [];
  readonly twinWrites: MadeCall[] = [];
  /** The last call that has had a cause to go wrong, and the last that has ended a process. */
  lastDoubtful: MadeCall | undefined;
  lastExit: MadeCall | undefined;
  readonly #graph: Graph;
  readonly #files = new Map<string, Shadow>();
  readonly #channels: Channels;
  readonly #pending = new Map<FollowedThread, MadeCall>();
  #keptBytes = 0;

  constructor(graph: Graph) {
    this.#graph = graph;
    this.#channels = new Channels(graph);
  }

  get isClean(): boolean {
    return this.#channels.isClean && this.#files.size === 0;
  }

  /** A reader can get the bytes before the call returns, so they are sent on at once. */
  onCall(thread: FollowedThread, call: Call): void {
    const made = this.#made(thread, call, this.#causesOf(thread, call));
    const { causes, position } = made;
    this.#pending.set(thread, made);
    thread.firstCause = causes[0] ?? 0;
    if (causes.length > 0) this.lastDoubtful = made;
    if (call.name === "exit_group") this.lastExit = made;
    const { file, use } = call;
    if (!file || !position || (use !== "out" && use !== "seek")) return;

    const source = call.source ? this.#files.get(call.source.id) : thread.memory;
    const doubt = call.source ? this.#channels.doubtOf(call.source, 0) : 0;
    if (doubt !== 0) causes.push(doubt);
    let offset = 0;
    for (const { address, length } of call.buffers) {
      for (const run of source?.runsIn(address, length) ?? []) made.runs.push({ ...run, offset: offset + run.offset });
      offset += length;
    }
    if (use === "out") this.writes.push(made);
    if (file.kind === "file") this.#store(made, file);
    else if (made.runs.length > 0 || causes.length > 0) {
      const tags = [...causes, ...made.runs.map(({ tag }) => tag)];
      this.#channels.addDoubt(file, -this.#nodeOf("write", made, made.runs[0]?.offset ?? 0, tags).id);
    }
    this.#channels.onWritten(file, made.length);
  }

  onTwinCall(thread: FollowedThread, call: Call): void {
    const { stretch } = thread;
    const made = this.#made(thread, call, stretch?.isOfFault ? [-stretch.node.id] : []);
    const [tag] = made.causes;
    const { file, use } = call;
    if (use === "out" && file) this.twinWrites.push(made);
    if (tag === undefined) return;
    for (const { address, length } of use === "in" ? call.buffers : []) {
      thread.memory.fill(address, Math.min(length, MOST_DOUBTED_BYTES), tag);
    }
    if (file?.kind === "file" && use !== "map") this.#channels.addDoubt(file, tag);
  }

  /** The faulty run's call has returned. */
  onResult(thread: FollowedThread, result: number): void {
    const made = this.#pending.get(thread);
    this.#pending.delete(thread);
    if (!made) return;
    const { use, buffers, file } = made.call;
    if (use === "out" && file) this.#channels.onWritten(file, Math.max(0, result) - made.length);
    if (use === "out") made.length = Math.max(0, result);
    if (use === "remap" && result > 0) for (const buffer of buffers) moveTags(thread.memory, buffer, result);
    if (use === "map" && result > 0) this.#load(thread, made, result, buffers[0]?.length ?? 0, 0);
    let done = 0;
    for (const { address, length } of use === "in" ? buffers : []) {
      const filled = Math.max(0, Math.min(length, result - done));
      this.#load(thread, made, address, filled, done);
      done += filled;
    }
  }

  #made(thread: FollowedThread, call: Call, causes: Tag[]): MadeCall {
    const length = call.buffers.reduce((sum, buffer) => sum + buffer.length, 0);
    this.#keptBytes += call.bytes?.length ?? 0;
    if (this.#keptBytes > MOST_KEPT_BYTES) call.bytes = undefined;
    const position = thread.previous && thread.positionAt(thread.previous);
    return { call, position, time: this.#graph.now, causes, length, runs: [] };
  }

  #causesOf({ parts, tags, stretch, memory }: FollowedThread, { argumentCount, use, buffers }: Call): Tag[] {
    const registers = CALL_REGISTERS.slice(0, 1 + argumentCount).filter((register) => parts[register] !== 0);
    const names = use === "names" ? buffers.flatMap(({ address, length }) => memory.runsIn(address, length)) : [];
    return [
      ...(stretch?.isOfFault ? [-stretch.node.id] : []),
      ...registers.map((register) => tags[register] as number),
      ...names.map(({ tag }) => tag),
    ];
  }

  #nodeOf(kind: "write" | "read", { call, position }: MadeCall, offset: number, tags: readonly Tag[]): Node {
    const node = this.#graph.add(kind, position ?? this.#graph.fault, tags);
    node.transfer = { call, offset: (call.file?.offset ?? 0) + offset };
    node.count = 1;
    return node;
  }

  /** Each tag gets one node for the call, so that bytes from different sources stay apart. */
  #passOn(kind: "write" | "read", made: MadeCall, runs: readonly TaggedRun[], skipped: number): TaggedRun[] {
    const ids = new Map<Tag, number>();
    return runs.map(({ offset, length, tag }) => {
      const id = ids.get(tag) ?? this.#nodeOf(kind, made, skipped + offset, [tag]).id;
      ids.set(tag, id);
      return { offset, length, tag: Math.sign(tag) * id };
    });
  }

  #store(made: MadeCall, file: OpenFile): void {
    const { causes, runs, length } = made;
    if (causes.length > 0) this.#channels.addDoubt(file, -this.#nodeOf("write", made, 0, causes).id);
    const shadow = this.#files.get(file.id) ?? (runs.length > 0 ? new Shadow() : undefined);
    if (!shadow) return;
    this.#files.set(file.id, shadow);
    shadow.fill(file.offset, length, 0);
    for (const run of this.#passOn("write", made, runs, 0)) shadow.fill(file.offset + run.offset, run.length, run.tag);
  }

  /** `skipped` is how much the call has put in its earlier buffers. */
  #load(thread: FollowedThread, made: MadeCall, address: number, length: number, skipped: number): void {
    const { memory } = thread;
    const { file, use } = made.call;
    if (!memory.isEmpty) memory.fill(address, use === "map" ? Math.min(length, MOST_DOUBTED_BYTES) : length, 0);
    if (!file) return;

    const doubt = length > 0 || skipped === 0 ? this.#channels.doubtOf(file, length) : 0;
    const reasons = [...made.causes, ...(doubt === 0 ? [] : [doubt])];
    if (reasons.length > 0) {
      const tag = -this.#nodeOf("read", made, skipped, reasons).id;
      memory.fill(address, Math.min(length, MOST_DOUBTED_BYTES), tag);
      thread.firstCause = tag;
      // It has moved the position in the file too.
      if (file.kind === "file" && doubt === 0 && use === "in") this.#channels.addDoubt(file, tag);
    }
    const runs = this.#files.get(file.id)?.runsIn(file.offset + skipped, length) ?? [];
    for (const run of this.#passOn("read", made, runs, skipped)) memory.fill(address + run.offset, run.length, run.tag);
  }
}
