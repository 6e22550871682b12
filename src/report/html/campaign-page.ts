import { basename, join, resolve } from "node:path";
import { REPORT_FILE } from "../../campaign/folder.js";
import type { Store } from "../../campaign/store.js";
import type { Summary } from "../../campaign/summary.js";
import { type Markup, markup } from "../markup.js";
import { buildsPage } from "./builds.js";
import { runsHref } from "./common/address.js";
import { PACKS, type Settings } from "./common/packed.js";
import { failureSections } from "./failures.js";
import { kernelPage } from "./kernel.js";
import type { KindPage } from "./kind-page.js";
import { opening } from "./opening.js";
import { jsonPack, page } from "./parts.js";
import { ProgramPage } from "./program.js";
import { readRuns } from "./runs.js";
import { writePage } from "./write.js";

function pageOfKind(store: Store, summary: Summary): KindPage {
  const { header } = store;
  switch (header.kind) {
    case "inject":
    case "rocksdb":
      return new ProgramPage(store, summary);
    case "kernel":
      return kernelPage(summary);
    case "diff":
    case "rsync":
      return buildsPage(store, header.baseline, summary);
  }
}

/** One file that needs nothing else. `dir` is the campaign's folder, and `path` is where the page will be. */
export function reportPage(dir: string, path: string, store: Store, summary: Summary): Markup[] {
  const kind = pageOfKind(store, summary);
  const { index, packs, whyPartial } = readRuns(dir, store, (run) => kind.fieldsOf(run));
  const settings = { ...kind.settings, folder: resolve(dir), page: resolve(path), whyPartial };
  return page({
    title: `upset ${summary.kind}: ${basename(settings.folder)}`,
    header: opening(store.header, summary, store.findings() !== undefined),
    sections: kind.sections(index, failureSections(index, summary)),
    links: summary.runs_stored > 0 && markup`<a href="${runsHref({})}">Runs</a>`,
    hidden: [jsonPack<Settings>(PACKS.settings, settings), ...packs],
  });
}

export function writeReport(dir: string, store: Store, summary: Summary): Promise<void> {
  const path = join(dir, REPORT_FILE);
  return writePage(path, reportPage(dir, path, store, summary));
}
