// Sorts tables and turns their pages, as the address says.
import { pageKey, sortKey } from "../common/address.js";
import { type Breakdown, breakdownColumns, breakdownKey, breakdownRow } from "../common/breakdown.js";
import type { SortKey } from "../common/cells.js";
import { PACKS } from "../common/packed.js";
import { rangeText, rowMarkup } from "../common/table.js";
import { adjust } from "./history.js";
import { fill, hasPack, packedJson } from "./packs.js";

export interface Rows {
  count: number;
  keysOf(column: number): SortKey[] | Promise<SortKey[]>;
  /** These rows, in this order. */
  draw(body: HTMLElement, chosen: readonly number[]): void | Promise<void>;
}

const rowsOfFrames = new WeakMap<HTMLElement, Rows>();

/** So `r9` comes before `r10`. A collator would take seconds for a large table. */
export function naturalKey(text: string): string {
  return text.toLowerCase().replaceAll(/\d+/g, (digits) => String.fromCharCode(48 + digits.length) + digits);
}

function keyOfCell(cell: HTMLElement | undefined): SortKey {
  const { number, text = cell?.textContent?.trim() } = cell?.dataset ?? {};
  return number === undefined ? (text ? naturalKey(text) : undefined) : Number(number);
}

function rowsInPage(body: HTMLTableSectionElement): Rows {
  const rows = [...body.rows];
  return {
    count: rows.length,
    keysOf: (column) => rows.map((row) => keyOfCell(row.cells[column])),
    draw: (into, chosen) => into.replaceChildren(...chosen.map((at) => rows[at] as Node)),
  };
}

function packedRows(breakdown: Breakdown): Rows {
  const { rows } = breakdown;
  const columns = breakdownColumns(breakdown);
  return {
    count: rows.length,
    keysOf: (column) =>
      rows
        .map((row) => breakdownKey(breakdown, row, column))
        .map((key) => (typeof key === "string" ? naturalKey(key) : key)),
    draw: (body, chosen) =>
      fill(
        body,
        chosen.flatMap((at) => (rows[at] ? rowMarkup(columns, breakdownRow(breakdown, rows[at])) : [])),
      ),
  };
}

/** `sort` is a column's number from 1, negative for descending. Rows with no key come last either way. */
export async function orderOf(rows: Rows, sort: number): Promise<number[]> {
  const order = Array.from({ length: rows.count }, (_, at) => at);
  if (!sort) return order;
  const keys = await rows.keysOf(Math.abs(sort) - 1);
  const sign = Math.sign(sort);
  return order.sort((a, b) => {
    const [x, y] = [keys[a], keys[b]];
    if (x === y) return 0;
    if (x === undefined || y === undefined) return x === undefined ? 1 : -1;
    return x < y ? -sign : sign;
  });
}

export function sortIn(address: URLSearchParams, id: string): number {
  return Math.trunc(Number(address.get(sortKey(id)))) || 0;
}

function showPager(frame: HTMLElement, page: number, size: number, count: number): void {
  const pager = frame.querySelector(".pager") as HTMLElement;
  const pages = Math.ceil(count / size);
  pager.hidden = pages <= 1;
  if (pager.hidden) return;
  fill(pager.querySelector(".range") as Element, rangeText((page - 1) * size + 1, Math.min(page * size, count), count));
  Object.assign(pager.querySelector("input") as HTMLInputElement, { max: pages, value: page });
  for (const button of pager.querySelectorAll("button")) {
    const to = page + Number(button.dataset.step);
    // A disabled button would lose the focus.
    button.setAttribute("aria-disabled", String(to < 1 || to > pages));
  }
}

export async function showTable(frame: HTMLElement, rows: Rows, address: URLSearchParams): Promise<void> {
  const { table: id = "", pageSize } = frame.dataset;
  const size = Math.min(Number(pageSize), rows.count) || 1;
  const sort = sortIn(address, id);
  const asked = Math.trunc(Number(address.get(pageKey(id)))) || 1;
  const page = Math.max(1, Math.min(asked, Math.ceil(rows.count / size)));
  const order = await orderOf(rows, sort);
  await rows.draw(frame.querySelector("tbody") as HTMLElement, order.slice((page - 1) * size, page * size));
  for (const head of frame.querySelectorAll<HTMLTableCellElement>("thead th")) {
    if (head.cellIndex + 1 === Math.abs(sort)) head.setAttribute("aria-sort", sort > 0 ? "ascending" : "descending");
    else head.removeAttribute("aria-sort");
  }
  showPager(frame, page, size, rows.count);
}

/** It leaves alone those that are as the address has them. */
export async function showTables(root: HTMLElement, address: URLSearchParams): Promise<void> {
  for (const frame of root.querySelectorAll<HTMLElement>(".table")) {
    const id = frame.dataset.table ?? "";
    const state = [sortKey(id), pageKey(id)].map((key) => address.get(key) ?? "").join();
    const isPacked = hasPack(PACKS.rows(id));
    // The page has the first rows of a packed table already.
    if (state === (frame.dataset.state ?? (isPacked ? "," : undefined))) continue;
    const rows =
      rowsOfFrames.get(frame) ??
      (isPacked
        ? packedRows(await packedJson<Breakdown>(PACKS.rows(id)))
        : rowsInPage(frame.querySelector("tbody") as HTMLTableSectionElement));
    rowsOfFrames.set(frame, rows);
    await showTable(frame, rows, address);
    frame.dataset.state = state;
  }
}

function tableOf(control: Element): string {
  return control.closest<HTMLElement>(".table")?.dataset.table ?? "";
}

/** Names go up first, and figures down. A third click gives the order that the table came in. */
export function sortBy(button: HTMLElement): void {
  const head = button.closest("th") as HTMLTableCellElement;
  const id = tableOf(head);
  const first = head.cellIndex === 0 || head.classList.contains("text") ? 1 : -1;
  const now = { ascending: 1, descending: -1 }[head.getAttribute("aria-sort") ?? ""];
  const sign = now === undefined ? first : now === first ? -first : 0;
  adjust({ [sortKey(id)]: sign ? String(sign * (head.cellIndex + 1)) : undefined, [pageKey(id)]: undefined });
}

/** For a pager's buttons and its field. */
export function turnPage(control: HTMLElement): void {
  if (control.getAttribute("aria-disabled") === "true") return;
  const field = control.closest(".pager")?.querySelector("input");
  const page = Number(field?.value) + Number(control.dataset.step ?? 0);
  adjust({ [pageKey(tableOf(control))]: page > 1 ? String(page) : undefined });
}

/** A table that is wider than the page says so, and a keyboard can scroll it. */
export function hintAtWideTables(): void {
  const scrollers = [...document.querySelectorAll<HTMLElement>(".wide")];
  const areWide = scrollers.map((each) => each.scrollWidth > each.clientWidth + 1);
  for (const [at, scroller] of scrollers.entries()) {
    scroller.nextElementSibling?.toggleAttribute("hidden", !areWide[at]);
    scroller.tabIndex = areWide[at] ? 0 : -1;
  }
}
