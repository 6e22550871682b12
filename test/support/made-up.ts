// Campaigns that nobody ran, with whatever a page can show.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import Database from "better-sqlite3";
import { runFolder } from "../../dist/campaign/folder.js";
import { keepRanking, keepRoute } from "../../dist/campaign/routes.js";
import { Store } from "../../dist/campaign/store.js";
import { reportOf } from "../../dist/experiments/kernel/record-builder.js";
import { rank } from "../../dist/experiments/process/explain/ranking.js";
import { campaignOf, savedCampaign } from "./stores.ts";

const CHANGE = { instruction: "add %rbx,%rax", corruption_type: "bit_flip", width: 64, before: "0x0", after: "0x1" };

export function times(count, make) {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function faultIn(name, source = `/src/db.c:${name.length}`, more = {}) {
  const place = { function: name, source, call_chain: [`${name} @ ${source}`], module: "/bin/db", offset: "0x10" };
  return { ...place, ...CHANGE, thread: "0", register: "rax", bit: 0, ...more };
}

export function changed(dir, change) {
  const store = Store.openToWrite(dir);
  change(store);
  store[Symbol.dispose]();
  return dir;
}

export function withSource(dir, path, lines) {
  const listing = JSON.stringify({ text: lines.join("\n"), isNewer: false });
  return changed(dir, (store) => store.attach(`source:${path}`, listing));
}

export function withRunFile(dir, index, name, text) {
  mkdirSync(runFolder(dir, index), { recursive: true });
  writeFileSync(join(runFolder(dir, index), name), text);
  return dir;
}

/** It has schedules, damage, routes and a ranking, and two modules with a function of one name. */
export function serverCampaign() {
  const outcomes = ["SDC", "SDC", "CRASH", "NO_EFFECT", "CORRUPTION", "SDC", "ERROR"];
  const impacts = [["reply"], ["stored", "replica"], ["stored", "unrecoverable"], [], [], ["reply", "stored"], []];
  const runs = times(21, (index) => {
    const [outcome, module] = [outcomes[index % 7], index % 5 === 4 ? "/lib/plugin.so" : "/bin/db"];
    const fault = faultIn(["get", "flush"][index % 2], index % 5 === 4 ? "plugin.so+0x10" : undefined, { module });
    const damage = { bytes: 1 + 20 * (index % 2), length_changed: index % 3 === 0, largest_relative_error: 1e-4 };
    return {
      ...{ outcome, faults: [fault], impact: impacts[index % 7], damage: outcome === "SDC" ? damage : undefined },
      facets: { module: basename(module), process: `db ${index % 2}`, impact: impacts[index % 7].join(", ") || "none" },
      planned: { schedule: index % 2 },
    };
  });
  const { spec, baseline } = Store.headerOf(savedCampaign("inject"));
  const dir = campaignOf("inject", runs, {
    spec: { ...spec, server: { drive: "client", beside: [] } },
    baseline: { ...baseline, schedules: times(2, () => ({ busyNs: 1, idleNs: 0 })) },
  });
  withSource(
    dir,
    "/src/db.c",
    times(9, (line) => `line_${line + 1}();`),
  );

  const placeOf = (name) => ({ function: name, source: "/src/db.c:1", module: "/bin/db", offsets: [1] });
  const routes = runs.flatMap(({ outcome }, run) => {
    const places = [["send"], ["send", "save"], ["save"], ["log"]][run % 4].map(placeOf);
    return outcome === "SDC" ? { route: { run, outcome, complete: true, steps: [] }, places } : [];
  });
  return changed(dir, (store) => {
    for (const route of routes) keepRoute(store, route);
    keepRanking(store, {
      sdcs: routes.length,
      sampled: routes.length,
      failures: [],
      ...rank(routes, new Map(), "sample"),
    });
  });
}

/** On two cores, with a disk. Its facets are those that a real campaign gives. */
export function kernelCampaign(outcomeOf, count = 16, header = {}) {
  const { spec } = Store.headerOf(savedCampaign("kernel"));
  const runs = times(count, (index) => {
    const [target, outcome] = [["code", "register"][index % 2], outcomeOf(index)];
    const place = { function: `sys_${index % 3}`, source: "fs", subsystem: "fs", call_chain: [] };
    const use = target === "code" ? { activation: "executed", address: "0xff" } : { register: `cr${index % 4}` };
    const latency = index % 3 === 0 ? null : 7 * index;
    const crash = {
      ...place,
      cause: latency ? "bad paging" : "panic",
      cpu: index % 4 ? 1 : 0,
      latency,
      exception_latency: latency,
    };
    const result = {
      ...{ outcome, console: "", faults: [{ ...place, ...use, cpu: 0, before: "0x0f84", after: "0x0f8c" }] },
      ...(outcome === "CRASH" && { crash }),
      disk: index % 4 === 0 ? { state: "corrupt", damaged: true } : { state: "intact", damaged: false },
    };
    const { record, facets } = reportOf({ ...spec, cpus: 2 }, { target, faults: [{}] }, { kind: "finished", result });
    return { outcome, facets, ...record };
  });
  return campaignOf("kernel", runs, header);
}

/** Its runs are these, over and over. */
export function longCampaign(runs, count) {
  const dir = campaignOf("inject", runs, { runs: count });
  const db = new Database(join(dir, "campaign.db"));
  db.prepare(
    `WITH RECURSIVE later(run) AS (SELECT @first UNION ALL SELECT run + 1 FROM later WHERE run + 1 < @count)
     INSERT INTO runs SELECT later.run, outcome, '{}', record, facets FROM later CROSS JOIN runs ON runs.run = later.run % @first`,
  ).run({ first: BigInt(runs.length), count: BigInt(count) });
  db.close();
  return dir;
}
