// Reads a dead kernel from outside, by its registers and memory. Its console only adds to that.
import { UsageError } from "../../host/errors.js";
import { hex } from "../../host/hex.js";
import type { CrashRecord, Verdict } from "../../schemas/kernel.js";
import type { ChainEntry, Death, Range } from "./arch/architecture.js";
import { CAUSE } from "./arch/causes.js";
import { readConsole } from "./console.js";
import { locationOf } from "./record.js";
import type { Session } from "./session.js";

export const PANIC = "panic";
export const NO_LATENCIES = { latency: null, exception_latency: null, detection_latency: null };
/** Both an oops and a panic call it once they have printed what they know. Linux 6.12 renamed it. */
const PRINTED = ["kmsg_dump", "kmsg_dump_desc"];
const MOST_PRINTING = 10_000_000;
/** While these run, the kernel has named the next task and is still on the stack of the last. */
const SWITCHING = /^_*(schedule|switch_to|switch\b|switch_mm|context_switch)/;

/** They only announce what their caller has found. */
const ANNOUNCING = /^(panic|__stack_chk_fail)$/;

/** Each core's count of instructions when the first fault was activated. */
export type Since = readonly number[] | undefined;

function nameOf({ testbed }: Session, { pc, isReturn }: ChainEntry): string {
  return testbed.symbols.locate(pc, isReturn)?.name ?? "";
}

/** From the function that has asked for a panic. */
function beforePanic(session: Session, chain: ChainEntry[]): ChainEntry[] {
  const first = chain.findIndex((entry) => !ANNOUNCING.test(nameOf(session, entry)));
  return first < 0 ? chain : chain.slice(first);
}

function isOnItsStack(session: Session, cpu: number, sp: bigint, chain: readonly ChainEntry[]): boolean {
  const { testbed, memory } = session;
  const holds = ({ start, end }: Range): boolean => sp >= start && sp <= end;
  if (testbed.arch.otherStacks(memory, cpu).some(holds)) return true;
  try {
    const running = testbed.tasks.runningOn(cpu, memory);
    // It is then the record of the task that is damaged, and nothing can be said of the stack.
    if (!running || memory.physical(running.stack.start) === undefined || holds(running.stack)) return true;
    const isSwitching = chain.slice(0, 4).some((entry) => SWITCHING.test(nameOf(session, entry)));
    return isSwitching && testbed.tasks.all(memory).some(({ stack }) => holds(stack));
  } catch (error) {
    if (error instanceof UsageError) return true; // The kernel does not name its data.
    throw error;
  }
}

async function deathAtHandler(session: Session, cpu: number, isPanic: boolean): Promise<Death | undefined> {
  const { machine, memory, testbed } = session;
  if (isPanic) return { cause: CAUSE.panic, frame: await session.frame(cpu) };
  const register = (name: string): Promise<bigint> => machine.register(cpu, name);
  const title = memory.text(await register(testbed.arch.argumentRegisters[0]));
  return testbed.arch.deathOf({ title, saved: await register(testbed.arch.argumentRegisters[1]), register }, memory);
}

function latencies({ machine }: Session, cpu: number, since: Since, hasException: boolean): Partial<CrashRecord> {
  const start = since?.[cpu];
  if (start === undefined) return {};
  const { first, last, print } = machine.probe.exceptions(cpu);
  const exception = first ?? (hasException ? last : undefined);
  const isAfter = exception !== undefined && exception >= start;
  const now = machine.probe.time(cpu);
  // The handler of a fatal exception has decided on the crash when it begins to print, and all the rest is its report.
  const detected = hasException && print !== undefined && print >= start ? print : now;
  return {
    latency: now - start,
    exception_latency: isAfter ? exception - start : null,
    detection_latency: detected - start,
  };
}

/** Lets the kernel say what it has to say. */
async function letPrint({ machine, testbed }: Session): Promise<void> {
  machine.probe.disarmAll();
  await machine.gdb.setBreakpoints(testbed.entriesOf(PRINTED));
  for (let cpu = 0; cpu < machine.cpus; cpu++) machine.probe.holdAt(cpu, machine.probe.time(cpu) + MOST_PRINTING);
  const { why } = await machine.resume();
  if (why !== "breakpoint" || readConsole(machine.console(), testbed.arch).death) return;
  // After a double fault, Linux 6.12 holds back all that it prints until the very end of its panic.
  await machine.gdb.setBreakpoints([]);
  await machine.resume();
}

function crashed(session: Session, known: Partial<CrashRecord>, detail?: string): Verdict {
  const { death } = readConsole(session.machine.console(), session.testbed.arch);
  const printed = (death?.frames ?? []).flatMap((frame) => {
    const [name = "", offset = ""] = frame.split("+");
    const address = session.testbed.symbols.find(name);
    return address === undefined ? [] : [{ pc: address + BigInt(offset), isReturn: BigInt(offset) > 0n }];
  });
  const fromConsole = {
    cause: death?.cause ?? CAUSE.badTrap,
    cpu: null,
    ...locationOf(printed, session.testbed.symbols),
  };
  const crash = { ...fromConsole, ...NO_LATENCIES, ...known };
  return { outcome: "CRASH", detail: detail ?? death?.headline ?? crash.cause, crash };
}

/** For a core that stands at the start of a crash handler, or of `panic`. */
export async function crashAtHandler(session: Session, cpu: number, isPanic: boolean, since: Since): Promise<Verdict> {
  // A kernel can announce a fatal exception, and then panic on its way to the handler. The console then tells the cause.
  const isAnnounced = isPanic && readConsole(session.machine.console(), session.testbed.arch).death !== undefined;
  const known: Partial<CrashRecord> = { cpu, ...latencies(session, cpu, since, !isPanic || isAnnounced) };
  const death = isAnnounced ? undefined : await deathAtHandler(session, cpu, isPanic);
  if (death) {
    const chain = session.memory.callChain(death.frame);
    const isStray = !isOnItsStack(session, cpu, death.frame.sp, chain);
    const callers = isPanic ? beforePanic(session, chain) : chain;
    Object.assign(
      known,
      { cause: isStray ? CAUSE.stackOverflow : death.cause },
      locationOf(callers, session.testbed.symbols),
    );
    if (death.address !== undefined) known.address = hex(death.address);
  }
  await letPrint(session);
  return crashed(session, known);
}

/** QEMU does not say which of several cores has reset the machine. */
export async function crashByReset(session: Session, since: Since): Promise<Verdict> {
  const cause = CAUSE.tripleFault;
  if (session.machine.cpus > 1) return crashed(session, { cause }, cause);
  const place = locationOf(await session.callChain(0), session.testbed.symbols);
  const times = { ...NO_LATENCIES, ...latencies(session, 0, since, false) };
  times.exception_latency ??= times.latency;
  return crashed(session, { cause, cpu: 0, ...place, ...times }, cause);
}

/** For a guest that hangs: it may have announced its death, and got no further. */
export function crashByConsole(session: Session): Verdict | undefined {
  if (!readConsole(session.machine.console(), session.testbed.arch).death) return undefined;
  return crashed(session, session.machine.cpus === 1 ? { cpu: 0 } : {});
}
