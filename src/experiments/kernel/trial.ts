import type { Fault, Norm, Plan, Verdict } from "../../schemas/kernel.js";
import { sum } from "../../stats/sum.js";
import { CAUSE } from "./arch/causes.js";
import { Rejoiner } from "./checkpoints.js";
import { readConsole } from "./console.js";
import { NO_LATENCIES, type Since } from "./crash.js";
import { withDisk } from "./disk/after-run.js";
import { INTACT } from "./disk/verdict.js";
import { STOPS } from "./guest/boot.js";
import { AccessInjector } from "./injectors/access.js";
import { CacheInjector } from "./injectors/cache.js";
import { settledRecord } from "./injectors/describe.js";
import type { Injector } from "./injectors/injector.js";
import { RegisterInjector } from "./injectors/register.js";
import { TriggeredInjector } from "./injectors/triggered.js";
import { UseOvertaken, WatchedInjector } from "./injectors/watched.js";
import { judgeFinished } from "./judge.js";
import { type Allowance, limitsOf } from "./limits.js";
import { isSettled } from "./plan.js";
import { MachineLost } from "./qemu/inbox.js";
import type { Checkpoint } from "./qemu/machine.js";
import { type KernelResult, locationOf } from "./record.js";
import { type RunLoopParts, runToGoal, stuckCore } from "./run-loop.js";
import type { Session } from "./session.js";
import type { Testbed } from "./testbed.js";

/** What --no-flip makes of a fault. */
function harmless(fault: Fault): Fault {
  if (fault.target === "register") return { ...fault, keep: "-1", flip: "0" };
  return { ...fault, keep: fault.keep.replaceAll(/./g, "f"), flip: fault.flip.replaceAll(/./g, "0") };
}

export function injectorsOf(
  session: Session,
  { faults }: Plan,
  { staysForGdb = false, trustsTrace = false },
): Injector[] {
  const { flip, cpus, pipeline, icache, onAccess } = session.testbed.spec;
  return (flip ? faults : faults.map(harmless)).map((fault) => {
    if (fault.target === "register") return new RegisterInjector(session, fault);
    if (fault.target === "code" && icache) return new CacheInjector(session, fault);
    if (fault.target !== "code" && onAccess) return new AccessInjector(session, fault);
    if (fault.target !== "code" || (cpus === 1 && !pipeline)) return new WatchedInjector(session, fault, trustsTrace);
    return new TriggeredInjector(session, fault, pipeline && !staysForGdb);
  });
}

/** Undefined if the run has to be made. */
export function settled(testbed: Testbed, plan: Plan): KernelResult | undefined {
  const [fault] = plan.faults;
  if (!fault || fault.target === "register" || !isSettled(testbed.spec, plan)) return undefined;
  const record = settledRecord(testbed, fault);
  const outcome = record.before === record.after ? "NO_INJECTION" : "NOT_ACTIVATED";
  return {
    outcome,
    faults: [record],
    ...(testbed.disk && { disk: INTACT }),
    console: "",
    remark: "settled by the trace",
  };
}

function earliest(all: (number[] | undefined)[]): Since {
  return all.filter((times) => times !== undefined).sort((a, b) => sum(a) - sum(b))[0];
}

async function pass(parts: RunLoopParts, { results }: Norm): Promise<Verdict> {
  const { machine, testbed } = parts.session;
  const failure = await runToGoal(parts);
  if (failure) return failure;
  if (parts.isOver?.()) return { outcome: "NOT_MANIFESTED" };
  const { death, warning } = readConsole(machine.console(), testbed.arch);
  const verdict = judgeFinished(testbed.mailbox.report(machine.ram), results, warning ?? death?.headline);
  return verdict.outcome === "HANG" ? { ...verdict, hang: await stuckCore(parts.session) } : verdict;
}

function remarkOn(cpuMs: number, startTime: number, hasRejoined: boolean): string {
  const parts = [`${cpuMs} ms`, startTime > 0 && `from a checkpoint at ${startTime}`, hasRejoined && "rejoined"];
  return parts.filter(Boolean).join(", ");
}

