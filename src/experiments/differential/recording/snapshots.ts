import { hash } from "node:crypto";
import { type BigIntStats, lstatSync, readdirSync, readFileSync } from "node:fs";
import { codeOf } from "../../../host/errors.js";
import { fromBytes, toBytes } from "../../../host/names.js";
import type { Entry } from "../../../schemas/scenario.js";
import { entryOf } from "../file-entry.js";

const MOST_BYTES = 512 * 1024 ** 2;
const MOST_ENTRIES = 500_000;
const TOO_MUCH = `a recording holds at most 512 MiB, and ${MOST_ENTRIES} files summed over its calls`;
/** A file's times come from a coarse clock, so one that is newer than this can change and keep them. */
const CLOCK_TICK_MS = 20;

export interface Content {
  bytes: Buffer;
  isSparse: boolean;
}

/** The files of a recording, as they were at each call. An entry's `from` is the key of its content. */
export class Snapshots {
  readonly contents = new Map<string, Content>();
  /** By a file's identity and its time of change. */
  readonly #keys = new Map<string, string>();
  #bytes = 0;
  #entries = 0;

  /** Gives its key. Equal contents are held once. */
  keep(bytes: Buffer, isSparse = false): string {
    const key = `${hash("sha1", bytes)}${isSparse ? "-sparse" : ""}`;
    if (this.contents.has(key)) return key;
    if (this.#bytes + bytes.length > MOST_BYTES) throw new Error(TOO_MUCH);
    this.#bytes += bytes.length;
    this.contents.set(key, { bytes, isSparse });
    return key;
  }

  /** All that is in the folder, as entries under `top`. */
  take(folder: string, top: string): Entry[] {
    const entries: Entry[] = [];
    const firstNames = new Map<bigint, string>();
    const visit = (path: string, from: string): void => {
      if (++this.#entries > MOST_ENTRIES) throw new Error(TOO_MUCH);
      try {
        const stats = lstatSync(toBytes(from), { bigint: true });
        const target = firstNames.get(stats.ino);
        entries.push(target === undefined ? this.#entryOf(path, from, stats) : { path, type: "hardlink", target });
        firstNames.set(stats.ino, target ?? path);
        const names = stats.isDirectory() ? readdirSync(toBytes(from), "buffer").sort(Buffer.compare) : [];
        for (const name of names.map(fromBytes)) visit(path === "." ? name : `${path}/${name}`, `${from}/${name}`);
      } catch (error) {
        // The command's other processes go on meanwhile.
        if (codeOf(error) !== "ENOENT") throw error;
      }
    };
    visit(top, folder);
    return entries;
  }

  #entryOf(path: string, from: string, stats: BigIntStats): Entry {
    const entry = entryOf(path, from, stats);
    if (!stats.isFile()) return entry;
    if (stats.size > MOST_BYTES) throw new Error(TOO_MUCH);
    const identity = `${stats.ino} ${stats.ctimeNs}`;
    const isSettled = Date.now() - Number(stats.ctimeMs) > CLOCK_TICK_MS;
    const key = this.#keys.get(identity) ?? this.keep(readFileSync(toBytes(from)), stats.blocks * 512n < stats.size);
    if (isSettled) this.#keys.set(identity, key);
    return { ...entry, from: key };
  }
}
