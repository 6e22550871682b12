// Whether the rarer kinds of kernel fault, and the other architectures, give the same records with no shortcuts.
import { isDeepStrictEqual } from "node:util";
import { replay } from "../dist/index.js";
import { activated, kernelCampaign } from "./kernel-campaign.ts";
import { check } from "./measure.ts";

/** Runs on several cores do not repeat exactly, so a record only has to be one that comes without shortcuts too. */
const MORE_TRIES = 10;
const HIDDEN = ["idtr", "gdtr", "ldtr", "tr", "dr0", "dr6", "dr7"].flatMap((name) => ["--register", name]);
/** Data that the kernel uses again and again. */
const CLOCK = ["jiffies_64", "jiffies_seq", "tk_core"].flatMap((symbol) => ["--range", symbol]);
const CAMPAIGNS: Record<string, string[]> = {
  "x86_64-registers": ["--target", "register=50", ...HIDDEN],
  "i386-registers": ["--arch", "i386", "--target", "register=50", ...HIDDEN],
  "arm64-registers": ["--arch", "arm64", "--target", "register=100"],
  "on-access": ["--target", "data=100,stack=150", "--on-access", ...CLOCK],
  mask: ["--target", "code=30,data=20,register=20", "--mask", "81", ...CLOCK, "--range", "pipe_write"],
  icache: ["--target", "code=50", "--icache", "--cpus", "2"],
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CAMPAIGNS)) {
  const args = CAMPAIGNS[name] ?? [];
  const [quick, slow] = [await kernelCampaign(...args), await kernelCampaign(...args, "--no-shortcuts")];
  let same = 0;
  for (const [index, run] of quick.runs.entries()) {
    let other: unknown = slow.runs[index];
    if (!isDeepStrictEqual(run, other))
      console.log(`run ${index} differs:\n  ${JSON.stringify(run)}\n  ${JSON.stringify(other)}`);
    for (let tries = 0; args.includes("--cpus") && tries < MORE_TRIES && !isDeepStrictEqual(run, other); tries++) {
      other = JSON.parse(JSON.stringify((await replay(slow.dir, index)).replayed));
    }
    same += Number(isDeepStrictEqual(run, other));
  }
  check(`${name}: equal records (${activated(slow.runs).length} activated)`, same, { atLeast: slow.runs.length });
}
