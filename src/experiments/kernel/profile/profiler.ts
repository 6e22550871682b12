import { isDeepStrictEqual } from "node:util";
import type { Profiled } from "../../../campaign/experiment.js";
import { UsageError } from "../../../host/errors.js";
import { hex } from "../../../host/hex.js";
import type { Norm, Span } from "../../../schemas/kernel.js";
import { differenceOf } from "../disk/verdict.js";
import { STOPS } from "../guest/boot.js";
import { MOST_ROUTINE } from "../qemu/probe.js";
import { wantedRegisters } from "../registers.js";
import type { KernelShapes, Profile } from "../spec.js";
import type { Testbed } from "../testbed.js";
import { checkCodeNames, codeSites } from "./code-sites.js";
import { changeBetween } from "./complaints.js";
import { dataSites } from "./data-sites.js";
import { type FaultFree, type FaultFreeOptions, runFaultFree, USUAL_TIMEOUT_MS } from "./fault-free.js";
import { registerSites } from "./register-sites.js";
import { Tracer } from "./trace.js";

/** By the guest's clock, which jumps ahead while it sleeps. */
const FIRST_LIMIT_MS = 3_600_000;
const LIMIT = { factor: 3, moreMs: 2000 };
/** Tracing is several times as slow as running. */
const TRACE_SLOWDOWN = 10;
const VARYING = "A harmless fault would look like a failure. Leave out exact times, random values and process ids.";

function functionsAt(testbed: Testbed, addresses: Iterable<number>): Span[] {
  const symbols = [...addresses].flatMap((physical) => testbed.saved.functionAt(physical) ?? []);
  const sizes = new Map(symbols.map(({ address, size }) => [address, size]));
  const spans = [...sizes].flatMap(([start, size]) => testbed.saved.spansOf({ start, end: start + BigInt(size) }));
  return spans.slice(0, MOST_ROUTINE);
}

function assertSameOutput(first: FaultFree, other: FaultFree): void {
  const index = first.results.findIndex((result, cpu) => !isDeepStrictEqual(result, other.results[cpu]));
  if (index < 0) return;
  const textOf = ({ output, results }: FaultFree): string => (index === 0 && output) || (results[index]?.head ?? "");
  const change = changeBetween(textOf(first), textOf(other));
  throw new UsageError(`the workload's output differs between two runs with no fault: ${change}. ${VARYING}`);
}

function assertSameWork(first: FaultFree, other: FaultFree): void {
  assertSameOutput(first, other);
  const difference = differenceOf(other.files ?? {}, first.files ?? {});
  if (difference) throw new UsageError(`the files differ between two runs with no fault: ${difference}. ${VARYING}`);
}

function modulePagesOf({ saved }: Testbed): Pick<Profile, "modulePages"> {
  const pages = [...saved.modulePages()].map(([physical, address]) => [physical, hex(address)]);
  return pages.length === 0 ? {} : { modulePages: Object.fromEntries(pages) };
}

/** Measures the fault-free workload, and finds every place where the campaign may make a fault. */
export async function profileGuest(testbed: Testbed, timeoutMs: number | undefined): Promise<Profiled<KernelShapes>> {
  const { cpus, targets, setup, workload } = testbed.spec;
  const withStacks = targets.some(({ name }) => name === "stack");
  if (withStacks) testbed.tasks.all(testbed.saved);
  const { data, readByHardware } = dataSites(testbed);
  checkCodeNames(testbed);

  const rehearse = (rehearsal: FaultFreeOptions["rehearsal"]): Promise<FaultFree> =>
    testbed.inSession({ limitMs: FIRST_LIMIT_MS, routine: [] }, (session) =>
      runFaultFree(session, { timeoutMs, rehearsal }),
    );
  const isUsers = setup && workload;
  // Of all the runs, only this one is sure to translate its code, so it is the measure of how slow one can be.
  const first = await rehearse(isUsers ? "plain" : undefined);
  const { elapsedMs, cpuMs } = first;
  if (isUsers) assertSameWork(first, await rehearse("disturbed"));
  const orders = { limitMs: LIMIT.factor * elapsedMs + LIMIT.moreMs, routine: [] };
  const plain = await testbed.inSession(orders, async (session) => {
    const run = await runFaultFree(session, { timeoutMs });
    if (cpus > 1) assertSameOutput(run, await runFaultFree(session, { timeoutMs, goal: STOPS.again }));
    return run;
  });

  const hasMoments = cpus === 1 && (withStacks || data.length > 0);
  const { traced, tracer, executions } = await testbed.inSession(orders, async (session) => {
    const tracer = new Tracer(session, hasMoments ? (plain.times[0] as number) : 0, data, withStacks);
    const traceLimitMs = TRACE_SLOWDOWN * (timeoutMs ?? USUAL_TIMEOUT_MS);
    const traced = await runFaultFree(session, { timeoutMs: traceLimitMs, handlers: [tracer] });
    return { traced, tracer, executions: tracer.executions() };
  });
  assertSameWork(plain, traced);

  const { results, times, kernelTimes, files, hasLongWaits } = plain;
  const isExact = cpus === 1 && isDeepStrictEqual({ ...plain, cpuMs: 0 }, { ...traced, cpuMs: 0 });
  const norm: Norm = {
    ...orders,
    results,
    times,
    kernelTimes,
    routine: functionsAt(testbed, tracer.faulted),
    isExact,
    ...(files && { files }),
    ...(hasLongWaits && { hasLongWaits }),
  };
  const profile: Profile = {
    norm,
    ...codeSites(testbed, executions),
    imageBase: hex(testbed.saved.virtual(0)),
    ...modulePagesOf(testbed),
    data,
    readByHardware,
    registers: await registerSites(testbed, wantedRegisters(testbed.spec, testbed.arch), norm),
    moments: tracer.moments,
    touches: isExact ? tracer.touches : [],
  };
  return { profile, timing: { cpuMs, idleMs: 0, wallMs: cpuMs } };
}
