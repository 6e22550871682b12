// What an injection into a threaded program costs, and how well a campaign repeats.
// Usage: npm run bench bench/threads.ts [PROGRAM]...
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { readRuns } from "../dist/index.js";
import { check, MAIN, newFolder, ownCpuMs, summaryIn } from "./measure.js";

const FEW_RUNS = 50;
const RUNS = 150;
const NATIVE_RUNS = 10;
const folder = newFolder();

function built(source: string, ...flags: string[]): string {
  const [path, program] = [
    fileURLToPath(new URL(`programs/${source}`, import.meta.url)),
    join(folder, source.replace(/\..*/, "")),
  ];
  if (source.endsWith(".go")) execFileSync("go", ["build", "-o", program, path]);
  else execFileSync("gcc", ["-O2", "-g", ...flags, "-o", program, path]);
  return program;
}

function fileOf(name: string, data: string | Buffer): string {
  writeFileSync(join(folder, name), data);
  return join(folder, name);
}

/** A part of Node itself, as something that compresses as programs do. */
function sample(bytes: number): string {
  return fileOf(`sample-${bytes}`, readFileSync(process.execPath).subarray(20_000_000, 20_000_000 + bytes));
}

const lines = (): string => Array.from({ length: 140_000 }, (_, line) => `${(line * 7919) % 200_003}\n`).join("");
const PROGRAMS: Record<string, () => string[]> = {
  xz: () => ["xz", "-T2", "-1", "--block-size=200000", "-c", sample(1_000_000)],
  zstd: () => ["zstd", "-T2", "-B1000000", "-c", sample(8_000_000)],
  pigz: () => ["pigz", "-p2", "-c", sample(1_500_000)],
  sort: () => ["sort", "--parallel=2", fileOf("lines", lines())],
  openmp: () => [built("stencil.c", "-fopenmp"), "300"],
  go: () => [built("pool.go"), "120"],
  queue: () => [built("queue.c", "-pthread"), "1200"],
};

async function campaign(command: string[], ...flags: (string | number)[]) {
  const dir = newFolder();
  const cpuMs = await ownCpuMs(process.execPath, [
    MAIN,
    "inject",
    "--seed",
    1,
    "--out",
    dir,
    ...flags,
    "--",
    ...command,
  ]);
  return { cpuMs, runs: [...readRuns(dir)], counts: summaryIn(dir).outcome_counts };
}

async function nativeCpuMs(command: string[]): Promise<number> {
  const loop = `for ((n = 0; n < ${NATIVE_RUNS}; n++)); do "$@" > /dev/null; done`;
  return (await ownCpuMs("bash", ["-c", loop, "bash", ...command])) / NATIVE_RUNS;
}

const chosen = process.argv.slice(2);
for (const [name, commandOf] of Object.entries(PROGRAMS)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  const command = commandOf();
  const before = await nativeCpuMs(command);
  const few = await campaign(command, "--runs", FEW_RUNS, "-j", 1);
  const many = await campaign(command, "--runs", RUNS, "-j", 1);
  const nativeMs = (before + (await nativeCpuMs(command))) / 2;
  const full = await campaign(command, "--runs", FEW_RUNS, "-j", 4, "--no-shortcuts");

  const eachMs = (many.cpuMs - few.cpuMs) / (RUNS - FEW_RUNS);
  const setUp = (few.cpuMs - FEW_RUNS * eachMs) / 1000;
  console.log(
    `${name}: ${nativeMs.toFixed(0)} ms of CPU; set-up ${setUp.toFixed(1)} s; ${JSON.stringify(many.counts)}`,
  );
  check("native runs of CPU time for each further injection", eachMs / nativeMs, { atMost: 0.7 });
  const alike = full.runs.filter((run, index) => isDeepStrictEqual(run, many.runs[index]));
  check("share of records that -j4 --no-shortcuts repeats", alike.length / FEW_RUNS, { atLeast: 0.98 });
  check("runs that miss their site", many.counts.NO_INJECTION ?? 0, { atMost: 0 });
}
