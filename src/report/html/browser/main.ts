/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
// The script of every page. The build joins it with its imports, which can use nothing of Node's, as ../browser.js.
import { type Content, Markup, markup } from "../../markup.js";
import { isOfTable, KEYS, parseAddress, RUNS } from "../common/address.js";
import { breakable } from "../common/cells.js";
import { listingTable } from "../common/listing.js";
import { PACKS, type Pane, type Settings } from "../common/packed.js";
import { copy, download } from "./actions.js";
import { correctFolder, showFolder } from "./folder.js";
import { type Arrival, address, followAddress, go, linksTo, type Position } from "./history.js";
import { fill, hasPack, packedJson } from "./packs.js";
import { showRunList } from "./run-list.js";
import { storyPane } from "./story.js";
import { hintAtWideTables, showTables, sortBy, turnPage } from "./tables.js";

const [main, summary, pane] = ["main", "#summary", "#pane"].map((name) => document.querySelector(name)) as [
  HTMLElement,
  HTMLElement,
  HTMLElement,
];
/** A comparison has no runs of its own, and none of these. */
const settings = hasPack(PACKS.settings) ? await packedJson<Settings>(PACKS.settings) : undefined;
const TITLE = document.title;
/** The address, less its tables, that the pane was last filled for. */
let filledFor: string | undefined;

async function packedPane(id: string): Promise<Content> {
  if (!hasPack(PACKS.pane(id))) return markup`<h2>This page has no such view</h2><p><a href="#">The summary</a></p>`;
  const found = await packedJson<Pane>(PACKS.pane(id));
  const body = "html" in found ? new Markup(found.html) : listingTable(id, found.listing);
  return markup`<h2>${breakable(found.title)}</h2>${body}`;
}

/** Gives the element that holds it. */
async function showView(at: URLSearchParams): Promise<HTMLElement> {
  const view = at.get(KEYS.view);
  const isStory = settings !== undefined && at.has(KEYS.run);
  if (!isStory && view === null) {
    await showTables(summary, at);
    return summary;
  }
  if (settings && !isStory && view === RUNS) {
    filledFor = undefined;
    await showRunList(pane, settings, at);
    return pane;
  }
  const content = String(new URLSearchParams([...at].filter(([key]) => !isOfTable(key) || key.endsWith(`.${RUNS}`))));
  if (content !== filledFor) fill(pane, await (isStory ? storyPane(settings, at) : packedPane(view ?? "")));
  filledFor = content;
  await showTables(pane, at);
  return pane;
}

function focusOn(element: HTMLElement | null | undefined): void {
  if (element && !element.matches("a")) element.tabIndex = -1;
  element?.focus({ preventScroll: true });
}

function arrive(shown: HTMLElement, at: URLSearchParams, arrival: Arrival, isAnother: boolean): void {
  if (arrival === "adjusted") return;
  const section = shown === summary ? document.getElementById(at.get(KEYS.at) ?? "") : null;
  const heading = (section ?? shown).querySelector<HTMLElement>("h1, h2");
  if (arrival === "returned") {
    const { scroll, link } = history.state as Position;
    if (isAnother) focusOn((link && linksTo(link.href)[link.nth]) ?? heading);
    scrollTo(0, scroll);
    return;
  }
  focusOn(heading);
  if (section) section.scrollIntoView();
  else scrollTo(0, 0);
}

let drawing = Promise.resolve();
let asked = 0;
let owed: Arrival = "adjusted";

/** One view is drawn at a time, and one that was overtaken is passed over. */
function draw(arrival: Arrival): void {
  const turn = ++asked;
  if (arrival !== "adjusted") owed = arrival;
  main.ariaBusy = "true";
  drawing = drawing.then(async () => {
    if (turn !== asked) return;
    const at = address();
    const [wasPane, wasFor] = [summary.hidden, filledFor];
    const shown = await showView(at).catch((error) => {
      fill(pane, markup`<h2>This view cannot be shown</h2><p>${String(error)}</p>`);
      filledFor = undefined;
      reportError(error);
      return pane;
    });
    if (turn !== asked) return;
    [summary.hidden, pane.hidden] = [shown === pane, shown === summary];
    document.title = shown === pane ? `${pane.querySelector("h2")?.textContent} · ${TITLE}` : TITLE;
    if (settings) showFolder(settings);
    hintAtWideTables();
    arrive(shown, at, owed, wasPane !== summary.hidden || wasFor !== filledFor);
    owed = "adjusted";
    main.ariaBusy = "false";
  });
}

/** The summary's tables stay as they were sorted, whatever is opened in between. */
function follow(link: HTMLElement): void {
  const to = parseAddress(link.getAttribute("href") ?? "");
  for (const [key, value] of address()) {
    const isOfSummary =
      isOfTable(key) && summary.querySelector(`[data-table="${CSS.escape(key.replace(/^\w+\./, ""))}"]`);
    if (isOfSummary) to.set(key, value);
  }
  go(to, link);
}

const CLICKS: Record<string, (element: HTMLElement) => unknown> = {
  'a[href^="#"]': follow,
  "thead button": sortBy,
  "[data-step]": turnPage,
  "[data-copy]": copy,
  "[data-download]": download,
};

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  for (const [selector, act] of Object.entries(CLICKS)) {
    const element = (event.target as Element).closest<HTMLElement>(selector);
    if (!element) continue;
    event.preventDefault();
    act(element);
    return;
  }
});
document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.closest(".pager")) turnPage(target);
});
document.addEventListener("input", ({ target }) => {
  if (settings && target instanceof HTMLInputElement && target.name === "folder") correctFolder(settings, target.value);
});
addEventListener("resize", hintAtWideTables);
document.body.classList.add("has-script");
followAddress(draw);
