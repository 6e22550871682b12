import type { Breakdown, Classed } from "../../campaign/breakdowns.js";
import type { Comparing, ComparisonSettings, Measure } from "../../campaign/comparison.js";
import type { KernelSpec, Target } from "../../schemas/kernel.js";
import { bucketOf, bucketText, FACETS } from "../../schemas/kernel-facets.js";
import type { Outcome } from "../../schemas/kernel-outcomes.js";
import { ARCHITECTURES } from "./arch/architectures.js";
import { commonCause } from "./arch/causes.js";
import type { KernelShapes } from "./spec.js";

const FAILURES: Outcome[] = ["FAIL_SILENCE_VIOLATION", "CRASH", "HANG"];
const ACTIVATED: string[] = ["NOT_MANIFESTED", ...FAILURES];

/** As in the outcome table: activation among the injected, and each failure among the activated. */
function measuresOf(target: Target): Measure<KernelShapes>[] {
  const activated = { target, outcome: ACTIVATED };
  const activation: Measure<KernelShapes> = {
    name: `${target}: activated`,
    counts: ({ outcome, record }) => (record.target === target ? ACTIVATED.includes(outcome) : undefined),
    filters: { count: activated, of: { target, outcome: ["NOT_ACTIVATED", ...ACTIVATED] } },
  };
  const failures = FAILURES.map(
    (failure): Measure<KernelShapes> => ({
      name: `${target}: ${failure}`,
      outcome: failure,
      counts: (run) => (activation.counts(run) ? run.outcome === failure : undefined),
      filters: { count: { target, outcome: failure }, of: activated },
    }),
  );
  return target === "register" ? failures : [activation, ...failures];
}

function causes(scheme: string, nameOf: (cause: string) => string, note: string): Breakdown<KernelShapes> {
  return {
    ...{ title: "Crash causes", scheme, note: `Each is a share of its target's crashes.${note}` },
    classOf: ({ record: { target, crash } }) =>
      crash && { group: target, name: nameOf(crash.cause), facet: [FACETS.crashCause(target), crash.cause] },
  };
}

const COMMON_CAUSES = causes(
  "common",
  commonCause,
  " A bad access is a NULL pointer, bad paging, a bad area, a bus error or an external abort. Causes that not every architecture has are other.",
);

const LATENCIES: Breakdown<KernelShapes> = {
  title: "Latency from activation to the detection",
  note: "Each is a share of its target's crashes that have a latency. These are instructions under emulation, not cycles.",
  classOf({ record: { target, crash } }): Classed | undefined {
    const latency = crash?.detection_latency ?? undefined;
    if (latency === undefined) return undefined;
    const least = Number(bucketOf(latency));
    return {
      group: target,
      name: bucketText(least),
      rank: least,
      facet: [FACETS.latency("detection", target), String(least)],
    };
  },
};

function breakdownsOf({ arch }: KernelSpec): Breakdown<KernelShapes>[] {
  const vocabulary = ARCHITECTURES[arch].causesByConsole.map(([, cause]) => cause).join();
  return [causes(vocabulary, String, ""), COMMON_CAUSES, LATENCIES];
}

function settings(spec: KernelSpec): ComparisonSettings<KernelShapes> {
  const { bits, flip, plant, pipeline, faultCpus, setup } = spec;
  return {
    essential: {
      ...{ "--bits": bits, "--no-flip": !flip, "--plant": plant?.place, "--pipeline": pipeline },
      ...{ "--mask": spec.mask, "--icache": spec.icache ?? false, "--on-access": spec.onAccess ?? false },
      "the number of faults in a run": faultCpus.length === 0 ? [1] : faultCpus.map(({ length }) => length),
    },
    incidental: {
      ...{ "--arch": spec.arch, "--kernel": spec.kernel, "--cpus": spec.cpus, "--no-pin": !spec.pin },
      ...{ "--workload": spec.workload, "--workload-arg": spec.args, "--coverage": spec.coverage },
      ...{ "--function": spec.functions, "--range": spec.ranges, "--subsystem": spec.subsystems },
      ...{
        "--long-workload": setup?.isLong ?? false,
        "--disk": setup?.disk?.fileSystem,
        "--input": setup?.inputs ?? [],
      },
      ...{
        "--program": setup?.programs ?? [],
        "--module": setup?.modules ?? [],
        "--module-arg": setup?.moduleArgs ?? [],
      },
      "--target": spec.targets.map(({ name }) => name),
      "--fault-cpus": faultCpus,
      "--register": spec.registers,
    },
    harmful: FAILURES,
    measures: spec.targets.flatMap(({ name }) => measuresOf(name)),
    breakdowns: breakdownsOf(spec),
    weighing: { obstacle: "a kernel's faults are drawn by place, with no weights" },
  };
}

export const comparing: Comparing<KernelShapes> = { settings };
