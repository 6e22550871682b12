import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Experiment, Picked, PrepareContext, Prepared, RecordedRun } from "../../campaign/experiment.js";
import { groupRuns } from "../../campaign/findings.js";
import type { Sharing } from "../../campaign/manifest.js";
import type { VariantPool } from "../../campaign/profiles.js";
import type { BuildCache } from "../../campaign/restore.js";
import { UsageError } from "../../host/errors.js";
import { plural } from "../../host/plural.js";
import { findOnPath } from "../../host/program-path.js";
import { program, type Requirement } from "../../host/requirements.js";
import type { Finding } from "../../schemas/campaign.js";
import type { KernelSpec } from "../../schemas/kernel.js";
import { OUTCOMES } from "../../schemas/kernel-outcomes.js";
import { sum } from "../../stats/sum.js";
import { ARCHITECTURES } from "./arch/architectures.js";
import { E2FSPROGS } from "./disk/e2fsprogs.js";
import { GUEST_FILES } from "./guest/boot.js";
import { readyGuest } from "./guest/guest.js";
import { builtPlugin } from "./guest/programs.js";
import { SOURCE_BUILD_REQUIREMENTS } from "./guest/source-kernel.js";
import { planRun } from "./plan.js";
import { whyNoInternals } from "./qemu/internals.js";
import { whyNotInPlace } from "./qemu/restorer.js";
import { reportOf } from "./record-builder.js";
import { wantedRegisters } from "./registers.js";
import { KernelRunner } from "./runner.js";
import type { KernelShapes, Profile } from "./spec.js";
import { stagesOf } from "./stages.js";

/** Large enough that settled runs cost little, and small enough that workers end together. */
const BATCH = 16;

export function kernelRequirements({ arch, setup }: Pick<KernelSpec, "arch" | "setup">): Requirement[] {
  const all = [
    ...ARCHITECTURES[arch].requirements,
    program("gcc", "gcc", "to build upset's plugin for QEMU"),
    program("qemu-img", "qemu-utils", "to save the guest"),
    program("nm", "binutils", "symbols"),
    ...(setup?.disk ? [E2FSPROGS] : []),
  ];
  return all.filter(({ name }, index) => all.findIndex((other) => other.name === name) === index);
}

/** What only guests other than the default need. */
export const OPTIONAL_REQUIREMENTS: Requirement[] = [
  E2FSPROGS,
  ...Object.values(ARCHITECTURES)
    .filter(({ debianKernel }) => debianKernel === undefined)
    .flatMap(({ name, requirements }) => requirements.map((each) => ({ ...each, purpose: `--arch ${name} only` }))),
  ...SOURCE_BUILD_REQUIREMENTS.map((each) => ({ ...each, purpose: "upset kernel build only" })),
];

function profileLines({ norm, functions, code }: Profile): string[] {
  const [all, inKernel] = [sum(norm.times), sum(norm.kernelTimes)];
  const targets = functions.filter(({ isTarget }) => isTarget).map(({ instructions }) => instructions);
  const share = (100 * sum(targets)) / sum(functions.map(({ instructions }) => instructions));
  const functionsRun = plural(targets.length, "function that runs", "functions that run");
  const running = `${functionsRun}, ${share.toFixed(1)}% of the kernel's execution`;
  return [
    `the workload executes ${all} instructions, ${inKernel} of them in ${functions.length} functions of the kernel`,
    ...(code.length > 0 ? [`code faults are drawn from ${plural(code.length, "instruction")}; ${running}`] : []),
  ];
}

function doWithoutInternals(spec: KernelSpec, why: string, { log }: PrepareContext<KernelShapes>): void {
  if (spec.icache) throw new UsageError(`--icache needs QEMU's internals, and ${why}`);
  const arch = ARCHITECTURES[spec.arch];
  const hidden = wantedRegisters(spec, arch).filter((name) => arch.hiddenRegisters?.[name]);
  if (hidden.length === 0) return;
  const lack = `${hidden.join(", ")} can be reached only through QEMU's internals, and ${why}`;
  if (spec.plant || spec.registers.length > 0) throw new UsageError(lack);
  log(`warning: some registers get no faults: ${lack}`);
}

