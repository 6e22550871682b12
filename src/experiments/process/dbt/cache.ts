import { deserialize, serialize } from "node:v8";
import type { Place } from "../../../schemas/program.js";
import { blockKey, placeKey } from "../symbols/place.js";
import { Arena } from "./arena.js";
import type { Block } from "./block.js";
import { BlockTable } from "./block-table.js";
import type { Defect } from "./defect.js";
import { Image } from "./image.js";
import type { ImageState } from "./image-state.js";
import type { Observer } from "./observer.js";
import { eventIn, goFunctionAt } from "./within/events.js";
import { ANY_STACK, ONE_STACK } from "./within/sequences.js";

export interface CacheOptions {
  /** The worker's own folder. */
  scratch: string;
  /** The first instructions of the `--within` functions. */
  within?: readonly Place[];
  /** Unset for a baseline whose `--within` calls were counted as if each thread had one stack. */
  followsStacks?: boolean;
  /** Leaves room for a `Defect` after each instruction. */
  hasHooks?: boolean;
  /** A block that is counted is logged instead, for a `Trace`. */
  traces?: boolean;
  /** For runs whose threads take turns. */
  takesTurns?: boolean;
  observer?: Observer;
}

interface CacheState {
  /** By number. */
  places: Place[];
  hasChangingCode: boolean;
  /** By program. */
  images: Map<string, ImageState>;
}

/**
 * A copy of a program's code, made block by block as it runs, that can count each thread's entries into any block
 * and trap at an exact one. A run leaves it for the program's own code at its fault. One worker keeps one cache for
 * all its runs, so each block is translated once.
 */
export class Cache implements Disposable {
  readonly arena = new Arena();
  readonly table: BlockTable;
  readonly options: CacheOptions;
  /** Whether a `--within` call has let other coroutines run, in any run so far. */
  hasSuspendedCall = false;
  onTranslated: (() => void) | undefined;
  readonly #within: ReadonlySet<string>;
  readonly #images = new Map<string, Image>();
  readonly #imageOf = new Map<Block, Image>();
  readonly #counted = new Set<number>();
  #countsAll = false;
  #isProbed = false;
  #defect: Defect | undefined;

  constructor(options: CacheOptions) {
    this.options = options;
    this.#within = new Set(options.within?.map(blockKey));
    this.table = new BlockTable(this.#within.size > 0);
  }

  get followsStacks(): boolean {
    return this.#within.size > 0 && this.options.followsStacks === true;
  }

  imageOf(program: string): Image {
    const known = this.#images.get(program);
    if (known) return known;
    const { position, bytes } = this.arena.newImage();
    const { hasHooks = false, traces = false, takesTurns = false } = this.options;
    const keys = this.#within;
    const gates = this.followsStacks ? ANY_STACK : ONE_STACK;
    const image = new Image(position, bytes, {
      table: this.table,
      hasHooks,
      traces,
      takesTurns,
      observer: this.options.observer,
      gates: keys.size > 0 ? gates : undefined,
      beginsWithin: (place) =>
        keys.size > 0 && (keys.has(placeKey(place)) || keys.has(blockKey(place)))
          ? { isGo: !!goFunctionAt(place) }
          : undefined,
      eventIn: (place, source) => (this.followsStacks ? eventIn(place, source) : undefined),
      onTranslated: (block, owner) => this.#admit(block, owner),
    });
    image.setProbed(this.#isProbed);
    this.#images.set(program, image);
    return image;
  }

  /** Between runs: all its translations, for another worker's cache with the same options. */
  save(): Buffer {
    const { places, hasChangingCode } = this.table;
    const images = new Map([...this.#images].map(([program, { state }]) => [program, state]));
    return serialize({ places, hasChangingCode, images } satisfies CacheState);
  }

  /** For a cache that is still empty. */
  load(saved: Buffer): void {
    const { places, hasChangingCode, images }: CacheState = deserialize(saved);
    for (const place of places) this.table.numberOf(place);
    this.table.hasChangingCode = hasChangingCode;
    for (const [program, state] of images) {
      const image = this.imageOf(program);
      image.adopt(state);
      for (const block of image.blocks) if (!block.isRetired) this.#admit(block, image);
    }
  }

  /** A block that is not counted costs next to nothing. */
  setCounted(number: number, isCounted: boolean): void {
    if (isCounted) this.#counted.add(number);
    else this.#counted.delete(number);
    for (const block of this.table.blocks[number] ?? []) this.#updateHead(block);
  }

  countAll(): void {
    this.setCountsAll(true);
  }

  /** Whether the observer sees all that threads compute, from their next blocks on. */
  setProbed(isProbed: boolean): void {
    this.#isProbed = isProbed;
    for (const image of this.#images.values()) image.setProbed(isProbed);
  }

  plant(defect: Defect): void {
    this.#defect = defect;
    for (const image of this.#images.values()) {
      for (const block of image.blocks) defect.plantIn(block, this.table.places[block.number] as Place, image);
    }
  }

  /** See `Image.close`. */
  close(): void {
    for (const image of this.#images.values()) image.close();
  }

  /** Undoes all that was set for one run, which must be over. */
  reset(): void {
    for (const image of this.#images.values()) image.reopen();
    for (const number of this.#counted) this.setCounted(number, false);
    this.setCountsAll(false);
    this.#defect?.remove();
    this.#defect = undefined;
    this.setProbed(false);
  }

  setCountsAll(countsAll: boolean): void {
    if (countsAll === this.#countsAll) return;
    this.#countsAll = countsAll;
    for (const blocks of this.table.blocks) for (const block of blocks) this.#updateHead(block);
  }

  #admit(block: Block, image: Image): void {
    const { blocks, places } = this.table;
    blocks[block.number] = [...(blocks[block.number] ?? []).filter((each) => !each.isRetired && each !== block), block];
    this.#imageOf.set(block, image);
    this.#updateHead(block);
    this.#defect?.plantIn(block, places[block.number] as Place, image);
    this.onTranslated?.();
  }

  #updateHead(block: Block): void {
    if (block.isRetired) return;
    const isCounted = this.#countsAll || this.#counted.has(block.number);
    this.#imageOf.get(block)?.setJump(block.head, isCounted ? block.counting : block.tightLoop?.entry);
  }

  [Symbol.dispose](): void {
    this.arena[Symbol.dispose]();
  }
}