async function runTrial(
  session: Session,
  injectors: Injector[],
  norm: Norm,
  allowance: Allowance,
  checkpoints: readonly Checkpoint[],
): Promise<KernelResult> {
  const { machine, testbed } = session;
  const [startMs, startTime] = [machine.cpuMs(), machine.probe.time(0)];
  const activation = (): Since => earliest(injectors.map((injector) => injector.activatedAt()));
  const since = (): Since => activation() ?? earliest(injectors.map((injector) => injector.blame?.()));
  const parts = { session, limits: limitsOf(session, norm, allowance), goal: STOPS.done, since };
  const rejoiner = new Rejoiner(session, checkpoints, injectors);
  const inside = await pass({ ...parts, handlers: [...injectors, rejoiner], isOver: () => rejoiner.hasRejoined }, norm);
  const verdict = withDisk(session, inside, norm, rejoiner.hasRejoined);

  const isClean = verdict.outcome === "NOT_MANIFESTED";
  if (!isClean && !injectors.some(({ isMade }) => isMade)) {
    throw new MachineLost("erred", `before any fault was made: ${verdict.detail}`);
  }
  const isUsual = isClean && (!norm.isExact || rejoiner.hasRejoined || machine.probe.time(0) === norm.times[0]);
  const isActivated = (isUsual ? activation() : since()) !== undefined;
  const faults = injectors.map((injector) => injector.record());
  const result = (more: Partial<KernelResult>): KernelResult => ({
    ...verdict,
    faults,
    console: machine.console(),
    remark: remarkOn(machine.cpuMs() - startMs, startTime, rejoiner.hasRejoined),
    ...more,
  });

  if (isClean && faults.every(({ before, after }) => before === null || (before === after && testbed.spec.flip))) {
    return result({ outcome: "NO_INJECTION", detail: "nothing changed" });
  }
  const outcome = isActivated ? verdict.outcome : "NOT_ACTIVATED";
  if (machine.cpus === 1 || !isClean) return result({ outcome });

  for (const [index, fault] of faults.entries())
    fault.latent = testbed.spec.flip && (injectors[index]?.isInMemory?.() ?? false);
  if (!faults.some(({ latent }) => latent)) return result({ outcome });
  // The second pass asks what the latent faults do, so no other may be made in it.
  for (const injector of injectors) if (!injector.isMade) await injector.withdraw?.();
  const limits = limitsOf(session, norm, allowance, Math.max(...session.times()));
  return result({ outcome, second_pass: await pass({ ...parts, handlers: [], limits, goal: STOPS.again }, norm) });
}

/** Undefined unless the fault can be to blame. */
function resultOfLoss(session: Session, injectors: Injector[], norm: Norm, loss: unknown): KernelResult | undefined {
  const { machine, testbed } = session;
  if (
    !(loss instanceof MachineLost) ||
    !["aborted", "froze"].includes(loss.how) ||
    !injectors.some(({ isMade }) => isMade)
  )
    return undefined;
  if (!injectors.some((injector) => injector.activatedAt())) for (const injector of injectors) injector.blame?.();
  const faults = injectors.map((injector) => injector.record());
  const told = {
    ...withDisk(session, { outcome: "HANG" }, norm),
    detail: loss.message,
    faults,
    console: machine.console(),
    remark: "at every try",
  };
  if (loss.how === "froze") return told;
  const unknown = { cpu: null, ...locationOf([], testbed.symbols), ...NO_LATENCIES };
  return { ...told, outcome: "CRASH", crash: { cause: CAUSE.beyondEmulation, ...unknown } };
}

/** One real run. A fault that is the end of QEMU at every try is among the worst, and must not leave the rates. */
export async function reallyRun(
  testbed: Testbed,
  plan: Plan,
  norm: Norm,
  allowance: Allowance,
  trustsTrace = testbed.spec.shortcuts,
): Promise<KernelResult> {
  const losses: (KernelResult | undefined)[] = [];
  // A control is to show what a whole run does, and damaged code stays damaged.
  const canRejoin = testbed.spec.flip && (plan.target !== "code" || testbed.spec.pipeline);
  const attempt = (session: Session, checkpoints: readonly Checkpoint[]): Promise<KernelResult> => {
    const injectors = injectorsOf(session, plan, { trustsTrace });
    return runTrial(session, injectors, norm, allowance, canRejoin ? checkpoints : []).catch((error: unknown) => {
      losses.push(resultOfLoss(session, injectors, norm, error));
      throw error;
    });
  };
  const faults = trustsTrace ? plan.faults : plan.faults.map((fault) => ({ ...fault, forecast: undefined }));
  return testbed.inSessionBefore(faults, norm, attempt).catch((error: unknown) => {
    if (error instanceof UseOvertaken) return reallyRun(testbed, plan, norm, allowance, false);
    const [result] = losses;
    if (result && losses.length > 1 && losses.every((each) => each?.outcome === result.outcome)) return result;
    throw error;
  });
}
