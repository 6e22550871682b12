import { cpSync } from "node:fs";
import { join } from "node:path";
import { Store } from "../../dist/campaign/store.js";
import { newFolder } from "./folders.ts";
import { ROOT } from "./upset.ts";

export const FIXTURES = join(ROOT, "test/fixtures");

export function savedCampaign(kind, format = "format-1") {
  const dir = newFolder();
  cpSync(join(FIXTURES, format, kind), dir, { recursive: true });
  return dir;
}

/** The fields of a header that make it an exhaustive `upset inject`. */
export function exhaustiveOver(faults) {
  const { spec, sampling } = Store.headerOf(savedCampaign("inject"));
  return { spec: { ...spec, exhaustive: true }, sampling: { ...sampling, faults } };
}

/** What a format, such as `markdownLines`, makes of a stored campaign. */
export function written(format, dir) {
  const store = Store.openToRead(dir);
  const text = [...format(store)].join("");
  store[Symbol.dispose]();
  return text;
}

const NO_DIFFERENCE = { scenario: "one", sweep: "all", lane: "local", args: [], differences: [], runs_per_side: 2 };
const NO_SITE = { variant: 0, entry_fn: "f", op_index: null, target_fn: null, critical_instruction_index: null };

/** The least that a record of each kind holds. */
export const BLANK_RECORDS = {
  inject: { injection_result: "injected", weight: 1, faults: [] },
  rocksdb: { injection_result: "injected", ...NO_SITE, ops_seen: 0, faults: [] },
  kernel: { target: "code", faults: [] },
  diff: { ...NO_DIFFERENCE, regression: false },
  rsync: { ...NO_DIFFERENCE, regression: false },
};

/**
 * A store like the saved one of its kind, with these runs in it. Each is an outcome and the fields of its record,
 * and can have `facets` and `planned` fields. A null leaves a gap.
 */
export function campaignOf(kind, runs, header = {}, findings = []) {
  const dir = newFolder();
  const model = Store.openToRead(savedCampaign(kind));
  const [{ gates: _, ...saved }, { plan }] = [model.header, model.run(0)];
  model[Symbol.dispose]();

  const store = Store.create(dir, { ...saved, runs: runs.length, ...header });
  for (const [index, run] of runs.entries()) {
    if (run === null) continue;
    const { outcome, facets = {}, planned, ...fields } = run;
    const record = { ...BLANK_RECORDS[kind], ...fields };
    store.addRun({ index, outcome, plan: { ...plan, ...planned }, facets, record });
  }
  if (findings && runs.length === store.header.runs) store.setFindings(findings);
  store[Symbol.dispose]();
  return dir;
}
