// Faults in 1, 2 and 4 cores of four: the tables, a control with no flip, and how often a replay agrees.
import { execFileSync } from "node:child_process";
import { type ExportedRun, readRuns, replay } from "../dist/index.js";
import { check, MAIN, newFolder } from "./measure.ts";

const CORES = ["--cpus", "4", "--fault-cpus", "1", "--fault-cpus", "1,2", "--fault-cpus", "0,1,2,3"];
const REPLAYS = 60;

function kernel(...args: string[]): { dir: string; runs: ExportedRun[] } {
  const dir = newFolder();
  execFileSync(process.execPath, [MAIN, "kernel", ...CORES, "--seed", "1", "--out", dir, ...args], {
    stdio: "inherit",
  });
  return { dir, runs: [...readRuns(dir)] };
}

const control = kernel("--target", "code=30,stack=10,data=10,register=10", "--no-flip").runs;
const clean = control.filter(({ outcome }) => ["NOT_ACTIVATED", "NOT_MANIFESTED", "NO_INJECTION"].includes(outcome));
check("clean runs of 60 with no flip", clean.length, { atLeast: 60 });

const { dir, runs } = kernel("--target", "code=300,stack=180,data=60,register=180");
kernel("--target", "code=180", "--pipeline");

const activated = runs.filter(({ outcome }) => outcome !== "NOT_ACTIVATED");
const step = Math.floor(activated.length / REPLAYS);
const agreeing = { outcome: 0, crashes: 0, latency: 0 };
const latencyOf = ({ crash }: ExportedRun): unknown => (crash as { latency?: number } | undefined)?.latency;
for (const { index } of activated.filter((_, place) => place % step === 0).slice(0, REPLAYS)) {
  const { original, replayed, held } = await replay(dir, index);
  agreeing.outcome += Number(held);
  agreeing.crashes += Number(original.outcome === "CRASH");
  agreeing.latency += Number(original.outcome === "CRASH" && latencyOf(original) === latencyOf(replayed));
}
console.log(`replays with the same outcome: ${agreeing.outcome} of ${REPLAYS}`);
console.log(`crashes among them with the same latency: ${agreeing.latency} of ${agreeing.crashes}`);
