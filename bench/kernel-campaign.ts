import { type ExportedRun, readRuns } from "../dist/index.js";
import { type Cost, MAIN, newFolder, timed } from "./measure.ts";

/** Where the workload is busy. Hardly any of the other data is ever used. */
export const BUSY_DATA = ["jiffies_64", "tk_core", "init_mm", "vm_zone_stat", "vm_node_stat"].flatMap((symbol) => [
  "--range",
  symbol,
]);

export async function kernelCampaign(
  ...args: (string | number)[]
): Promise<Cost & { dir: string; runs: ExportedRun[] }> {
  const dir = newFolder();
  const cost = await timed(process.execPath, [MAIN, "kernel", "--seed", 1, "--out", dir, ...args]);
  return { ...cost, dir, runs: [...readRuns(dir)] };
}

export function activated(runs: ExportedRun[]): ExportedRun[] {
  return runs.filter(({ outcome }) => outcome !== "NOT_ACTIVATED");
}
