// How long the report of 100,000 runs takes to build, and in Chromium to open, to filter and to sort.
import { statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { rngFor } from "../dist/campaign/seeds.js";
import { Store } from "../dist/campaign/store.js";
import { findOnPath } from "../dist/host/program-path.js";
import { check, MAIN, newFolder, timed } from "./measure.ts";
import { planOf, reportOf, SAVED } from "./trivial-experiment.ts";

const RUNS = 100_000;

/** A campaign's folder can be given instead. */
function madeUp(): string {
  const dir = newFolder();
  using store = Store.create(dir, { ...SAVED, runs: RUNS });
  const rng = rngFor(1);
  store.inOneCommit(() => {
    for (let index = 0; index < RUNS; index++) {
      const plan = planOf(uniformInt(rng, 0, 2 ** 31 - 1));
      store.addRun({ index, plan, ...reportOf(plan) });
    }
  });
  store.setFindings([]);
  return dir;
}

const dir = process.argv[2] ?? madeUp();
const path = join(newFolder(), "report.html");
const { wallMs } = await timed(process.execPath, [MAIN, "report", dir, "--out", path]);
check(`seconds to build ${(statSync(path).size / 1e6).toFixed(1)} MB`, wallMs / 1000, { atMost: 10 });

const browser = await chromium.launch({
  executablePath: findOnPath("chromium"),
  args: ["--disable-background-networking"],
});
const page = await browser.newPage({ offline: true });

/** Until the view has been painted. */
async function secondsFor(action: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await action();
  await page.evaluate(async () => {
    while (document.querySelector("main")?.ariaBusy !== "false") await new Promise((resolve) => setTimeout(resolve));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  });
  return (performance.now() - start) / 1000;
}

/** The page is loaded anew, so that no step profits from what an earlier one has unpacked. */
async function open(hash: string): Promise<number> {
  await page.goto("about:blank");
  return secondsFor(() => page.goto(pathToFileURL(path).href + hash));
}

const LIST = "#view=runs";
const click = (selector: string) => (): Promise<void> => page.locator(selector).first().dispatchEvent("click");
const search = (text: string) => (): Promise<void> => page.fill("[name=text]", text);
const STEPS: [name: string, from: string, action: () => Promise<void>][] = [
  ["open the runs behind a count", "", click("#where-it-fails .count")],
  ["sort the longest table by its names", "", click("#where-it-fails .table:last-of-type thead button")],
  ["filter all runs by an outcome", LIST, click("[name=outcome]")],
  ["sort all runs by a column of text", LIST, click(".runs thead th:nth-child(3) button")],
  ["search all stories for what none has", LIST, search("no run has this")],
  ["search all stories for what many have", LIST, search(".c:1")],
];

check("seconds to open", await open(""), { atMost: 3 });
check("seconds to open at the list of all runs", await open(LIST), { atMost: 3 });
for (const [name, from, action] of STEPS) {
  await open(from);
  check(`seconds to ${name}`, await secondsFor(action), { atMost: 1 });
}
await browser.close();
