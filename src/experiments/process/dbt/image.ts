import { lastAtMost } from "../../../host/sorted.js";
import type { Place } from "../../../schemas/program.js";
import type { CodeRegion } from "../symbols/code-map.js";
import type { Memory } from "../tracer/memory.js";
import { Assembler } from "../x86/assembler.js";
import type { Block, CacheTrap, Link } from "./block.js";
import type { BlockTable } from "./block-table.js";
import { emptyIndex, type ImageState, type Range } from "./image-state.js";
import { IMAGE, LOOKUP_ENTRIES } from "./layout.js";
import { landingPad, missedBranch, NOP5 } from "./sequences.js";
import { type BlockRequest, type Identity, type Instrumentation, SOURCE_BYTES, Translator } from "./translator.js";
import { versionOf } from "./versions.js";

const INT3 = 0xcc;
const NO_JUMP = Buffer.from(NOP5, "hex");
/** More than any one translation needs. */
const ROOM_BYTES = 1024 ** 2;
/** How many blocks are translated at one trap, by running on past branches that are not taken. */
const MOST_IN_A_ROW = 8;
/** Up to about this many are, by following calls, jumps and returns too. A trap costs as much as several blocks. */
const MOST_AT_A_TRAP = 48;
const JUMP = 0xe9;
const sourceBuffer = Buffer.allocUnsafeSlow(2 * SOURCE_BYTES);
const jumpBuffer = Buffer.of(JUMP, 0, 0, 0, 0);

/** What the images of one cache have in common. */
export interface ImageContext extends Instrumentation {
  table: BlockTable;
  /** What `--within` needs of the block there. */
  beginsWithin(place: Place): Identity["beginsWithin"];
  eventIn(place: Place, source: Buffer): BlockRequest["event"];
  onTranslated(block: Block, image: Image): void;
}

function overlap(a: Range, b: Range): boolean {
  return a.start < b.end && b.start < a.end;
}

function covers(outer: Range, inner: Range): boolean {
  return outer.start <= inner.start && outer.end >= inner.end;
}

/** The translated code of one program, which grows as its runs reach more of it. */
export class Image {
  /** Where a thread stands after an indirect branch that found no translation. */
  readonly missedAt: number;

  readonly #bytes: Buffer;
  readonly #context: ImageContext;
  readonly #hot: Assembler;
  readonly #cold: Assembler;
  readonly #pads: Assembler;
  readonly #returnAddresses: Assembler;
  readonly #translator: Translator;
  readonly #lookup: BigUint64Array;
  #index = emptyIndex();
  /** The lists of regions that `seen` holds already. */
  #reconciled = new WeakSet<readonly CodeRegion[]>();
  /** The block under way, which can branch to itself. */
  #translating = { address: -1, entry: 0 };
  /** Where the blocks just translated lead for sure. */
  #expected: { address: number; link: Link | undefined }[] = [];
  #closedBytes: Uint8Array | undefined;
  #isProbed = false;
  /** The blocks that were current when that last changed. */
  #shelved: Block[] = [];

