// What a kernel injection costs beside a restore and a fault-free workload, and whether the shortcuts are sound.
import { isDeepStrictEqual } from "node:util";
import { replay } from "../dist/index.js";
import { sum } from "../dist/stats/sum.js";
import { activated, BUSY_DATA, kernelCampaign } from "./kernel-campaign.ts";
import { check } from "./measure.ts";

const ARCH = ["--arch", process.argv[2] ?? "x86_64"];
const SAMPLE = ["--target", "code=100,stack=250,data=150"];
const REPLAYS = 40;

function kernel(...args: (string | number)[]): ReturnType<typeof kernelCampaign> {
  return kernelCampaign(...ARCH, ...args);
}

const NEVER_RUN = ["--target", "code", "--function", "kernel_restart"];
const NEVER_READ = ["--target", "data", "--range", "panic_timeout"];
await kernel(...NEVER_RUN, "--runs", 1); // Boots the guest, if need be.

// Each cost is the difference from a campaign that does the same once-only work and next to no runs.
const bare = await kernel(...NEVER_RUN, "--runs", 64);
const faultFree = await kernel(...NEVER_RUN, "--runs", 100, "--no-flip");
const unit = (faultFree.cpuMs - bare.cpuMs) / 100;
console.log(`a restore and a fault-free workload: ${unit.toFixed(0)} ms of CPU`);

const control = await kernel("--target", "all", "--runs", 100, "--no-flip");
const clean = control.runs.filter(({ outcome }) => outcome === "NOT_ACTIVATED" || outcome === "NOT_MANIFESTED");
check("clean runs of 100 with no flip", clean.length, { atLeast: 100 });

async function settledMs(target: string, flags: string[], runs: number): Promise<number> {
  const [few, many] = [await kernel(...flags, "--runs", 64), await kernel(...flags, "--runs", 64 + runs)];
  const ms = (many.cpuMs - few.cpuMs) / runs;
  check(`a ${target} fault that is not activated (${ms.toFixed(2)} ms), in % of that`, (100 * ms) / unit, {
    atMost: 2,
  });
  return ms;
}
// The record of a code fault has its instructions, which makes it the dearer one.
const [codeMs, dataMs] = [await settledMs("code", NEVER_RUN, 5000), await settledMs("data", NEVER_READ, 20_000)];

const mixed = await kernel("--target", "code=100,stack=800,data=6000,register=60");
const mixedOnce = await kernel("--target", "code=1,stack=1,data=1,register=1");
const real = activated(mixed.runs);
const unused = mixed.runs.filter(({ outcome }) => outcome === "NOT_ACTIVATED");
const spent = mixed.cpuMs - mixedOnce.cpuMs - sum(unused.map(({ target }) => (target === "code" ? codeMs : dataMs)));
const each = spent / (real.length - activated(mixedOnce.runs).length);
check(`an activated run (${each.toFixed(0)} ms, over ${real.length}), in those`, each / unit, {
  atLeast: 0,
  atMost: 1.5,
});

const narrowed = [...SAMPLE, "--range", "_stext-_etext", ...BUSY_DATA, "--function", "*pipe*"];
const [traced, run] = [await kernel(...narrowed), await kernel(...narrowed, "--no-shortcuts")];
const agreeing = traced.runs.filter((one, index) => isDeepStrictEqual(one, run.runs[index]));
check(`records equal with --no-shortcuts (${activated(run.runs).length} activated)`, agreeing.length, { atLeast: 500 });

let repeated = 0;
const step = Math.floor(real.length / REPLAYS);
for (const { index } of real.filter((_, place) => place % step === 0).slice(0, REPLAYS)) {
  const { original, replayed } = await replay(mixed.dir, index);
  if (isDeepStrictEqual(original, JSON.parse(JSON.stringify(replayed)))) repeated++;
}
check("replays whose whole record is the same", repeated, { atLeast: REPLAYS });
