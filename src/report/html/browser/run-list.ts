// The list of the runs that the address asks for, and its controls.
import { FIELDS, NONE } from "../../../campaign/run-filter.js";
import { type Content, type Markup, markup } from "../../markup.js";
import { counted, figure } from "../../text.js";
import { KEYS, pageKey, RUNS, runHref } from "../common/address.js";
import { breakable, code, note, notice, type SortKey, small } from "../common/cells.js";
import type { Settings } from "../common/packed.js";
import { type Column, type Row, rowMarkup, table } from "../common/table.js";
import { adjust, address as currentAddress, go } from "./history.js";
import { fill, remembered } from "./packs.js";
import { among, column, field, runNumbers, storyOf, withStories } from "./runs.js";
import { filterIn, type Selection, select, textIn } from "./selection.js";
import { naturalKey, type Rows, showTable } from "./tables.js";

const PAGE_SIZE = 25;
const MOST_DETAIL_CHARACTERS = 160;
const MOST_SUGGESTED = 8;
const FIRST_PAGE = { [pageKey(RUNS)]: undefined };

function columnsOf(settings: Settings): Column[] {
  return ["run", "outcome", ...settings.columns.map(({ head }) => head)].map((head) => ({ head, holds: "text" }));
}

/** For each column after the run's number, a way to get its text. */
async function textsOf(settings: Settings): Promise<((position: number) => string | undefined)[]> {
  const all = [[FIELDS.outcome], ...settings.columns.map(({ fields }) => fields)];
  const columns = await Promise.all(all.map((fields) => Promise.all(fields.map(column))));
  return columns.map((choices) => (position) => choices.find((each) => each[position])?.[position]?.join(", "));
}

/** It keeps the list's filter and order, so that a story can lead back, and on to the next run. */
export function storyHref(address: URLSearchParams, number: number): string {
  const to = new URLSearchParams(address);
  to.set(KEYS.run, String(number));
  return `#${to}`;
}

export async function listRows(settings: Settings, positions: number[], address: URLSearchParams): Promise<Rows> {
  const [numbers, texts] = [await runNumbers(), await textsOf(settings)];
  const rowOf = async (position: number): Promise<Row> => {
    const number = numbers[position] ?? 0;
    const shown = texts.map((textOf) => textOf(position) ?? "");
    const detail = (await storyOf(position))?.find(([kind]) => kind === "detail")?.[1] ?? "";
    const cells = shown.map((text, at) => ({ content: at === 0 ? [text] : [breakable(text)] }));
    const isCut = detail.length > MOST_DETAIL_CHARACTERS;
    if (!shown.at(-1)?.includes(detail)) {
      cells.at(-1)?.content.push(small([breakable(detail.slice(0, MOST_DETAIL_CHARACTERS)), isCut && "..."]));
    }
    return { cells: [{ content: markup`<a href="${storyHref(address, number)}">run ${number}</a>` }, ...cells] };
  };
  return {
    count: positions.length,
    keysOf(at): SortKey[] {
      const [textOf, keys] = [texts[at - 1], new Map<string, string>()];
      if (!textOf) return positions;
      return positions.map(textOf).map((text) => text && remembered(keys, text, () => naturalKey(text)));
    },
    async draw(body, chosen) {
      const rows = await Promise.all(chosen.map((at) => rowOf(positions[at] ?? 0)));
      fill(
        body,
        rows.map((row) => rowMarkup(columnsOf(settings), row)),
      );
    },
  };
}

function frame(settings: Settings, outcomes: readonly string[]): Markup {
  const boxes = outcomes.map(
    (outcome) =>
      markup`<label><input type="checkbox" name="outcome" value="${outcome}"> ${outcome} <span class="faint"></span></label>`,
  );
  return markup`<h2 id="found" aria-live="polite"></h2><div id="terms"></div>
<form id="filter"><fieldset><legend>Outcomes</legend>${boxes}</fieldset>
<label class="search">A function, a line, a group or any text <input name="text" type="search" autocomplete="off"></label></form>
<form id="jump"><label>Run number <input name="run" type="number" min="0" required></label> <button>Open</button></form>
${settings.whyPartial && notice(settings.whyPartial, true)}<div id="search-notes"></div>
${table({ id: RUNS, columns: columnsOf(settings), rows: [], className: "runs", pageSize: PAGE_SIZE })}`;
}

