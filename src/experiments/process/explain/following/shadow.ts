import koffi from "koffi";
import type { Tag } from "./graph.js";

export const PAGE_BYTES = 4096;
export const CACHED_PAGES = 4096;
/** How many words of eight bytes are told apart, by the low bits of their addresses. */
export const WORDS = 1 << 18;
/** Beyond this, nothing more is tagged, and a route that needs it says that it is lost. */
const MOST_PAGES = 1 << 17;

/**
 * Offsets in what a shadow shares with the shortcut's machine code. That starts with how many bytes have tags in each
 * word, and most accesses need no more than a look there. Each cached page has its address, and then that of its tags.
 */
export const SHADOW = { tagged: 4 * WORDS, pages: 4 * WORDS + 16, end: 4 * WORDS + 16 + 16 * CACHED_PAGES };

const NO_TAGS = new Int32Array(PAGE_BYTES);
/** Where the machine code finds the tags of a page that has none. */
export const UNTAGGED_PAGE = Number(koffi.address(NO_TAGS));

/** Bytes that have one tag. */
export interface TaggedRun {
  offset: number;
  length: number;
  tag: Tag;
}

function wordOf(address: number): number {
  return (address >> 3) & (WORDS - 1);
}

function slotOf(page: number): number {
  return (page >> 12) & (CACHED_PAGES - 1);
}

/** A tag for each byte of a process or a file. */
export class Shadow {
  readonly shared = new Int32Array(SHADOW.end / 4);
  readonly #pages = new Map<number, Int32Array>();
  /** No page has an odd address. */
  readonly #cache = new BigInt64Array(this.shared.buffer, SHADOW.pages).fill(1n);
  #last: { base: number; page: Int32Array | undefined } = { base: 1, page: undefined };

  get isEmpty(): boolean {
    return this.shared[SHADOW.tagged / 4] === 0;
  }

  copy(): Shadow {
    const copy = new Shadow();
    for (const [base, page] of this.#pages) copy.#pages.set(base, page.slice());
    if (!this.isEmpty) copy.shared.set(this.shared.subarray(0, SHADOW.pages / 4));
    return copy;
  }

  /** Its tags in a range of whole pages take the place of the other's there. */
  moveTo(other: Shadow, start: number, end: number): void {
    other.#takePages(start, end);
    for (const [base, page] of this.#takePages(start, end)) {
      other.#pages.set(base, page);
      other.#count(base, page, 1);
    }
  }

  /** False if none of the bytes has a tag. */
  mayHold(address: number, bytes: number): boolean {
    const { shared } = this;
    const low = address | 0;
    for (let at = 0; at < bytes; at += 8) if (shared[wordOf(low + at)] !== 0) return true;
    return shared[wordOf(low + bytes - 1)] !== 0;
  }

  /** Adds the tags of some bytes to a list that has `count` already, as far as they fit. It gives the new count. */
  collect(address: number, bytes: number, tags: Int32Array, count: number): number {
    let filled = count;
    let last = 0;
    for (let done = 0; done < bytes; ) {
      const start = (address + done) & (PAGE_BYTES - 1);
      const end = Math.min(PAGE_BYTES, start + bytes - done);
      const page = this.#pageAt(address + done - start);
      for (let at = start; page && at < end; at++) {
        const tag = page[at] as number;
        if (tag === 0 || tag === last || filled === tags.length) continue;
        tags[filled++] = tag;
        last = tag;
      }
      done += end - start;
    }
    return filled;
  }

  fill(address: number, bytes: number, tag: Tag): void {
    this.fillSome(address, bytes, tag === 0 ? 0 : -1, tag);
  }

  /** Each bit of `which` stands for one byte, over and over. The other bytes lose their tags. */
  fillSome(address: number, bytes: number, which: number, tag: Tag): void {
    const { shared } = this;
    let added = 0;
    for (let done = 0; done < bytes; ) {
      const low = (address + done) | 0;
      const start = low & (PAGE_BYTES - 1);
      const end = Math.min(PAGE_BYTES, start + bytes - done);
      const base = address + done - start;
      const page = this.#pageAt(base) ?? (which === 0 ? undefined : this.#addPage(base));
      for (let at = start; page && at < end; at++) {
        const isSet = (which >> (done + at - start)) & 1;
        const change = isSet - (page[at] === 0 ? 0 : 1);
        page[at] = tag & -isSet;
        if (change === 0) continue;
        const word = wordOf(low - start + at);
        shared[word] = (shared[word] as number) + change;
        added += change;
      }
      done += end - start;
    }
    shared[SHADOW.tagged / 4] = (shared[SHADOW.tagged / 4] as number) + added;
  }

  /** Those of a range, with offsets from its start. */
  runsIn(address: number, bytes: number): TaggedRun[] {
    const runs: TaggedRun[] = [];
    let last: TaggedRun | undefined;
    for (let done = 0; done < bytes && !this.isEmpty; ) {
      const start = (address + done) & (PAGE_BYTES - 1);
      const end = Math.min(PAGE_BYTES, start + bytes - done);
      const page = this.#pageAt(address + done - start);
      for (let at = start; page && at < end; at++) {
        const tag = page[at] as number;
        if (tag === 0) continue;
        const offset = done + at - start;
        if (last?.tag !== tag || last.offset + last.length !== offset) {
          last = { offset, length: 0, tag };
          runs.push(last);
        }
        last.length++;
      }
      done += end - start;
    }
    return runs;
  }

  /** For the machine code. */
  cachePageOf(address: number): void {
    if (!Number.isSafeInteger(address)) return;
    const base = address - (address & (PAGE_BYTES - 1));
    this.#cache.set([BigInt(base), koffi.address(this.#pages.get(base) ?? NO_TAGS)], 2 * slotOf(base));
  }

  #takePages(start: number, end: number): [number, Int32Array][] {
    const taken = [...this.#pages].filter(([base]) => base >= start && base < end);
    for (const [base, page] of taken) {
      this.#pages.delete(base);
      this.#count(base, page, -1);
    }
    return taken;
  }

  /** For a page that has just come, or gone. */
  #count(base: number, page: Int32Array, sign: number): void {
    const { shared } = this;
    let added = 0;
    for (let at = 0; at < PAGE_BYTES; at++) {
      if (page[at] === 0) continue;
      const word = wordOf(base + at);
      shared[word] = (shared[word] as number) + sign;
      added += sign;
    }
    shared[SHADOW.tagged / 4] = (shared[SHADOW.tagged / 4] as number) + added;
    this.#last = { base, page: this.#pages.get(base) };
    this.cachePageOf(base);
  }

  #pageAt(base: number): Int32Array | undefined {
    const last = this.#last;
    if (last.base !== base) {
      last.base = base;
      last.page = this.#pages.get(base);
    }
    return last.page;
  }

  #addPage(base: number): Int32Array | undefined {
    if (this.#pages.size === MOST_PAGES) return undefined;
    const page = new Int32Array(PAGE_BYTES);
    this.#pages.set(base, page);
    this.#last = { base, page };
    this.cachePageOf(base);
    return page;
  }
}
