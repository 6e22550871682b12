// How long the report of 100,000 runs takes to build, and to open in Chromium.
import { statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { rngFor } from "../dist/campaign/seeds.js";
import { Store } from "../dist/campaign/store.js";
import { findOnPath } from "../dist/host/program-path.js";
import { check, MAIN, newFolder, timed } from "./measure.ts";
import { reportOf, trivialExperiment } from "./trivial-experiment.ts";

const RUNS = 100_000;

/** A campaign's folder can be given instead. */
function madeUp(): string {
  const dir = newFolder();
  const { kind, outcomes, unrated } = trivialExperiment(1);
  const facts = { spec: null, baseline: null, binaries: {}, repeatable: true, startedAt: new Date().toISOString() };
  using store = Store.create(dir, { kind, outcomes, unrated, baseSeed: 1, runs: RUNS, ...facts });
  const rng = rngFor(1);
  for (let index = 0; index < RUNS; index++)
    store.addRun({ index, plan: null, ...reportOf(uniformInt(rng, 0, 2 ** 31 - 1)) });
  store.setFindings([]);
  return dir;
}

const dir = process.argv[2] ?? madeUp();
const path = join(newFolder(), "report.html");
const { wallMs } = await timed(process.execPath, [MAIN, "report", dir, "--out", path]);
check(`seconds to build ${(statSync(path).size / 1e6).toFixed(1)} MB`, wallMs / 1000, { atMost: 10 });

const browser = await chromium.launch({ executablePath: findOnPath("chromium") });
const page = await browser.newPage();
const opened = performance.now();
await page.goto(pathToFileURL(path).href);
await page.waitForSelector("#stories details");
check("seconds to open, with the first stories shown", (performance.now() - opened) / 1000, { atMost: 3 });

const searched = performance.now();
await page.fill("input", "no story has this");
await page.waitForSelector("#stories p");
console.log(`a search through every story: ${((performance.now() - searched) / 1000).toFixed(1)} s`);
await browser.close();
