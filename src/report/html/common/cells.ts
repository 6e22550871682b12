// What stands in a table's cells, and in sentences.
import type { Rate } from "../../../campaign/summary.js";
import type { Interval } from "../../../stats/wilson.js";
import { type Amount, type Cell, hasInterval, intervalText, type Phrase, percent, type Share } from "../../grid.js";
import { type Content, type Markup, markup } from "../../markup.js";
import { figure } from "../../text.js";
import { runsHref } from "./address.js";

export type SortKey = string | number | undefined;

export interface DrawnCell {
  content: Content;
  /** By default, its text. */
  key?: SortKey;
}

const FLAG = /((?<!\S)-[\w-]{1,24})/;
const BETWEEN_PARTS = /(?<=::|[/<]|,(?!\d{3}\b)|:(?=\w{16})|[a-z]_(?=[a-z]))|(?<=\w)(?=\([^)])/i;

/** A long name or path may then wrap between its parts, and a flag does not wrap at its hyphens. */
export function breakable(text: string): Content {
  const wrapping = (words: string): Content =>
    words.split(BETWEEN_PARTS).map((part, at) => (at === 0 ? part : markup`<wbr>${part}`));
  return text.split(FLAG).map((part, at) => (at % 2 ? markup`<span class="whole">${part}</span>` : wrapping(part)));
}

export function code(text: string): Markup {
  return markup`<code>${breakable(text)}</code>`;
}

export function small(content: Content): Content {
  return content !== undefined && content !== "" && markup` <small>${content}</small>`;
}

/** `page` is the address of another report, if the runs are in that. */
export function countLink({ count, runs }: Amount, page = ""): Content {
  if (count === 0 || !runs) return figure(count);
  return markup`<a class="count" href="${page}${runsHref(runs)}">${figure(count)}</a>`;
}

export function linked(words: Phrase | string): Content {
  return typeof words === "string" ? words : words.map((part) => (typeof part === "string" ? part : countLink(part)));
}

export function note(words: Phrase | string | undefined): Content {
  return words !== undefined && markup`<p class="faint">${linked(words)}</p>\n`;
}

export function notice(text: Content, isAlarm = false): Markup {
  return markup`<p class="notice${isAlarm && " alarm"}">${text}</p>\n`;
}

function whisker(from: string, to: string): Markup {
  const end = (x: string): Markup => markup`<line class="whisker" x1="${x}" x2="${x}" y1="3" y2="13"/>`;
  return markup`<line class="whisker" x1="${from}" x2="${to}" y1="8" y2="8"/>${end(from)}${end(to)}`;
}

/** A keyboard passes over it, as the count beside it leads to the same runs. */
export function bar({ count, runs }: Amount, of: number, interval?: Interval): Content {
  if (of === 0) return undefined;
  const at = (x: number): string => `${(100 * x).toFixed(2)}%`;
  const shapes = markup`<svg aria-hidden="true"><rect class="track" width="100%" height="16"/><rect class="bar" width="${at(count / of)}" height="16"/>${
    interval && whisker(at(interval.low), at(interval.high))
  }</svg>`;
  return runs && count > 0
    ? markup`<a href="${runsHref(runs)}" tabindex="-1" aria-hidden="true">${shapes}</a>`
    : shapes;
}

export function rateBar(rate: Share): Content {
  return bar(rate, rate.of, hasInterval(rate) ? rate : undefined);
}

/** On a scale from `-most` to `most`, with a line at zero. */
export function differencePlot({ value, low, high }: Interval & { value: number }, most: number): Markup {
  const at = (x: number): string => `${(50 + (48 * x) / (most || 1)).toFixed(2)}%`;
  const zero = markup`<line class="zero" x1="50%" x2="50%" y1="-4" y2="20"/>`;
  return markup`<svg aria-hidden="true">${zero}${whisker(at(low), at(high))}<circle class="dot" cx="${at(value)}" cy="8" r="4"/></svg>`;
}

export function fraction(
  { count, of, runs, among }: Pick<Share, "count" | "of" | "runs" | "among">,
  page = "",
): Markup {
  return markup`<span class="whole">${countLink({ count, runs }, page)}/${countLink({ count: of, runs: among }, page)}</span>`;
}

export function intervalNote(rate: Rate): Markup {
  return markup` <small class="whole">${intervalText(rate)}</small>`;
}

export function drawnCell(cell: Cell): DrawnCell {
  if (typeof cell === "string") return { content: breakable(cell) };
  if (typeof cell === "number") return { content: figure(cell), key: cell };
  if (!("of" in cell)) return { content: [countLink(cell), small(cell.remark)], key: cell.count };
  if (cell.of === 0) return { content: "" };
  const rate = cell.count / cell.of;
  return { content: markup`<b>${percent(rate)}</b> ${fraction(cell)}${intervalNote(cell)}`, key: rate };
}
