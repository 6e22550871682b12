// Whether the time and memory of upset inject grow faster than the program's work.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { commandTaking, nativeMs } from "./compute.js";
import { check, MAIN, newFolder } from "./measure.js";
import { descendants } from "./processes.js";

const RUNS = 100;

/** Proportional, as checkpoints share most of their pages. */
function megabytes(pid: number): number {
  try {
    return Number(/^Pss:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "latin1"))?.[1] ?? 0) / 1024;
  } catch {
    return 0; // It has just ended.
  }
}

async function measure(ms: number): Promise<{ ratio: number; peak: number }> {
  const command = await commandTaking("matmul", ms);
  const native = await nativeMs(command, ms);
  const args = ["inject", "--runs", String(RUNS), "-j", "1", "--seed", "1", "--out", newFolder(), "--", ...command];
  const began = performance.now();
  const child = spawn(process.execPath, [MAIN, ...args], { stdio: "ignore" });
  let peak = 0;
  const sampler = setInterval(() => {
    const pids = [child.pid ?? 0, ...descendants(child.pid ?? 0).map(({ pid }) => pid)];
    peak = Math.max(
      peak,
      pids.reduce((sum, pid) => sum + megabytes(pid), 0),
    );
  }, 1000);
  const [status] = await once(child, "close");
  clearInterval(sampler);
  if (status !== 0) throw new Error(`exit status ${status}`);

  const ratio = (performance.now() - began) / RUNS / native;
  console.log(
    `${native.toFixed(0)} ms: ${ratio.toFixed(2)} native runs for each of ${RUNS}, ${peak.toFixed(0)} MB in all`,
  );
  return { ratio, peak };
}

const [short, , long] = [await measure(50), await measure(500), await measure(5000)] as const;
check("cost in native runs, at 100 times the work", long.ratio / short.ratio, { atMost: 1 });
check("memory, at 100 times the work", long.peak / short.peak, { atMost: 1.5 });
