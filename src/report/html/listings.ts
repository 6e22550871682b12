// The source files and the disassembled functions that faults landed in.
import { hash } from "node:crypto";
import { basename } from "node:path";
import type { FaultPlace } from "../../campaign/fault-places.js";
import { disassemblyName, fileAndLine, sourceName } from "../../campaign/listings.js";
import { FIELDS, type Fields } from "../../campaign/run-filter.js";
import { type ShownSource, shownSource } from "../../campaign/shown-source.js";
import type { Store } from "../../campaign/store.js";
import type { Summary } from "../../campaign/summary.js";
import { DISASSEMBLY } from "../../schemas/listings.js";
import { type Content, markup } from "../markup.js";
import { counted } from "../text.js";
import { byHarm, headsOf } from "./breakdowns.js";
import { viewHref } from "./common/address.js";
import { code, drawnCell } from "./common/cells.js";
import { type ListedLine, type Listing, listingTable } from "./common/listing.js";
import { PACKS, type Pane } from "./common/packed.js";
import { figures, type Row, table } from "./common/table.js";
import { jsonPack } from "./parts.js";
import { type Bin, OTHERS, type RunIndex, type Site } from "./run-index.js";

/** Lines around each one that took a fault. */
const CONTEXT = 4;
/** Of the worst listing, the summary shows so many of the worst lines, with so many around each. */
const EXCERPT = { lines: 4, context: 2 };
const MOST_CHARACTERS = 240;
const PAGE_SIZE = 10;

interface Line {
  place: string;
  text: string;
  bin?: Bin;
}

function paneOf({ value }: Bin): string {
  return `code-${hash("sha256", value).slice(0, 10)}`;
}

function siteOf({ first }: Bin): Site {
  return first.site as Site;
}

export class Listings {
  readonly #store: Store;
  readonly #heads: Record<string, string>;
  readonly #sources = new Map<string, ShownSource | undefined>();

  constructor(store: Store, summary: Summary) {
    this.#store = store;
    this.#heads = headsOf(summary);
    const prefix = sourceName("");
    for (const path of store.attachmentNames(prefix).map((name) => name.slice(prefix.length))) {
      this.#sources.set(path, shownSource(store, path));
    }
  }

  fieldsOf(site: Site, place: FaultPlace): Fields {
    const file = this.#keptFile(site);
    if (file !== undefined) return { [FIELDS.listing]: file };
    const { offset, source, instruction } = site;
    return {
      [FIELDS.listing]: place.function,
      [FIELDS.instruction]: `${place.function} at ${offset ?? `${source} ${instruction}`}`,
    };
  }

  textAt(source: string): string | undefined {
    const { file = "", line = 0 } = (this.#sources.size > 0 && fileAndLine(source)) || {};
    return this.#sources.get(file)?.lines[line - 1]?.trim().slice(0, MOST_CHARACTERS);
  }

  /** The worst of the worst one, and a table that leads to them all. */
  drawn(index: RunIndex): Content {
    const all = index.bins(FIELDS.listing).sort(byHarm);
    const [worst] = all;
    if (!worst) return undefined;
    const marked = this.#markedLines(index);
    const listingOf = (bin: Bin, most?: number, context?: number): Listing =>
      this.#listing(bin, marked.get(this.#keyOf(siteOf(bin))) ?? [], most, context);
    const excerpt = listingOf(worst, EXCERPT.lines, EXCERPT.context);
    const lineCount = marked.get(this.#keyOf(siteOf(worst)))?.length ?? 0;
    const packs = all.map((bin) => {
      const listing = listingOf(bin);
      return jsonPack<Pane>(PACKS.pane(paneOf(bin)), { title: listing.title, listing });
    });
    return markup`<h3>The worst lines of ${code(excerpt.title)}</h3>${listingTable("worst-lines", excerpt)}
<p><a href="${viewHref(paneOf(worst))}">Open it, with the ${counted(lineCount, "line")} that took faults</a></p>
<h3>All code that took faults</h3>${this.#contents(all)}${packs}`;
  }

  #keptFile({ source }: Site): string | undefined {
    const file = this.#sources.size > 0 ? fileAndLine(source)?.file : undefined;
    return file !== undefined && this.#sources.has(file) ? file : undefined;
  }

  #keyOf(site: Site): string {
    return this.#keptFile(site) ?? disassemblyName(site.module ?? "", site.function);
  }

