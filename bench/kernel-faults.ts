// Whether the rarer kinds of kernel fault, and the other architectures, give the same records with no shortcuts.
import { isDeepStrictEqual } from "node:util";
import { activated, BUSY_DATA, kernelCampaign } from "./kernel-campaign.ts";
import { check } from "./measure.ts";

const HIDDEN = ["idtr", "gdtr", "ldtr", "tr", "dr0", "dr6", "dr7"].flatMap((name) => ["--register", name]);
const CAMPAIGNS: Record<string, string[]> = {
  "x86_64-registers": ["--target", "register=50", ...HIDDEN],
  "i386-registers": ["--arch", "i386", "--target", "register=50", ...HIDDEN],
  "arm64-registers": ["--arch", "arm64", "--target", "register=100"],
  "on-access": ["--target", "data=60,stack=40", "--on-access", ...BUSY_DATA],
  mask: ["--target", "code=30,data=20,register=20", "--mask", "81", ...BUSY_DATA, "--function", "pipe_*"],
  icache: ["--target", "code=50", "--icache", "--cpus", "2"],
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CAMPAIGNS)) {
  const args = CAMPAIGNS[name] ?? [];
  const [quick, slow] = [await kernelCampaign(...args), await kernelCampaign(...args, "--no-shortcuts")];
  const same = quick.runs.filter((run, index) => {
    if (isDeepStrictEqual(run, slow.runs[index])) return true;
    console.log(`run ${index} differs:\n  ${JSON.stringify(run)}\n  ${JSON.stringify(slow.runs[index])}`);
    return false;
  });
  check(`${name}: equal records (${activated(slow.runs).length} activated)`, same.length, {
    atLeast: slow.runs.length,
  });
}
