// Whether runs that are really executed give the same records in another order, and with no shortcuts.
// Each core of the host has one QEMU, which makes all of its share of a pass.
import { availableParallelism } from "node:os";
import { isDeepStrictEqual } from "node:util";
import { Store } from "../dist/campaign/store.js";
import { Testbed } from "../dist/experiments/kernel/testbed.js";
import { reallyRun } from "../dist/experiments/kernel/trial.js";
import type { ExportedRun } from "../dist/index.js";
import type { Baseline, Plan } from "../dist/schemas/kernel.js";
import { sum } from "../dist/stats/sum.js";
import { BUSY_DATA, kernelCampaign } from "./kernel-campaign.ts";
import { check, newFolder } from "./measure.ts";

/** Few data faults are activated, so a second campaign has them where the workload is busy. */
const CAMPAIGNS = [
  ["--target", "code=620,stack=4400,data=6000,register=330"],
  ["--target", "data=900", ...BUSY_DATA],
];
/** For the limit on QEMU's processor time. */
const USUAL_CPU_MS = 600;

function planOf(run: ExportedRun): Plan {
  return run.plan as Plan;
}

function isExecuted(run: ExportedRun): boolean {
  return planOf(run).faults.some((fault) => fault.target === "register" || fault.forecast !== null);
}

/** Makes the runs again on one worker, and counts those whose record is the same in every field. */
async function repeated({ guest, spec, norm }: Baseline, runs: ExportedRun[], shortcuts: boolean): Promise<number> {
  const testbed = new Testbed({ guest, spec: { ...spec, shortcuts } }, newFolder());
  let same = 0;
  for (const run of runs) {
    const { index, seed, plan, target, ...stored } = run;
    const result = await reallyRun(testbed, planOf(run), norm, { usualCpuMs: USUAL_CPU_MS });
    const record = JSON.parse(JSON.stringify({ ...result, console: undefined, remark: undefined }));
    if (isDeepStrictEqual(record, stored)) same++;
    else console.log(`run ${index} differs:\n  ${JSON.stringify(stored)}\n  ${JSON.stringify(record)}`);
  }
  await testbed.release();
  return same;
}

async function pass(baseline: Baseline, runs: ExportedRun[], shortcuts: boolean): Promise<number> {
  const workers = availableParallelism();
  const shares = Array.from({ length: workers }, (_, own) => runs.filter((_, place) => place % workers === own));
  const same = sum(await Promise.all(shares.map((share) => repeated(baseline, share, shortcuts))));
  console.log(`${same} of ${runs.length} are the same ${shortcuts ? "in another order" : "with no shortcuts"}`);
  return same;
}

const executed: ExportedRun[] = [];
const same = { reordered: 0, slow: 0 };
for (const args of CAMPAIGNS) {
  const { dir, runs: all } = await kernelCampaign(...args);
  const baseline = Store.headerOf(dir).baseline as Baseline;
  const runs = all.filter(isExecuted);
  executed.push(...runs);
  // This mixes the targets too, which the campaign takes one after the other.
  const reordered = runs.toSorted((a, b) => (a.index % 97) - (b.index % 97) || b.index - a.index);
  same.reordered += await pass(baseline, reordered, true);
  same.slow += await pass(baseline, runs, false);
}
for (const target of ["code", "stack", "data", "register"]) {
  console.log(`${target}: ${executed.filter((run) => planOf(run).target === target).length} runs`);
}
check("runs that were really executed", executed.length, { atLeast: 1000 });
check("the same records in another order", same.reordered, { atLeast: executed.length });
check("the same records with no shortcuts", same.slow, { atLeast: executed.length });