  #titleOf(site: Site): string {
    return this.#keptFile(site) ?? `${site.function}${site.module ? ` in ${basename(site.module)}` : ""}, disassembled`;
  }

  /** By the listing that they are in. */
  #markedLines(index: RunIndex): Map<string, Bin[]> {
    const ofSources = index.bins(FIELDS.line).filter((bin) => this.#keptFile(siteOf(bin)) !== undefined);
    const marked = new Map<string, Bin[]>();
    for (const bin of [...ofSources, ...index.bins(FIELDS.instruction)]) {
      if (bin.value === OTHERS) continue;
      const key = this.#keyOf(siteOf(bin));
      if (!marked.get(key)?.push(bin)) marked.set(key, [bin]);
    }
    return marked;
  }

  #contents(all: readonly Bin[]): Content {
    const rowOf = (bin: Bin): Row => ({
      cells: [
        { content: markup`<a href="${viewHref(paneOf(bin))}">${code(this.#titleOf(siteOf(bin)))}</a>` },
        ...Object.keys(this.#heads).map((outcome) =>
          drawnCell({ count: bin.counts[outcome] ?? 0, runs: { [FIELDS.listing]: bin.value, outcome } }),
        ),
      ],
    });
    const columns = figures("file or function", ...Object.values(this.#heads));
    return table({ id: "code", columns, rows: all.map(rowOf), className: "breakdown", pageSize: PAGE_SIZE });
  }

  #sourceLines({ lines }: ShownSource, bins: readonly Bin[]): Line[] {
    const all = new Map(lines.map((text, at): [number, Line] => [at + 1, { place: String(at + 1), text }]));
    for (const bin of bins) {
      const line = fileAndLine(siteOf(bin).source)?.line ?? 0;
      all.set(line, { place: String(line), text: lines[line - 1] ?? "(not in the file)", bin });
    }
    return [...all.values()];
  }

  /** Where the campaign has kept no disassembly, the instructions that took faults stand alone. */
  #instructions(site: Site, bins: readonly Bin[]): Line[] {
    const kept = this.#store.attachedJson(this.#keyOf(site), DISASSEMBLY) ?? [];
    const all = new Map(kept.map(([place, text]): [string, Line] => [place, { place, text }]));
    for (const bin of bins) {
      const { offset, source, instruction } = siteOf(bin);
      all.set(offset ?? bin.value, { place: offset ?? basename(source), text: instruction, bin });
    }
    const placed = [...all.values()].map((line) => ({ line, at: Number(/\w+$/.exec(line.place)?.[0]) }));
    return placed.sort((a, b) => a.at - b.at).map(({ line }) => line);
  }

  /** It has the `most` worst of the lines that took faults, and their `context`. */
  #listing(whole: Bin, bins: readonly Bin[], most = Infinity, context = CONTEXT): Listing {
    const site = siteOf(whole);
    const source = this.#sources.get(this.#keptFile(site) ?? "");
    const lines = source ? this.#sourceLines(source, bins) : this.#instructions(site, bins);
    const chosen = new Set(most < bins.length ? bins.toSorted(byHarm).slice(0, most) : bins);
    const isShown = new Uint8Array(lines.length);
    for (const [at, { bin }] of lines.entries()) {
      if (bin && chosen.has(bin)) isShown.fill(1, Math.max(0, at - context), at + context + 1);
    }
    const outcomes = Object.keys(this.#heads);
    const listed = ({ place, text, bin }: Line, at: number): ListedLine => {
      const counts = outcomes.map((outcome) => bin?.counts[outcome] ?? 0);
      const line: ListedLine = { place, text: text.slice(0, MOST_CHARACTERS) };
      if (isShown[at - 1] === 0) line.followsGap = true;
      return bin && counts.some(Boolean) ? Object.assign(line, { value: bin.value, counts }) : line;
    };
    return {
      title: this.#titleOf(site),
      field: source ? FIELDS.line : FIELDS.instruction,
      heads: this.#heads,
      lines: lines.map((line, at) => isShown[at] === 1 && listed(line, at)).filter((line) => line !== false),
      warning: source?.isNewer ? "This file is newer than the binary, so its lines may have moved." : undefined,
    };
  }
}
