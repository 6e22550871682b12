import { ARCHITECTURES } from "../../dist/experiments/kernel/arch/architectures.js";
import { hasSourceKernel } from "../../dist/experiments/kernel/guest/source-kernel.js";
import { campaign, refusal } from "./upset.ts";

export function kernel(args, options = {}) {
  return campaign(["--seed", 1, "-j", 1, ...args], { command: "kernel", ...options });
}

export function refused(args) {
  return refusal(args, { command: "kernel" });
}

/** The one run of a campaign with a planted fault. */
export async function planted(target, plant, args = []) {
  const result = await kernel(["--target", target, "--plant", plant, "--runs", 1, ...args]);
  return { ...result, run: result.runs[0] };
}

/** x86_64 runs Debian's kernel. The others need `upset kernel build`, which CI leaves out. */
export function isAvailable(arch) {
  return arch === "x86_64" || hasSourceKernel(ARCHITECTURES[arch]);
}
