// What the benchmarks share: timing a command, and the same workload with no tracer.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { adoptOrphans } from "../dist/host/orphans.js";
import { childrenCpuMs, reap } from "../dist/host/wait.js";

export const MAIN = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const MS_PER_TICK = 10;

export interface Cost {
  wallMs: number;
  /** Of the whole machine, which has to be otherwise idle: a sandbox hides its processes' time from their parent. */
  cpuMs: number;
}

export interface SummaryFile {
  outcome_counts: Record<string, number>;
  runs: { outcome: string; stress_flags: string[] }[];
}

const root = mkdtempSync(join(tmpdir(), "upset-bench-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

export function newFolder(): string {
  return mkdtempSync(join(root, "f"));
}

function busyMs(): number {
  const [user = 0, nice = 0, system = 0, , , irq = 0, softirq = 0] = readFileSync("/proc/stat", "utf8")
    .split(/\s+/, 8)
    .slice(1)
    .map(Number);
  return (user + nice + system + irq + softirq) * MS_PER_TICK;
}

export async function costOf(work: () => Promise<void>): Promise<Cost> {
  const [wall, cpu] = [performance.now(), busyMs()];
  await work();
  return { wallMs: performance.now() - wall, cpuMs: busyMs() - cpu };
}

export function timed(program: string, args: readonly (string | number)[], expected = 0): Promise<Cost> {
  return costOf(async () => {
    const [status] = await once(spawn(program, args.map(String), { stdio: "ignore" }), "close");
    if (status !== expected) throw new Error(`exit status ${status} from: ${program} ${args.join(" ")}`);
  });
}

function children(): string[] {
  return readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").match(/\d+/g) ?? [];
}

/** The CPU time of a command alone, whatever else the machine does. */
export async function ownCpuMs(program: string, args: readonly (string | number)[]): Promise<number> {
  // A worker is orphaned as its sandbox ends, and its time goes to whoever waits for it.
  adoptOrphans();
  const [before, others] = [childrenCpuMs(), children()];
  await timed(program, args);
  const orphan = (): string | undefined => children().find((pid) => !others.includes(pid));
  for (let pid = orphan(); pid; pid = orphan()) reap(Number(pid), 0);
  return childrenCpuMs() - before;
}

export function summaryIn(dir: string): SummaryFile {
  return JSON.parse(readFileSync(join(dir, "summary.json"), "utf8"));
}

/** The whole command is timed: start-up, preflight and profiling too. */
export async function campaign(
  args: readonly (string | number)[],
  status = 0,
): Promise<Cost & SummaryFile & { dir: string }> {
  const dir = newFolder();
  const cost = await timed(process.execPath, [MAIN, "rocksdb", "--out", dir, ...args], status);
  return { ...cost, ...summaryIn(dir), dir };
}

/** Runs each list of flags from a shell, `lanes` at a time, in memory as the sandbox does. Cleaning up is not timed. */
export async function untraced(program: string, flagLists: readonly string[][], lanes = 1): Promise<Cost> {
  const folder = mkdtempSync("/dev/shm/upset-bench-");
  try {
    for (const [number, flags] of flagLists.entries()) {
      for (const name of ["db", "exp"]) mkdirSync(join(folder, String(number), name), { recursive: true });
      writeFileSync(join(folder, String(number), "flags"), flags.join("\n"));
    }
    const script = `
      lane() { for ((n = $1; n < ${flagLists.length}; n += ${lanes})); do
        cd "$folder/$n" && mapfile -t flags < flags && "$0" "\${flags[@]}" > output.log 2>&1 || return; done; }
      folder=$1
      for ((l = 0; l < ${lanes}; l++)); do lane $l & pids+=($!); done
      for pid in "\${pids[@]}"; do wait $pid || exit; done`;
    return await timed("bash", ["-c", script, program, folder]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Prints a figure beside its target, and fails the benchmark if it misses. */
export function check(name: string, value: number, target: { atMost?: number; atLeast?: number }): void {
  const { atMost = Infinity, atLeast = -Infinity } = target;
  const isMet = value <= atMost && value >= atLeast;
  const bound = target.atMost === undefined ? `at least ${atLeast}` : `at most ${atMost}`;
  console.log(`  ${name}: ${value.toFixed(2)} (${bound}: ${isMet ? "met" : "MISSED"})`);
  if (!isMet) process.exitCode = 1;
}
