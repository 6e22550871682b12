// Every table of a page. browser/tables.ts sorts it, and turns its pages.
import type { Cell, Grid, Share } from "../../grid.js";
import { type Content, type Markup, markup } from "../../markup.js";
import { figure } from "../../text.js";
import { type DrawnCell, drawnCell, note, rateBar } from "./cells.js";

/** On a phone, more than these do not fit side by side, and each is labelled instead. */
const MOST_ALIGNED = 5;
const PAGE_SIZE = 50;

export interface Column {
  head: string;
  /** By default, figures. The first column names its row, and is text. */
  holds?: "text" | "plot";
}

export interface Row {
  cells: DrawnCell[];
  className?: string;
}

export interface Table {
  /** An address names it by this. */
  id: string;
  columns: Column[];
  rows: Row[];
  /** These stay at the bottom. */
  totals?: Row[];
  className?: string;
  pageSize?: number;
  /** Where `rows` are only the first page. */
  rowCount?: number;
}

export function figures(...heads: string[]): Column[] {
  return heads.map((head) => ({ head }));
}

export const PLOT: Column = { head: "", holds: "plot" };

export function rowMarkup(columns: readonly Column[], { cells, className }: Row): Markup {
  const drawn = cells.map(({ content, key }, at) => {
    const sortsBy = key !== undefined && markup` data-${typeof key === "number" ? "number" : "text"}="${key}"`;
    if (at === 0) return markup`<th scope="row"${sortsBy}>${content}</th>`;
    const { head, holds } = columns[at] as Column;
    return markup`<td${holds && markup` class="${holds}"`} data-head="${head}"${sortsBy}>${content}</td>`;
  });
  return markup`<tr${className && markup` class="${className}"`}>${drawn}</tr>\n`;
}

export function rangeText(first: number, last: number, count: number): string {
  return `Rows ${figure(first)} to ${figure(last)} of ${figure(count)}`;
}

function pager(pageSize: number, count: number, isWhole: boolean): Markup {
  return markup`<p class="pager"${isWhole && " hidden"}><span class="range" role="status">${rangeText(1, pageSize, count)}</span>
<span class="scripted"><button type="button" data-step="-1" aria-disabled="true">Previous</button>
<label>Page <input type="number" min="1" value="1"></label> <button type="button" data-step="1">Next</button></span></p>`;
}

export function table(spec: Table): Markup {
  const { id, columns, rows, totals = [], className = "", pageSize = PAGE_SIZE, rowCount = rows.length } = spec;
  const heads = columns.map(({ head, holds }) =>
    holds === "plot"
      ? markup`<td class="plot"></td>`
      : markup`<th scope="col"${holds && markup` class="${holds}"`}><button type="button">${head}</button></th>`,
  );
  const isCrowded = columns.filter(({ holds }) => holds === undefined).length - 1 > MOST_ALIGNED;
  const body = (some: Row[]): Content => some.map((row) => rowMarkup(columns, row));
  return markup`<div class="table" data-table="${id}" data-page-size="${pageSize}"><div class="wide">
<table class="${className}${isCrowded && " labelled"}"><thead><tr>${heads}</tr></thead>
<tbody>${body(rows)}</tbody>${totals.length > 0 && markup`<tfoot>${body(totals)}</tfoot>`}</table></div>
<p class="hint" hidden>Scroll sideways for more columns →</p>${pager(pageSize, rowCount, rowCount === rows.length)}</div>\n`;
}

export function idOf(title: string): string {
  return title.toLowerCase().replaceAll(/\W+/g, "-");
}

function isShare(cell: Cell | undefined): cell is Share {
  return typeof cell === "object" && "of" in cell;
}

/** A lone distribution has a column for its bars. Several have theirs above each figure. */
function histogramRow(row: readonly Cell[], place: number, hasPlot: boolean): Row {
  const [label = "", ...values] = row;
  const barOf = (cell: Cell | undefined): Content => isShare(cell) && rateBar(cell);
  const cells = values.map((cell) => {
    const { content, key } = drawnCell(cell);
    return { content: [!hasPlot && barOf(cell), content], key };
  });
  return {
    cells: [{ ...drawnCell(label), key: place }, ...cells, ...(hasPlot ? [{ content: barOf(values[0]) }] : [])],
  };
}

export function pagedGridTable(grid: Grid, pageSize: number): Content {
  const { title, head, rows, totals = 0, note: words, isHistogram } = grid;
  const hasPlot = isHistogram === true && head.length === 2;
  const drawn = rows.map((row, place) =>
    isHistogram ? histogramRow(row, place, hasPlot) : { cells: row.map(drawnCell) },
  );
  const end = drawn.length - totals;
  // A rate takes the room of two counts.
  const width = head.length - 1 + (rows[0] ?? []).filter(isShare).length;
  return [
    title !== undefined && markup`<h3>${title}</h3>`,
    table({
      ...{ id: idOf(title ?? head[0] ?? ""), columns: [...figures(...head), ...(hasPlot ? [PLOT] : [])], pageSize },
      ...{ rows: drawn.slice(0, end), totals: drawn.slice(end) },
      className: width > MOST_ALIGNED + 1 ? "labelled" : hasPlot ? "histogram" : "",
    }),
    note(words),
  ];
}

export function gridTable(grid: Grid): Content {
  return pagedGridTable(grid, PAGE_SIZE);
}
