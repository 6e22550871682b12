// upset beside RocksDB's own injector, on the same db_stress and the same cores.
// Usage: npm run bench bench/injector.ts DB_STRESS RUNNER_PY
import { execFileSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { type Cost, campaign, check, newFolder, summaryIn, timed, untraced } from "./measure.js";

const [dbStress, runnerPy] = process.argv.slice(2);
if (!dbStress || !runnerPy) throw new Error("give the paths of db_stress and of the injector's runner.py");

const RUNS = 100;
const THEIR_RUNS = 12;
const UNTRACED_RUNS = 12;
const STOP_AFTER = 10;
const EVERY_RUN_AN_ERROR = 1;
/** upset's default for db_stress, which sleeps for much of a run. The injector gets the same. */
const AT_ONCE = 3 * availableParallelism();

const common = ["--op", "compaction", "--stress_cmd", dbStress, "--seed", 4, "--parallel", AT_ONCE];
const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
const perHour = (cost: Cost, runs: number): number => (runs * 3_600_000) / cost.wallMs;

function show(name: string, cost: Cost, runs: number, dir: string): void {
  const megabytes = execFileSync("du", ["-sm", dir], { encoding: "utf8" }).split("\t")[0];
  console.log(
    `${name}: ${runs} runs, ${perHour(cost, runs).toFixed(0)} an hour, ` +
      `${seconds(cost.cpuMs / runs)} of CPU each, ${megabytes} MB left`,
    JSON.stringify(summaryIn(dir).outcome_counts),
  );
}

process.env.ICC_RUN_TIMEOUT = "400";
const theirDir = newFolder();
const theirs = await timed("python3", [runnerPy, ...common, "--runs", THEIR_RUNS, "--report_dir", theirDir]);
show("the injector", theirs, THEIR_RUNS, theirDir);
if (summaryIn(theirDir).outcome_counts.ERROR) throw new Error("a run of the injector got stuck, which flatters upset");
delete process.env.ICC_RUN_TIMEOUT;

const full = await campaign([...common, "--runs", RUNS]);
show("upset", full, RUNS, full.dir);
check("times its runs per hour", perHour(full, RUNS) / perHour(theirs, THEIR_RUNS), { atLeast: 3.5 });

// With a time limit that ends each run as it starts, what is left is the once-only work: preflight and profiles.
const onceOnly = await campaign([...common, "--runs", RUNS, "--timeout", 0.001], EVERY_RUN_AN_ERROR);
const flags = full.runs.slice(0, UNTRACED_RUNS).map((run) => run.stress_flags);
const untracedMs = (await untraced(dbStress, flags, AT_ONCE)).cpuMs / UNTRACED_RUNS;
const injectedMs = (full.cpuMs - onceOnly.cpuMs) / RUNS;
console.log(`  once only: ${seconds(onceOnly.cpuMs)} of CPU, ${seconds(onceOnly.wallMs)} of wall time`);
console.log(`  then ${seconds(injectedMs)} of CPU a run; untraced, ${seconds(untracedMs)}`);
check("times the CPU of an untraced run", injectedMs / untracedMs, { atMost: 1.15 });

async function shortened(options: (string | number)[]): Promise<number> {
  const short = await campaign([...common, "--runs", RUNS, ...options]);
  show(`upset ${options.join(" ")}`, short, RUNS, short.dir);
  const changes = full.runs.flatMap(({ outcome }, index) => {
    const other = short.runs[index]?.outcome;
    return other === outcome ? [] : [`run ${index}: ${outcome} became ${other}`];
  });
  console.log([`  ${changes.length} outcomes changed`, ...changes].join("\n    "));
  return perHour(short, RUNS) / perHour(theirs, THEIR_RUNS);
}

console.log(`  times its runs per hour: ${(await shortened(["--stop-after", STOP_AFTER])).toFixed(2)}`);
check("times its runs per hour", await shortened(["--stop-after", STOP_AFTER, "--fast-forward"]), { atLeast: 10 });
