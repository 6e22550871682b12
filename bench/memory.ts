// Peak resident memory of the workers and the coordinator, after 1,000 runs and after 10,000.
// Usage: npm run bench bench/memory.ts
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { check, MAIN, newFolder } from "./measure.js";
import { descendants } from "./processes.js";

const EARLY = 1000;
const LATE = 10_000;

function proc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return ""; // It has ended.
  }
}

function peakMb(pid: number): number {
  return Number(/^VmHWM:\s+(\d+)/m.exec(proc(pid, "status"))?.[1] ?? 0) / 1024;
}

const args = ["rocksdb", "--op", "compaction", "--runs", String(LATE), "--seed", "1", "-j", "2", "--out", newFolder()];
const coordinator = spawn(process.execPath, [MAIN, ...args], { stdio: ["ignore", "inherit", "pipe"] });
let done = 0;
coordinator.stderr.on("data", (text) => {
  done = Number(/(\d+)\/\d+ runs/.exec(String(text))?.[1] ?? done);
});

const peaks = { worker: 0, target: 0, coordinator: 0 };
let early = peaks;
let beforeReport = 0;
while (coordinator.exitCode === null) {
  peaks.coordinator = Math.max(peaks.coordinator, peakMb(coordinator.pid as number));
  for (const { pid, command } of descendants(coordinator.pid as number)) {
    const [program] = command.split("\0");
    if (program === process.execPath) peaks.worker = Math.max(peaks.worker, peakMb(pid));
    if (program?.endsWith("rocksdb-workload")) peaks.target = Math.max(peaks.target, peakMb(pid));
  }
  if (done < EARLY) early = { ...peaks };
  if (done < LATE) beforeReport = peaks.coordinator;
  await setTimeout(250);
}
if (coordinator.exitCode !== 0) throw new Error(`the campaign exited with ${coordinator.exitCode}`);

for (const name of ["worker", "target", "coordinator"] as const) {
  console.log(`${name}: ${early[name].toFixed(0)} MB at ${EARLY} runs, ${peaks[name].toFixed(0)} MB at ${LATE}`);
}
console.log(`coordinator: ${beforeReport.toFixed(0)} MB up to the last run, before it builds the report`);
// The peak of the targets is that of the hungriest corrupted run, which says nothing of upset.
check("MB for a worker", peaks.worker, { atMost: 200 });
check("growth of a worker", peaks.worker / early.worker, { atMost: 1.1 });
check("growth of the coordinator", peaks.coordinator / early.coordinator, { atMost: 1.1 });
