// The same seeded code and register faults with this build and with another, such as the first release.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { procFile } from "../dist/host/proc.js";
import { type ExportedRun, readRuns } from "../dist/index.js";
import { check, MAIN, newFolder } from "./measure.ts";
import { descendants } from "./processes.ts";

const [OTHER] = process.argv.slice(2);
if (!OTHER) throw new Error("usage: kernel-speed.ts FOLDER, which holds another build of upset");
/** In the proportions of the paper's. */
const FAULTS = "code=105,register=225";
/** Those that the first release has, so that both builds draw the same faults. */
const REGISTERS = "cr0 cr2 cr4 eflags cr8 rsp rip fs_base gs_base k_gs_base cr3 efer".split(" ");
const SAMPLE_EVERY_MS = 2000;

interface Measured {
  runs: ExportedRun[];
  wholeSeconds: number;
  /** Without the start and the profile, which a campaign of any size has once. */
  runSeconds: number;
  workerMib: number;
}

/** Of the worker and its QEMU together, with what they share counted once. */
function workerMib(coordinator: number): number {
  const kib = descendants(coordinator).map(({ pid }) => /^Pss: +(\d+)/m.exec(procFile(pid, "smaps_rollup"))?.[1] ?? 0);
  return kib.reduce((sum: number, each) => sum + Number(each), 0) / 1024;
}

async function campaign(main: string, faults: string): Promise<Measured> {
  const dir = newFolder();
  const start = performance.now();
  const args = [main, "kernel", "--target", faults, "--seed", "1", "-j", "1", "--out", dir];
  args.push(...REGISTERS.flatMap((name) => ["--register", name]));
  const child = spawn(process.execPath, args, { stdio: "ignore" });
  const samples: number[] = [];
  const sampler = setInterval(() => samples.push(workerMib(child.pid as number)), SAMPLE_EVERY_MS);
  const [status] = await once(child, "close").finally(() => clearInterval(sampler));
  const wholeSeconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(`exit status ${status} from ${main}`);

  const log = readFileSync(join(dir, "runner.log"), "utf8");
  const times = [...log.matchAll(/^(\S+) run \d+:/gm)].map(([, time = ""]) => Date.parse(time));
  const runSeconds = (Math.max(...times) - Math.min(...times)) / 1000;
  return { runs: [...readRuns(dir)], wholeSeconds, runSeconds, workerMib: Math.max(...samples) };
}

async function measure(name: string, main: string): Promise<Measured> {
  await campaign(main, "code=1,register=1"); // Boots the guest, if need be.
  const measured = await campaign(main, FAULTS);
  const { runs, wholeSeconds, runSeconds, workerMib } = measured;
  const executed = runs.filter(({ outcome }) => outcome !== "NOT_ACTIVATED").length;
  console.log(
    `${name}: ${executed} of ${runs.length} runs executed, ${(executed / runSeconds).toFixed(1)} a second; ` +
      `${wholeSeconds.toFixed(1)} s in all; a worker holds ${workerMib.toFixed(0)} MiB`,
  );
  return measured;
}

const own = await measure("this build", MAIN);
const other = await measure("the other", join(OTHER, "dist/cli/main.js"));
check("times the runs a second", other.runSeconds / own.runSeconds, { atLeast: 6 });
check("times as fast, as whole commands", other.wholeSeconds / own.wholeSeconds, { atLeast: 6 });
const differing = own.runs.filter(({ outcome }, index) => outcome !== other.runs[index]?.outcome);
console.log(`runs with another outcome: ${differing.map(({ index }) => index).join(", ") || "none"}`);