async function prepare(spec: KernelSpec, context: PrepareContext<KernelShapes>): Promise<Prepared<KernelShapes>> {
  const arch = ARCHITECTURES[spec.arch];
  const lack = whyNoInternals(arch, await builtPlugin(context.signal));
  if (lack !== undefined) doWithoutInternals(spec, lack, context);
  const guest = await readyGuest(spec, context);
  const obstacle = whyNotInPlace(spec, arch) ?? lack;
  context.log(
    obstacle === undefined
      ? "the guest is restored in place, and QEMU keeps its translated code between runs"
      : `QEMU loads the guest and translates its code afresh for every run, which is slower: ${obstacle}`,
  );
  const { profile } = await context.profile({ guest, spec });
  const { norm } = profile;
  for (const line of profileLines(profile)) context.log(line);
  if (spec.cpus === 1 && !norm.isExact) context.log("warning: fault-free runs differ, so every fault is really run");

  const counts = spec.targets.flatMap(({ runs }) => runs ?? []);
  return {
    baseline: { guest, spec, norm },
    binaries: [findOnPath(arch.qemu) as string, join(guest.folder, GUEST_FILES.ram)],
    repeatable: norm.isExact,
    size: counts.length > 0 ? sum(counts) : undefined,
  };
}

function findingOf({ outcome, record }: RecordedRun<KernelShapes>): string | undefined {
  if (outcome !== "FAIL_SILENCE_VIOLATION" && !record.disk?.damaged) return undefined;
  const harm = record.disk?.damaged ? "a damaged disk" : outcome;
  const [fault, another] = record.faults.filter((each) => each.activation !== null && each.before !== null);
  if (another) return `${harm} from several faults`;
  return `${harm} from ${fault?.register ?? fault?.symbol?.split("+")[0] ?? fault?.function ?? "a stack"}`;
}

export const experiment: Experiment<KernelShapes> = {
  kind: "kernel",
  module: import.meta.url,
  outcomes: OUTCOMES,
  unrated: ["NO_INJECTION", "ERROR"],
  batchSize: () => BATCH,
  requirements: kernelRequirements,
  prepare,
  plan: ({ spec }, index, rng, picked) => planRun(spec, (picked as Picked<KernelShapes>).profile, index, rng),
  stages: ({ guest, spec }, profileOf) => stagesOf(spec, profileOf({ guest, spec })),
  createRunner: (context) => new KernelRunner(context),
  createRecordBuilder: (spec) => ({
    describe: async (plan, attempt) => reportOf(spec, plan, attempt),
    [Symbol.dispose]: () => {},
  }),
  finish(runs, { baseline, profile, writeFile }): Finding[] {
    const { functions } = profile({ guest: baseline.guest, spec: baseline.spec });
    const lines = functions.map(
      ({ name, instructions, isTarget }) => `${instructions}\t${isTarget ? "target" : "-"}\t${name}\n`,
    );
    writeFile({ path: "profile.tsv", data: lines.join("") });
    return groupRuns(runs, findingOf);
  },
};

/** It has one variant: the saved guest. */
export const pool: VariantPool<KernelShapes> = {
  all: ({ guest, spec }) => [{ guest, spec }],
  pick: ({ guest, spec }) => ({ guest, spec }),
};

export const sharing: Sharing<KernelShapes> = {
  fingerprint: (_baseline, profile, isRepeatable) => (isRepeatable ? profile : profile.norm.results),
};

export const cache: BuildCache<KernelShapes> = {
  async rebuild(spec, { guest }, context): Promise<void> {
    await builtPlugin(context.signal);
    if (!existsSync(guest.folder)) await readyGuest(spec, context);
  },
};
