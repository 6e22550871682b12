// How many results one coordinator stores in a second, and whether its memory, or an export's, grows with the runs.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { check, MAIN, newFolder } from "./measure.ts";

const run = promisify(execFile);
const ROLES = ["--import", "tsx", fileURLToPath(new URL("./queue-roles.ts", import.meta.url))];
/** That of kernel campaigns. RocksDB and A/B campaigns have batches of 1. */
const BATCH = 16;

const probe = createServer().listen(0, "127.0.0.1");
await once(probe, "listening");
const { port } = probe.address() as AddressInfo;
await once(probe.close(), "close");
const redis = spawn("redis-server", ["--bind", "127.0.0.1", "--port", String(port), "--save", ""], { stdio: "ignore" });
process.on("exit", () => redis.kill());
await setTimeout(500);

interface Measured {
  dir: string;
  perSecond: number;
  runningMb: number;
  peakMb: number;
}

async function campaign(batch: number, runs: number): Promise<Measured> {
  const dir = newFolder();
  const args = [`redis://127.0.0.1:${port}`, dir, String(batch), String(runs)];
  const coordinator = run(process.execPath, [...ROLES, "coordinator", ...args]);
  while (!existsSync(join(dir, "handout.db"))) await Promise.race([setTimeout(50), coordinator]);
  await run(process.execPath, [...ROLES, "worker", ...args]);
  const { marks, peakMb } = JSON.parse((await coordinator).stdout);
  const [first, last] = marks;
  const perSecond = (1000 * runs) / (last.wallMs - first.wallMs);
  const cpu = `${((1000 * (last.cpuMs - first.cpuMs)) / runs).toFixed(0)} µs of its CPU each`;
  const memory = `${last.peakMb.toFixed(0)} MB, and ${peakMb.toFixed(0)} with the summary and report`;
  console.log(`${runs} runs in batches of ${batch}: ${perSecond.toFixed(0)} a second, ${cpu}, ${memory}`);
  return { dir, perSecond, runningMb: last.peakMb, peakMb };
}

/** With a fixed nursery, as V8 enlarges that over the first minute. A command that keeps its runs dies at the limit. */
async function peakMbOf(heapMb: number, args: string[]): Promise<number> {
  const node = [process.execPath, "--max-semi-space-size=4", `--max-old-space-size=${heapMb}`];
  const { stderr } = await run("sh", ["-c", 'exec /usr/bin/time -f %M "$@" > /dev/null', "sh", ...node, MAIN, ...args]);
  return Number(stderr) / 1024;
}

check("results a second, one to a batch", (await campaign(1, 30_000)).perSecond, { atLeast: 2000 });
const [small, large] = [await campaign(BATCH, 100_000), await campaign(BATCH, 1_000_000)];
check("results a second, over a million", large.perSecond, { atLeast: 2000 });
check("its peak memory up to the last result, by that of 100,000", large.runningMb / small.runningMb, { atMost: 1.2 });
check("the same, summary and report included", large.peakMb / small.peakMb, { atMost: 1.2 });

const EXPORTS = ["jsonl", "csv", "junit", "markdown"].map((format) => ({
  heapMb: 32,
  args: ["export", "--format", format],
}));
await Promise.all(
  [{ heapMb: 160, args: ["report"] }, ...EXPORTS].map(async ({ heapMb, args }) => {
    const [less, more] = [await peakMbOf(heapMb, [...args, small.dir]), await peakMbOf(heapMb, [...args, large.dir])];
    check(`${args.join(" ")}: ${more.toFixed(0)} MB, by ${less.toFixed(0)}`, more / less, { atMost: 1.2 });
  }),
);
redis.kill();
