// One Chromium, with one tab, for all tests of pages.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { findOnPath } from "../../dist/host/program-path.js";

export const CHROMIUM = findOnPath("chromium");
/** Processes that no page of one file needs would take much of the CPU time. */
const FLAGS = ["--disable-background-networking", "--disable-gpu", "--single-process", "--no-zygote"];
export const [WIDE, PHONE] = [1280, 390].map((width) => ({ width, height: 800 }));

async function settled() {
  while (document.querySelector("main").ariaBusy !== "false") await new Promise((resolve) => setTimeout(resolve, 2));
}

/** Call it in a `describe`. The tab is in `page` once the tests run. */
export function sharedTab() {
  let browser;
  /** Errors, dialogs, and anything that a page asked the network or the disk for. */
  const mishaps = [];
  const tab = {
    page: undefined,
    settled: () => tab.page.evaluate(settled),
    async open(path, hash = "") {
      await tab.page.goto(pathToFileURL(path).href + hash);
      await tab.settled();
      return tab.page;
    },
    // These two cost a tenth of what a locator does.
    /** The first that matches, and has the text. */
    async click(selector, text = "") {
      const clickFirst = ([each, part]) =>
        [...document.querySelectorAll(each)].find(({ textContent }) => textContent.includes(part)).click();
      await tab.page.evaluate(clickFirst, [selector, text]);
      await tab.settled();
    },
    textsOf: (selector) =>
      tab.page.evaluate((each) => [...document.querySelectorAll(each)].map(({ textContent }) => textContent), selector),
    // biome-ignore lint/performance/useDomNodeTextContent: what is rendered is the point
    visibleText: (selector) => tab.page.evaluate((each) => document.querySelector(each).innerText, selector),
  };

  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: CHROMIUM, args: FLAGS });
    const permissions = ["clipboard-read", "clipboard-write"];
    tab.page = await browser.newPage({ offline: true, viewport: WIDE, permissions });
    tab.page.on("pageerror", (error) => mishaps.push(error.message));
    tab.page.on("console", (message) => mishaps.push(message.text()));
    tab.page.on("dialog", (dialog) => mishaps.push(dialog.message()));
    tab.page.on("request", (request) => request.isNavigationRequest() || mishaps.push(request.url()));
  });
  afterEach(() => expect(mishaps.splice(0)).toEqual([]));
  afterAll(() => browser.close());
  return tab;
}

/**
 * Runs in a page. It gathers the counts of the summary and of the views that this links to, and follows each. It gives
 * what each said and found, and the cells that have a count and no link.
 */
export async function followCounts() {
  const main = document.querySelector("main");
  const visit = async (href) => {
    const link = document.body.appendChild(Object.assign(document.createElement("a"), { href }));
    const drawn = new Promise((resolve) => {
      const observer = new MutationObserver(() => main.ariaBusy === "false" && resolve(observer.disconnect()));
      observer.observe(main, { attributes: true });
    });
    link.click();
    link.remove();
    await drawn;
  };
  const [counts, unlinked] = [new Map(), []];
  const gather = (root) => {
    for (const link of root.querySelectorAll("a.count")) counts.set(`${link.hash} ${link.text}`, link);
    for (const cell of root.querySelectorAll("td")) {
      const words = [...cell.querySelectorAll("*"), cell].flatMap((each) =>
        each.closest("a, pre, code") ? [] : [...each.childNodes],
      );
      if (words.some(({ nodeValue }) => /^[\s/]*[1-9][\d,]*([\s/]*$|\/)/.test(nodeValue ?? "")))
        unlinked.push(cell.dataset.head);
    }
  };
  gather(document.querySelector("#summary"));
  for (const href of new Set([...document.querySelectorAll('[href^="#view="]')].map(({ hash }) => hash))) {
    if (href.startsWith("#view=runs")) continue;
    await visit(href);
    gather(document.querySelector("#pane"));
  }
  const followed = [];
  // Laying out and painting each list would take most of the time.
  main.hidden = true;
  for (const { hash, text } of counts.values()) {
    await visit(hash);
    const runs = [...document.querySelectorAll(".runs tbody th")].map(({ textContent }) =>
      Number(textContent.slice(4)),
    );
    followed.push({ hash, said: text, heading: document.querySelector("#found").textContent, runs });
  }
  main.hidden = false;
  return { followed, unlinked: [...new Set(unlinked)] };
}

/** Runs in a page. What reaches past its right edge, or that of a table that gives no hint of it. */
export function offScreen() {
  const { clientWidth, scrollWidth } = document.documentElement;
  const cut = [...document.querySelectorAll(".wide, pre")].filter((each) => each.scrollWidth > each.clientWidth + 1);
  return [
    ...(scrollWidth > clientWidth ? ["the page"] : []),
    ...cut.map(({ textContent }) => textContent.slice(0, 80)),
  ];
}