  constructor(
    readonly position: number,
    bytes: Buffer,
    context: ImageContext,
  ) {
    this.#bytes = bytes;
    this.#context = context;
    this.#hot = this.assembleAt(IMAGE.hot);
    // It starts with a `syscall` for the tracer's use.
    this.#cold = this.assembleAt(IMAGE.cold).op("0f05");
    this.#pads = this.assembleAt(IMAGE.pads);
    this.#returnAddresses = this.assembleAt(IMAGE.returnAddresses);
    this.#lookup = new BigUint64Array(bytes.buffer, 0, LOOKUP_ENTRIES).fill(BigInt(this.#cold.here));
    this.missedAt = missedBranch(this.#cold).here;
    this.#translator = new Translator({
      ...{ ...context, hot: this.#hot, cold: this.#cold, returnAddresses: this.#returnAddresses },
      entryOf: (address) =>
        (address === this.#translating.address ? this.#translating : this.#index.current.get(address))?.entry,
      addTrap: (at, trap) => this.addTrap(at, trap),
      expect: (address, link) => this.#expected.push({ address, link }),
    });
  }

  get blocks(): readonly Block[] {
    return this.#index.blocks;
  }

  /** Between runs. It shares its parts with the image. */
  get state(): ImageState {
    const [hot, cold, pads] = [this.#hot.finish(), this.#cold.finish(), this.#pads.finish()];
    const code = { hot, cold, pads, returnAddresses: this.#returnAddresses.finish() };
    return { index: this.#index, lookup: this.#lookup, code };
  }

  /** For an image that has nothing translated yet. */
  adopt({ index, lookup, code }: ImageState): void {
    this.#index = index;
    this.#lookup.set(lookup);
    this.#hot.bytes(code.hot);
    this.#cold.bytes(code.cold.subarray(this.#cold.here - IMAGE.cold));
    this.#pads.bytes(code.pads);
    this.#returnAddresses.bytes(code.returnAddresses);
  }

  assembleAt(address: number): Assembler {
    return new Assembler(address, this.#bytes.subarray(address - IMAGE.start));
  }

  addTrap(at: number, trap: CacheTrap): void {
    this.#index.traps.set((at - IMAGE.start) | 0, trap);
  }

  /** What the `int3` that ends just before `pc` stands for. Undefined if it was only there during a patch. */
  trapAt(pc: number): CacheTrap | undefined {
    const block = this.blockAt(pc - 1);
    return block?.entry === pc - 1
      ? { kind: "closed", address: block.address }
      : this.#index.traps.get(pc - IMAGE.start);
  }

  /** The block whose copied instructions hold `pc`. */
  blockAt(pc: number): Block | undefined {
    if (pc < IMAGE.hot || pc >= this.#hot.here) return undefined;
    return this.blocks[lastAtMost(this.blocks.length, (index) => this.blocks[index]?.entry ?? 0, pc)];
  }

  /** The block whose guard or tight loop holds `pc`, given that one does. */
  coldBlockAt(pc: number): Block | undefined {
    return this.blocks[lastAtMost(this.blocks.length, (index) => this.blocks[index]?.counting ?? 0, pc)];
  }

  translationOf(address: number): Block | undefined {
    return this.#index.current.get(address);
  }

  translate(address: number, region: CodeRegion, memory: Memory): Block {
    const most = this.blocks.length + MOST_AT_A_TRAP;
    this.#expected = [];
    const block = this.#translateRow(address, region, memory);
    // Code that can change may not be there yet. Probes cost more to make than a trap does.
    for (const { address: next, link } of block.isGuarded || block.isProbed ? [] : this.#expected) {
      const isNear = next >= region.start && next < region.end && !this.#mayChange(next, region);
      const isWanted = isNear && this.blocks.length < most;
      const onward = this.#index.current.get(next) ?? (isWanted ? this.#translateRow(next, region, memory) : undefined);
      if (onward && link) this.link(link, onward);
      else if (onward) this.addLandingPad(onward);
    }
    return block;
  }

  #mayChange(address: number, region: CodeRegion): boolean {
    const range = { start: address, end: Math.min(address + SOURCE_BYTES, region.end) };
    return region.isVolatile || this.#index.contested.some((contested) => overlap(contested, range));
  }

  #translateRow(address: number, region: CodeRegion, memory: Memory): Block {
    if (this.#hot.here + ROOM_BYTES > IMAGE.cold || this.#cold.here + ROOM_BYTES > IMAGE.pads) {
      throw new Error("it runs too much different code to be counted");
    }
    const source = memory.readInto(sourceBuffer.subarray(0, region.end - address), address);
    const revived = this.#revive(address, source, region);
    if (revived) return revived;

    const first = this.blocks.length;
    for (let next: number | undefined = address; next !== undefined; ) {
      const rest = source.subarray(next - address, next - address + SOURCE_BYTES);
      const isWhole = rest.length === SOURCE_BYTES || (rest.length > 0 && next + rest.length === region.end);
      const isKnown = this.#index.current.has(next) || (next !== address && this.#index.former.has(next));
      if (!isWhole || isKnown || this.blocks.length - first === MOST_IN_A_ROW) {
        this.#translator.link(next);
        break;
      }
      next = this.#translateOne(next, rest, region);
    }

    const added = this.blocks.slice(first);
    for (const block of added) this.#context.onTranslated(block, this);
    // Last, as other threads can come through at once.
    for (const block of added) this.#leadTo(block);
    return this.blocks[first] as Block;
  }

  /** Every run of a program that changes its code goes through the same versions, and each is translated once. */
  #revive(address: number, source: Buffer, region: CodeRegion): Block | undefined {
    const former = this.#index.former.get(address);
    const block = former?.find((each) => {
      const { module, offset } = this.#context.table.places[each.number] as Place;
      const isSamePlace = module === region.module && offset === address - region.base;
      const isFit = each.isGuarded && each.isProbed === this.#isProbed;
      return isFit && isSamePlace && each.source.equals(source.subarray(0, each.source.length));
    });
    if (block) this.#reinstate(block);
    return block;
  }

  #reinstate(block: Block): void {
    const former = this.#index.former.get(block.address) ?? [];
    former.splice(former.indexOf(block), 1);
    block.isRetired = false;
    this.#index.current.set(block.address, block);
    this.#context.onTranslated(block, this);
    // Without a prologue the entry is the head, which has just been set.
    if (block.prologue !== undefined) this.setJump(block.entry, block.prologue);
    this.#leadTo(block);
  }

  /** Each block then has a translation of the other kind, from the next time that it is entered. */
  setProbed(isProbed: boolean): void {
    if (isProbed === this.#isProbed) return;
    this.#isProbed = isProbed;
    const others = this.#shelved;
    this.#shelved = [...this.#index.current.values()];
    for (const block of this.#shelved) this.retire(block);
    for (const block of others) this.#reinstate(block);
  }

  #leadTo(block: Block): void {
    for (const { entry } of this.#index.former.get(block.address) ?? []) this.setJump(entry, block.entry);
  }

  /** Only where threads take turns does generated code lie in the same place in every run. */
  #identify(start: Place, guarded: Buffer | undefined): Identity {
    const { table, takesTurns, beginsWithin } = this.#context;
    const version = guarded && versionOf(start, guarded);
    table.hasChangingCode ||= version !== undefined;
    const place = takesTurns && version !== undefined ? { ...start, version } : start;
    const number = table.numberOf(place);
    return { number, counters: table.countersOf(number), beginsWithin: beginsWithin(place) };
  }

  #translateOne(address: number, source: Buffer, region: CodeRegion): number | undefined {
    const place = { module: region.module, offset: address - region.base };
    const isGuarded = this.#mayChange(address, region);

    this.#translating = { address, entry: this.#hot.here };
    const event = this.#context.eventIn(place, source);
    const identify = (guarded?: Buffer): Identity => this.#identify(place, guarded);
    const { block, fallsTo } = this.#translator.translate({
      address,
      source,
      isGuarded,
      isProbed: this.#isProbed,
      event,
      identify,
    });
    if (block.prologue !== undefined) this.setJump(block.entry, block.prologue);
    this.#index.blocks.push(block);
    this.#index.current.set(address, block);
    return fallsTo;
  }

