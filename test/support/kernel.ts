import { Store } from "../../dist/campaign/store.js";
import { ARCHITECTURES } from "../../dist/experiments/kernel/arch/architectures.js";
import { hasSourceKernel } from "../../dist/experiments/kernel/guest/source-kernel.js";
import { Testbed } from "../../dist/experiments/kernel/testbed.js";
import { reallyRun } from "../../dist/experiments/kernel/trial.js";
import { newFolder } from "./folders.ts";
import { campaign, refusal } from "./upset.ts";

export function kernel(args, options = {}) {
  return campaign(["--seed", 1, "-j", 1, ...args], { command: "kernel", ...options });
}

export function refused(args, options = {}) {
  return refusal(args, { command: "kernel", ...options });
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

/** A worker in this process, for more runs on the guest of a campaign. Another campaign would profile it again. */
export function workerOf(dir, changes = {}) {
  const { baseline } = Store.headerOf(dir);
  const { norm } = baseline;
  const testbed = new Testbed({ guest: baseline.guest, spec: { ...baseline.spec, ...changes } }, newFolder());
  const run = (...faults) => reallyRun(testbed, { target: faults[0].target, faults }, norm, {});
  return {
    testbed,
    norm,
    run,
    /** Writes these bytes over the start of a function, with a fault for each of these cores. */
    plant(name, flip, cpus = [0]) {
      const [address] = testbed.entriesOf([name]);
      const place = { address: `0x${address.toString(16)}`, physical: testbed.saved.physical(address) };
      return run(...cpus.map((cpu) => ({ target: "code", cpu, ...place, keep: "0".repeat(flip.length), flip })));
    },
  };
}
