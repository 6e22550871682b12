// What an injection costs, in native runs. Usage: npm run bench bench/inject.ts [ZOFI [PROGRAM...]]
import { commandTaking, nativeMs } from "./compute.js";
import { check, MAIN, newFolder, summaryIn, timed } from "./measure.js";

const RUNS = 1000;
const PEER_RUNS = 200;
const MS = 50;
const PROGRAMS = ["matmul", "sort", "nbody", "monte-carlo", "hash", "countdown"];
const [zofi, ...chosen] = process.argv.slice(2);

for (const name of chosen.length > 0 ? chosen : PROGRAMS) {
  const command = await commandTaking(name, MS);
  const dir = newFolder();
  const before = await nativeMs(command, MS);
  const cost = await timed(process.execPath, [
    MAIN,
    "inject",
    "--runs",
    RUNS,
    "-j",
    1,
    "--seed",
    1,
    "--out",
    dir,
    "--",
    ...command,
  ]);
  const native = (before + (await nativeMs(command, MS))) / 2;

  console.log(`${name}: ${native.toFixed(1)} ms; ${JSON.stringify(summaryIn(dir).outcome_counts)}`);
  check("native runs for each injection, set-up included", cost.wallMs / RUNS / native, { atMost: 0.7 });
  console.log(`  the same in CPU time: ${(cost.cpuMs / RUNS / native).toFixed(2)}`);
  if (zofi === undefined) continue;
  const [program = "", ...args] = command;
  const peer = await timed(zofi, [
    "-bin",
    program,
    "-test-runs",
    PEER_RUNS,
    "-j",
    1,
    "-no-progress-bar",
    "-args",
    ...args,
  ]);
  console.log(`  ZOFI: ${(peer.wallMs / PEER_RUNS / native).toFixed(2)}`);
}
