// Explores each program against itself, which must show no regression, and gives the share of scenarios that it accepts.
// Usage: npm run bench bench/explore.ts PROGRAM...
import { basename } from "node:path";
import { runDiff } from "../dist/index.js";
import { check, newFolder } from "./measure.js";

const SECONDS = 120;

for (const program of process.argv.slice(2)) {
  const options = { a: program, b: program, explore: true, timelimit: SECONDS, seed: 1, jobs: 1 };
  const { summary } = await runDiff({ ...options, out: newFolder() });
  const { runs_counted: runs, outcome_counts: counts, findings } = summary;
  const share = (100 * (counts.OK ?? 0)) / runs;
  console.log(`${basename(program)}: ${share.toFixed(0)}% of ${runs} scenarios are OK; ${JSON.stringify(counts)}`);
  for (const { title } of findings) console.log(`  ${title}`);
  check("regressions and errors", (summary.regressions ?? 0) + (counts.ERROR ?? 0), { atMost: 0 });
}
