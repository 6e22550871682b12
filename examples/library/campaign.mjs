// Injects faults into sort from a Node program, and lists the silent corruptions.
// The function in oracle.mjs judges each run. Usage: node campaign.mjs [RUNS]
import { readRuns, runInject } from "upset";

const { dir, summary } = await runInject({
  command: ["sort", "/usr/share/common-licenses/GPL-3"],
  env: ["LC_ALL=C"],
  oracle: new URL("oracle.mjs", import.meta.url),
  seed: 1,
  runs: Number(process.argv[2] ?? 500),
});

console.log(summary.outcome_counts);
for (const { index, outcome, detail, faults } of readRuns(dir)) {
  if (outcome === "SDC") console.log(`run ${index}: ${detail}, from a fault in ${faults[0].function}`);
}