function listen(pane: HTMLElement): void {
  const [filter, jump] = pane.querySelectorAll("form") as unknown as [HTMLFormElement, HTMLFormElement];
  filter.addEventListener("submit", (event) => event.preventDefault());
  filter.addEventListener("input", ({ target }) => {
    const data = new FormData(filter);
    if ((target as HTMLInputElement).name === "outcome") {
      return adjust({ ...FIRST_PAGE, [FIELDS.outcome]: data.getAll("outcome") as string[] });
    }
    // One step of Back undoes a whole search, and not a letter of it.
    const text = (data.get("text") as string) || undefined;
    adjust({ ...FIRST_PAGE, [KEYS.text]: text, [KEYS.anywhere]: undefined }, currentAddress().has(KEYS.text));
  });
  jump.addEventListener("submit", (event) => {
    event.preventDefault();
    go(new URLSearchParams({ [KEYS.run]: String(Number(new FormData(jump).get("run"))) }));
  });
}

function changedHref(address: URLSearchParams, change: (to: URLSearchParams) => void): string {
  const to = new URLSearchParams(address);
  to.delete(pageKey(RUNS));
  change(to);
  return `#${to}`;
}

/** The outcomes have their boxes. */
function terms(address: URLSearchParams): Content {
  return filterIn(address)
    .filter(([name]) => name !== FIELDS.outcome)
    .map(([name, values]) => {
      const text = values.map((value) => (value === NONE ? "none" : value)).join(" or ");
      const href = changedHref(address, (to) => to.delete(name));
      return markup`<span class="term">${name}: <b>${breakable(text)}</b> <a href="${href}" aria-label="Remove the filter by ${name}">✕</a></span>`;
    });
}

/** For one who has typed a part of a name. */
async function functionsLike(address: URLSearchParams, text: string): Promise<Content> {
  const names = [...(await field(FIELDS.function)).keys()].filter((name) => name.includes(text));
  if (names.length === 0 || names.length > MOST_SUGGESTED) return undefined;
  const hrefOf = (name: string): string =>
    changedHref(address, (to) => {
      to.set(KEYS.text, name);
      to.delete(KEYS.anywhere);
    });
  const links = names.map((name, at) => markup`${at > 0 && ", "}<a href="${hrefOf(name)}">${code(name)}</a>`);
  return markup`<p>Or list only the faults in ${links}.</p>`;
}

async function searchNotes(address: URLSearchParams, { namedField }: Selection): Promise<Content> {
  const text = textIn(address);
  if (text === "") return undefined;
  if (namedField) {
    const href = changedHref(address, (to) => to.set(KEYS.anywhere, "1"));
    return markup`<p class="faint">These are the runs whose ${namedField} it is. <a href="${href}">Find every mention of it</a></p>`;
  }
  const [numbers, { length: searched }] = [await runNumbers(), await withStories()];
  return [
    note(
      searched < numbers.length
        ? `These are the runs that mention it, among the ${figure(searched)} whose stories this page has room for.`
        : "These are the runs that mention it anywhere.",
    ),
    await functionsLike(address, text),
    /^\d+$/.test(text) &&
      numbers.includes(Number(text)) &&
      markup`<p>Or open <a href="${runHref(Number(text))}">run ${text}</a>.</p>`,
  ];
}

async function showControls(pane: HTMLElement, address: URLSearchParams, { ofAnyOutcome }: Selection): Promise<void> {
  const outcomes = await field(FIELDS.outcome);
  for (const box of pane.querySelectorAll<HTMLInputElement>("[name=outcome]")) {
    box.checked = address.getAll(FIELDS.outcome).includes(box.value);
    const { length } = await among(ofAnyOutcome, [outcomes.get(box.value) ?? []]);
    fill(box.nextElementSibling as Element, figure(length));
  }
  const search = pane.querySelector("[name=text]") as HTMLInputElement;
  // The reader may have typed on meanwhile.
  const text = currentAddress().get(KEYS.text) ?? "";
  if (search.value !== text) search.value = text;
}

/** The controls stay from one view of the list to the next, and so keep the focus. */
export async function showRunList(pane: HTMLElement, settings: Settings, address: URLSearchParams): Promise<void> {
  const selection = await select(address);
  if (!pane.querySelector("#filter")) {
    fill(pane, frame(settings, [...(await field(FIELDS.outcome)).keys()].sort()));
    listen(pane);
  }
  const { positions } = selection;
  const list = pane.querySelector(".table") as HTMLElement;
  await showTable(list, await listRows(settings, positions, address), address);
  list.hidden = positions.length === 0;
  await showControls(pane, address, selection);
  fill(pane.querySelector("#terms") as Element, terms(address));
  fill(pane.querySelector("#search-notes") as Element, await searchNotes(address, selection));
  fill(pane.querySelector("#found") as Element, counted(positions.length, "run"));
}
