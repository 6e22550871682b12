// What an injected run costs beside an untraced run of the same workload, and what a second worker gains.
// Usage: npm run bench bench/speed.ts [OP]...
import { bundledWorkload } from "../dist/suites/rocksdb/bundled.js";
import { campaign, check, untraced } from "./measure.js";

const RUNS = 1000;
const ops = process.argv.length > 2 ? process.argv.slice(2) : ["write", "flush", "compaction"];
const program = await bundledWorkload(undefined, { log: console.log, signal: undefined });

for (const op of ops) {
  const args = ["--op", op, "--runs", RUNS, "--seed", 1];
  const parallel = await campaign([...args, "-j", 2]);
  const flags = parallel.runs.map((run) => run.stress_flags);

  // The untraced runs come in two halves, around the others, so that a drifting machine favours neither.
  const before = await untraced(program, flags.slice(0, RUNS / 2));
  const serial = await campaign([...args, "-j", 1]);
  // A run that crashes ends early and so flatters the ratio. With no flip, every run goes to its end.
  const control = await campaign([...args, "-j", 1, "--no-flip"]);
  const after = await untraced(program, flags.slice(RUNS / 2));

  const untracedMs = (before.wallMs + after.wallMs) / RUNS;
  const injectedMs = serial.wallMs / RUNS;
  const controlMs = control.wallMs / RUNS;
  console.log(`${op}: untraced ${untracedMs.toFixed(1)} ms, injected ${injectedMs.toFixed(1)} ms a run`);
  if (control.outcome_counts.NO_INJECTION !== RUNS) throw new Error("a run with no flip was not clean");
  console.log(`  with --no-flip: ${controlMs.toFixed(1)} ms, ${(controlMs / untracedMs).toFixed(2)} times untraced`);
  check("ms more than untraced", injectedMs - untracedMs, { atMost: 100 });
  check("times untraced", injectedMs / untracedMs, { atMost: 1.1 });
  check("-j2 over -j1", serial.wallMs / parallel.wallMs, { atLeast: 1.7 });
}

const first = await campaign(["--op", "compaction", "--runs", 100]);
console.log("the campaign of npm start:");
check("seconds", first.wallMs / 1000, { atMost: 60 });
