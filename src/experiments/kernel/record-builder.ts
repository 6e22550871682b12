import type { Attempt, RunReport } from "../../campaign/experiment.js";
import type { KernelSpec, Plan } from "../../schemas/kernel.js";
import { bucketOf, decadeOf, encodeLatentCount, encodePair, FACETS } from "../../schemas/kernel-facets.js";
import type { KernelResult } from "./record.js";
import type { KernelShapes } from "./spec.js";

/** A register's fault has no activation, and counts once it is made. */
function usedOf(faults: KernelResult["faults"]): KernelResult["faults"] {
  return faults.filter(({ activation, before }) => activation !== null && before !== null);
}

function crashFacets({ target }: Plan, { crash, faults }: KernelResult): Record<string, string> {
  if (!crash) return {};
  const { cause, latency, exception_latency, detection_latency = null, subsystem } = crash;
  const used = usedOf(faults);
  const from = used.length === 1 ? used[0]?.subsystem : undefined;
  return {
    [FACETS.crashCause(target)]: cause,
    ...(latency !== null && { [FACETS.latency("crash handler", target)]: decadeOf(latency) }),
    ...(exception_latency !== null && { [FACETS.latency("first exception", target)]: decadeOf(exception_latency) }),
    ...(detection_latency !== null && { [FACETS.latency("detection", target)]: bucketOf(detection_latency) }),
    ...(from && subsystem && { [FACETS.subsystems]: encodePair({ fault: from, crash: subsystem }) }),
  };
}

/** Of a run that ended well, with faults that can stay in memory. */
function latentFacets({ target }: Plan, { faults, second_pass }: KernelResult): Record<string, string> {
  const made = faults.filter(
    ({ before, activation, trigger }) => before !== null && trigger !== null && (target !== "code" || activation),
  );
  const latent = made.filter((fault) => fault.latent);
  return {
    [FACETS.latentFaults(target)]: encodeLatentCount({ latent: latent.length, made: made.length }),
    ...(second_pass && { [FACETS.secondPass(target)]: second_pass.outcome }),
  };
}

/** A crash is put down to a core's fault only where no other fault was activated. */
function coreFacets({ pipeline }: KernelSpec, plan: Plan, result: KernelResult): Record<string, string> {
  const { target } = plan;
  const { faults, crash, outcome } = result;
  const [only, ...others] = usedOf(faults);
  const isTraceable = only && others.length === 0 && crash && crash.cpu !== null;
  const isUnnoticed = outcome === "NOT_ACTIVATED" || outcome === "NOT_MANIFESTED";
  const canStay = target !== "register" && !(target === "code" && pipeline);
  return {
    [FACETS.faultyCores(target)]: String(plan.faults.length),
    ...(isTraceable && { [FACETS.cores(target)]: encodePair({ fault: `${only.cpu}`, crash: `${crash.cpu}` }) }),
    ...(isUnnoticed && canStay && latentFacets(plan, result)),
  };
}

export function reportOf(spec: KernelSpec, plan: Plan, attempt: Attempt<KernelShapes>): RunReport<KernelShapes> {
  const { target } = plan;
  if (attempt.kind === "failed") {
    return {
      outcome: "ERROR",
      record: { target, faults: [], detail: attempt.reason },
      facets: { [FACETS.target]: target },
      files: [],
    };
  }
  const result = attempt.result;
  const { outcome, console, remark, ...record } = result;
  const register = result.faults.length === 1 ? result.faults[0]?.register : undefined;
  return {
    outcome,
    record: { target, ...record },
    facets: {
      [FACETS.target]: target,
      ...(register && { [FACETS.register]: register }),
      ...(result.disk && { [FACETS.disk]: result.disk.state }),
      ...crashFacets(plan, result),
      ...(spec.cpus > 1 && coreFacets(spec, plan, result)),
    },
    files: console === "" ? [] : [{ path: "console.txt", data: console }],
    remark,
  };
}
