// The shortcut through records that both runs have, which is where nearly all the time goes. Most touch nothing that
// has a tag, and are passed over. Most others are in a loop, and have the same tags and the same words wrong as some
// earlier record of their segment. What following that one did is then done again, and the graph has it all already.
import type { Op, Segment } from "../code.js";
import type { FateState } from "../fate.js";
import type { Graph, Node, Tag } from "../graph.js";
import type { FollowedThread } from "../thread.js";
import type { Values } from "../values.js";
import { type Footprint, footprintOf } from "./footprint.js";
import { Machine } from "./machine.js";
import type { Transition } from "./segment-code.js";

/** Most segments are met too seldom for machine code to pay. */
const LEAST_VISITS = 16;
/** Of one segment. One that has more seldom repeats any. */
const MOST_TRANSITIONS = 2048;

/** What the shortcut keeps for a segment. */
interface Met {
  segment: Segment;
  number: number;
  twinNumber: number;
  visits: number;
  /** Set once it has machine code. */
  footprint: Footprint | undefined;
  transitions: number;
}

function isSpecial({ special, flow, isDefective }: Op): boolean {
  return special !== undefined || flow === "system call" || isDefective;
}

export class Repeats implements Disposable {
  readonly #values: Values;
  readonly #machine = new Machine();
  /** By the faulty run's numbers. */
  readonly #met = new Map<number, Met>();
  /** By its key, the code of each transition. The machine's own table forgets some. */
  readonly #known = new Map<bigint, number>();
  /** By transition: the nodes that it counts, and the fate that it leaves. */
  readonly #learnt: { counted: Tag[]; fate: FateState | undefined }[] = [];

  constructor(values: Values) {
    this.#values = values;
  }

  /** Takes both cursors, which stand between records, past all the records that they have in common. */
  skim(thread: FollowedThread): void {
    for (let met = this.#pairAt(thread); met; met = this.#pairAt(thread)) {
      if (met.footprint) {
        this.#runMachine(thread);
        continue;
      }
      this.#follow(thread, met.segment);
      if (++met.visits !== LEAST_VISITS) continue;
      const footprint = footprintOf(met.segment);
      if (this.#machine.addSegment({ ...met, footprint }, this.#values.fate !== undefined)) met.footprint = footprint;
    }
  }

  /** Adds what has been done again to the nodes' counts. */
  settle(graph: Graph): void {
    for (const [index, { counted }] of this.#learnt.entries()) {
      for (const tag of counted) graph.get(tag).count += this.#machine.hitsOf(index);
    }
  }

  /** Undefined unless the next records are of one segment, in which no instruction needs more than `Values`. */
  #pairAt({ faulty, twin }: FollowedThread): Met | undefined {
    const [number, twinNumber] = [faulty.words[faulty.at], twin.words[twin.at]];
    if (number === undefined || twinNumber === undefined) return undefined;
    const known = this.#met.get(number);
    if (known?.twinNumber === twinNumber) return known;
    const segment = faulty.table.get(number);
    if (segment !== twin.table.get(twinNumber) || segment.ops.some(isSpecial)) return undefined;
    const met = { segment, number, twinNumber, visits: 0, footprint: undefined, transitions: 0 };
    if (!known) this.#met.set(number, met);
    return met;
  }

  #runMachine(thread: FollowedThread): void {
    const { faulty, twin, calls } = thread;
    const { fate } = this.#values;
    const machine = this.#machine;
    const exit = machine.run(thread, fate?.state.latest ?? 0);
    const words = machine.get("followed") / 4;
    faulty.at += words;
    twin.at += words;
    const last = words > 0 ? this.#met.get(machine.get("last"))?.segment.ops.at(-1) : undefined;
    if (last) {
      thread.previous = last;
      thread.firstCause = machine.get("firstCause");
      thread.lastCause = machine.get("lastCause");
      thread.branchContext =
        last.flow === "call" || last.flow === "return" ? machine.get("branchContext") : calls.context;
    }
    const state = fate && this.#learnt[machine.get("fate") - 1]?.fate;
    if (state) fate?.become(state);

    if (exit === "stop") return;
    if (exit === "branch" && last) {
      const { context } = calls;
      thread.takeBranch(last, faulty.words, faulty.at - last.words);
      const callee = last.callees.get(context);
      if (callee !== undefined) machine.remember(machine.key, callee);
      return;
    }
    const met = this.#met.get(faulty.words[faulty.at] as number) as Met;
    if (exit === "page") thread.memory.cachePageOf(machine.address);
    if (exit === "learn") this.#learn(thread, met, machine.key);
    else this.#follow(thread, met.segment);
  }

  /** Follows one record in full. `onStep` is called while the cursors still stand at each instruction. */
  #follow(thread: FollowedThread, { ops }: Segment, onStep?: (op: Op, counted: Node | undefined) => void): void {
    const { faulty, twin } = thread;
    faulty.at++;
    twin.at++;
    thread.firstCause = 0;
    for (const op of ops) {
      const counted = this.#values.step(thread, op);
      onStep?.(op, counted);
      thread.takeBranch(op, faulty.words, faulty.at);
      thread.previous = op;
      faulty.at += op.words;
      twin.at += op.words;
    }
  }

  /** Follows one record in full, and has the machine do the same for the next that has its key. */
  #learn(thread: FollowedThread, met: Met, key: bigint): void {
    const machine = this.#machine;
    const known = this.#known.get(key);
    if (known !== undefined) machine.remember(key, known);
    if (known !== undefined || machine.isFull || met.transitions++ >= MOST_TRANSITIONS) {
      this.#follow(thread, met.segment);
      return;
    }

    const { parts, tags, faulty, twin, memory } = thread;
    const { fate } = this.#values;
    const footprint = met.footprint as Footprint;
    const [before, fateBefore] = [thread.wrongRegisters, fate?.state];
    const stores = footprint.accesses.filter(({ use }) => use.writes);
    const storedTags: Transition["storedTags"] = new Map();
    const counted: Tag[] = [];
    let isAstray = false;
    this.#follow(thread, met.segment, (op, node) => {
      const { copied } = this.#values;
      if (node) counted.push(node.id);
      for (const { tag } of copied ?? []) counted.push(tag);
      const access = op.stores.length > 0 ? stores[storedTags.size] : undefined;
      if (!access) return;
      const address = thread.addressOf(access.use, faulty.words, faulty.at);
      isAstray ||= address !== thread.addressOf(access.use, twin.words, twin.at);
      const { bytes } = access.use;
      storedTags.set(access, copied ?? [{ offset: 0, length: bytes, tag: memory.runsIn(address, bytes)[0]?.tag ?? 0 }]);
    });
    // The machine knows only the faulty run's addresses.
    if (isAstray) return;

    const changes = footprint.registers
      .filter((at) => parts[at] !== before.parts[at] || (parts[at] !== 0 && tags[at] !== before.tags[at]))
      .map((at): Transition["changes"][number] => [at, parts[at] ?? 0, tags[at] ?? 0]);
    const state = fate?.state === fateBefore ? undefined : fate?.state;
    const { firstCause, lastCause } = thread;
    const code = machine.addTransition(footprint, {
      changes,
      storedTags,
      firstCause,
      lastCause,
      latest: state?.latest,
    });
    this.#learnt.push({ counted, fate: state });
    this.#known.set(key, code);
    machine.remember(key, code);
  }

  [Symbol.dispose](): void {
    this.#machine[Symbol.dispose]();
  }
}