  link({ at, opcode }: Link, block: Block): void {
    this.#patch(at, new Assembler(at).op(opcode).relative(block.entry).finish());
  }

  /** Lets indirect branches find a block. */
  addLandingPad({ address, entry }: Block): void {
    if (this.#index.padded.has(address)) return;
    this.#index.padded.add(address);
    const pad = this.#pads.here;
    const index = address % LOOKUP_ENTRIES;
    landingPad(this.#pads, address, entry, Number(this.#lookup[index]));
    Atomics.store(this.#lookup, index, BigInt(pad));
  }

  /** Makes five bytes a jump, or with no target, nothing. */
  setJump(at: number, target: number | undefined): void {
    if (target !== undefined) jumpBuffer.writeInt32LE(target - at - jumpBuffer.length, 1);
    this.#patch(at, target === undefined ? NO_JUMP : jumpBuffer);
  }

  /** Other threads may be running here. One that meets the `int3` tries again. */
  #patch(at: number, code: Buffer): void {
    const offset = at - IMAGE.start;
    this.#bytes[offset] = INT3;
    for (let index = 1; index < code.length; index++) this.#bytes[offset + index] = code[index] as number;
    this.#bytes[offset] = code[0] ?? INT3;
  }

  retire(block: Block): void {
    if (block.isRetired) return;
    block.isRetired = true;
    this.#index.current.delete(block.address);
    this.#index.former.set(block.address, [...(this.#index.former.get(block.address) ?? []), block]);
    this.#bytes[block.entry - IMAGE.start] = INT3;
  }

  /** Call it whenever a process of this program may have new code: two of them can load two libraries in one place. */
  reconcile(regions: readonly CodeRegion[]): void {
    if (this.#reconciled.has(regions)) return;
    for (const region of regions) {
      const isSame = ({ module, base, isVolatile }: CodeRegion): boolean =>
        module === region.module && base === region.base && isVolatile === region.isVolatile;
      const rivals = this.#index.seen.filter((seen) => overlap(seen, region));
      if (rivals.some((rival) => isSame(rival) && covers(rival, region))) continue;
      // A guard would not do: the same bytes in another module are another place.
      for (const rival of rivals.filter((each) => !isSame(each))) this.#contest(rival);
      this.#index.seen = [
        ...this.#index.seen.filter((seen) => !rivals.includes(seen) || (isSame(seen) && !covers(region, seen))),
        region,
      ];
      this.#reconciled = new WeakSet();
    }
    this.#reconciled.add(regions);
  }

  /** For code that may have been written to. From now on it is checked each time that it runs. */
  distrust(range: Range): void {
    const isTrusted = this.#index.seen.some((seen) => !seen.isVolatile && overlap(seen, range));
    if (isTrusted && !this.#index.contested.some((contested) => covers(contested, range))) this.#contest(range);
  }

  #contest(range: Range): void {
    if (!this.#index.contested.some((contested) => covers(contested, range))) this.#index.contested.push(range);
    const isHit = ({ address, source }: Block): boolean =>
      overlap(range, { start: address, end: address + source.length });
    for (const block of [...this.#index.current.values()].filter(isHit)) this.retire(block);
    this.#shelved = this.#shelved.filter((block) => !isHit(block));
  }

  /** Makes every thread trap at its next block. An interrupt would instead cut short the system calls of some. */
  close(): void {
    this.#closedBytes ??= Uint8Array.from(this.blocks, ({ entry }) => {
      const byte = this.#bytes[entry - IMAGE.start] ?? INT3;
      this.#bytes[entry - IMAGE.start] = INT3;
      return byte;
    });
  }

  reopen(): void {
    this.#closedBytes?.forEach((byte, index) => {
      this.#bytes[(this.blocks[index] as Block).entry - IMAGE.start] = byte;
    });
    this.#closedBytes = undefined;
  }
}
