// How long `--sweep all` takes, and with abdiff's path, the scenarios per CPU second of both.
// Usage: npm run bench bench/rsync.ts RSYNC [ABDIFF_PY]
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { check, MAIN, newFolder, summaryIn, timed } from "./measure.js";

const [rsync = "/usr/bin/rsync", abdiff] = process.argv.slice(2);
const builds = ["--rsync-a", rsync, "--rsync-b", rsync];

async function sweep(name: string): Promise<{ wallMs: number; cpuMs: number; counts: Record<string, number> }> {
  const dir = newFolder();
  const cost = await timed(process.execPath, [MAIN, "rsync", ...builds, "--sweep", name, "--out", dir]);
  return { ...cost, counts: summaryIn(dir).outcome_counts };
}

if (abdiff !== undefined) {
  // Both have the same 560 triples of flags here, on like trees, twice a side, and in memory.
  const workdir = mkdtempSync("/dev/shm/upset-bench-");
  const files = ["--workdir", workdir, "--log-dir", workdir, "--findings", join(workdir, "findings")];
  const peer = await timed("python3", [abdiff, ...builds, "--sweep", "combo3", ...files]);
  rmSync(workdir, { recursive: true, force: true });
  const own = await sweep("combo3");
  console.log(`combo3, ${own.counts.OK} OK: ${own.cpuMs / 1000} s of CPU, and abdiff ${peer.cpuMs / 1000} s`);
  check("scenarios per CPU second, over abdiff's", peer.cpuMs / own.cpuMs, { atLeast: 2 });
}

const { wallMs, cpuMs, counts } = await sweep("all");
const total = Object.values(counts).reduce((sum, count) => sum + count);
console.log(`all, ${total} scenarios: ${cpuMs / 1000} s of CPU; ${JSON.stringify(counts)}`);
check("minutes", wallMs / 60_000, { atMost: 5 });
check("percent FLAKY or VACUOUS", (100 * ((counts.FLAKY ?? 0) + (counts.VACUOUS ?? 0))) / total, { atMost: 1 });
