// Gives a function or a source line one key in two builds, although its lines have moved or its folder is another.
import { basename } from "node:path";
import type { FaultPlace } from "./fault-places.js";
import { lineMap } from "./line-map.js";
import { fileAndLine, sourceName } from "./listings.js";
import { type ShownSource, shownSource } from "./shown-source.js";
import type { Store } from "./store.js";

export type SideName = "a" | "b";

/** What a compiler appends to the copies and parts that it makes of a function. */
const CLONE_SUFFIX = /(\.(constprop|isra|part|cold|lto_priv|llvm)(\.\d+)?| \[clone [^\]]*\])+$/;

export function functionKey({ name }: FaultPlace): string {
  return name.replace(CLONE_SUFFIX, "");
}

export interface MatchedLine {
  key: string;
  /** `file:line` in B, unless only A has it. */
  source: string;
  /** Where the campaign has kept the file. */
  text?: string;
  /** Whether the other build lacks it. */
  isAlone: boolean;
}

interface SourceFile extends ShownSource {
  /** The other build's version of it, and where each line is in that. */
  other?: { path: string; numbers: Map<number, number> };
}

function sharedEnd(one: string, other: string): number {
  const [x, y] = [one.split("/").reverse(), other.split("/").reverse()];
  const unlike = x.findIndex((part, at) => part !== y[at]);
  return unlike < 0 ? x.length : unlike;
}

/** The one candidate whose path ends most like it, in the file's name at least. */
function likest(path: string, candidates: readonly string[]): string | undefined {
  const most = Math.max(1, ...candidates.map((each) => sharedEnd(path, each)));
  const best = candidates.filter((each) => sharedEnd(path, each) === most);
  return best.length === 1 ? best[0] : undefined;
}

function sourcesIn(store: Store): Map<string, SourceFile> {
  const prefix = sourceName("");
  const entries = store.attachmentNames(prefix).map((name): [string, SourceFile] => {
    const path = name.slice(prefix.length);
    return [path, shownSource(store, path) as ShownSource];
  });
  return new Map(entries);
}

export class LineMatcher {
  readonly #stores: Record<SideName, Store>;
  readonly #files: Record<SideName, Map<string, SourceFile>>;

  constructor(a: Store, b: Store) {
    this.#stores = { a, b };
    this.#files = { a: sourcesIn(a), b: sourcesIn(b) };
    const [pathsA, pathsB] = [[...this.#files.a.keys()], [...this.#files.b.keys()]];
    for (const [path, file] of this.#files.a) {
      const twinPath = likest(path, pathsB) ?? "";
      const twin = this.#files.b.get(twinPath);
      if (!twin || likest(twinPath, pathsA) !== path) continue;
      const numbers = lineMap(file.lines.join("\n"), twin.lines.join("\n"));
      file.other = { path: twinPath, numbers };
      twin.other = { path, numbers: new Map([...numbers].map(([from, to]) => [to, from])) };
    }
  }

  /** Undefined where there is no telling which line of the other build it is. */
  match(side: SideName, { line: source = "", module = "" }: FaultPlace): MatchedLine | undefined {
    const place = fileAndLine(source);
    if (!place) return undefined;
    const file = this.#files[side].get(place.file);
    const text = file?.lines[place.line - 1]?.trim();
    if (!file?.other) return this.#isInBoth(side, module) ? { key: source, source, text, isAlone: false } : undefined;

    const number = file.other.numbers.get(place.line);
    if (number === undefined) return { key: `${side} ${source}`, source, text, isAlone: true };
    const inB = side === "a" ? `${file.other.path}:${number}` : source;
    return { key: inB, source: inB, text, isAlone: false };
  }

  /** The names of the files that changed between a build and its campaign, so that their lines may be the wrong ones. */
  get staleFiles(): string[] {
    const stale = [...this.#files.a, ...this.#files.b].filter(([, { isNewer, other }]) => isNewer && other);
    return [...new Set(stale.map(([path]) => basename(path)))];
  }

  /** The lines of the very same binary need no matching. */
  #isInBoth(side: SideName, module: string): boolean {
    const digest = this.#stores[side].header.binaries[module];
    const others = this.#stores[side === "a" ? "b" : "a"].header.binaries;
    return digest !== undefined && Object.values(others).includes(digest);
  }
}
