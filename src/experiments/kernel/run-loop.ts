import type { Verdict } from "../../schemas/kernel.js";
import { crashAtHandler, crashByConsole, crashByReset, PANIC, type Since } from "./crash.js";
import type { Injector, StopRequest } from "./injectors/injector.js";
import { type Limits, RUNS_ON } from "./limits.js";
import { locationOf } from "./record.js";
import type { Session } from "./session.js";

const IDLE = /^\w*idle/;
const WAITING_FOR_CORES = /^smp_call_function/;

/** Whatever needs the guest stopped on its way to the goal. */
export type StopHandler = Pick<Injector, "nextStop" | "breakpoint" | "onStop">;

export interface RunLoopParts {
  session: Session;
  handlers: readonly StopHandler[];
  limits: Limits;
  /** The function of init's that marks the end. */
  goal: string;
  /** Asked at every stop. True ends the run as the goal does. */
  isOver?(): boolean;
  /** Asked only once the kernel has failed. */
  since(): Since;
}

function setHolds({ session: { machine }, handlers, limits }: RunLoopParts): void {
  const requests = handlers.flatMap((handler) => handler.nextStop() ?? []);
  for (let cpu = 0; cpu < machine.cpus; cpu++) {
    const own = requests.filter((request) => request.cpu === cpu);
    const earliest = (clock: keyof StopRequest): number => Math.min(...own.map((each) => each[clock] ?? Infinity));
    machine.probe.holdAt(cpu, Math.min(earliest("time"), limits.time), earliest("kernelTime"));
  }
}

/**
 * The busiest core that is in the kernel and not idle, if there is one. A core that only serves an interrupt while it
 * is idle, or waits for another's answer, comes last.
 */
export async function stuckCore(session: Session): Promise<Verdict["hang"]> {
  const cores: NonNullable<Verdict["hang"]>[] = [];
  for (const [cpu] of [...session.times().entries()].sort(([, a], [, b]) => b - a)) {
    cores.push({ cpu, ...locationOf(await session.callChain(cpu), session.testbed.symbols) });
  }
  const busy = cores.filter((core) => core.function && !core.call_chain.slice(0, 3).some((frame) => IDLE.test(frame)));
  const isBystander = (frame: string): boolean => IDLE.test(frame) || WAITING_FOR_CORES.test(frame);
  return busy.find(({ call_chain }) => !call_chain.some(isBystander)) ?? busy[0];
}

async function hangNow(session: Session, detail: string): Promise<Verdict> {
  return { outcome: "HANG", detail, hang: await stuckCore(session) };
}

/** Runs the guest until it reaches its goal, which gives undefined, or until its kernel fails. */
export async function runToGoal(parts: RunLoopParts): Promise<Verdict | undefined> {
  const { session, handlers, limits, since } = parts;
  const { machine, testbed } = session;
  const goal = testbed.symbols.need(parts.goal);
  const [panic] = testbed.entriesOf([PANIC]);
  const fatal = testbed.entriesOf([PANIC, ...testbed.arch.crashHandlers]);
  // With no shortcuts, a run goes on from where its hang is foreseen. If it does hang, the record names that place.
  let foreseen: Verdict | undefined;
  const hung = async (detail: string): Promise<Verdict> =>
    crashByConsole(session) ?? (foreseen?.detail === detail ? foreseen : await hangNow(session, detail));

  for (const handler of handlers) await handler.onStop();
  for (;;) {
    setHolds(parts);
    await machine.gdb.setBreakpoints([goal, ...fatal, ...handlers.flatMap((handler) => handler.breakpoint?.() ?? [])]);
    const stop = await machine.resume(limits.isLate);
    if (stop.why === "reset") return crashByReset(session, since());
    if (stop.why === "stalled") return hung("it executes nothing more");
    if (stop.why === "late") return hung(limits.whyLate);

    const trap = stop.why === "breakpoint" ? { cpu: stop.cpu, pc: await session.pc(stop.cpu) } : undefined;
    let isDealtWith = false;
    for (const handler of handlers) isDealtWith = (await handler.onStop(trap)) || isDealtWith;
    if (machine.isReset) return crashByReset(session, since());
    if (trap?.pc === goal || parts.isOver?.()) return undefined;
    if (trap && fatal.includes(trap.pc)) return crashAtHandler(session, trap.cpu, trap.pc === panic, since());
    // A core that has left its usual mode can meet a breakpoint at an address that its pc does not show.
    if (trap && !isDealtWith) await machine.step(trap.cpu);
    const hang = Math.max(...session.times()) >= limits.time ? "reached" : await limits.futility?.hang();
    if (hang === "reached" || (hang && testbed.spec.shortcuts)) return hung(RUNS_ON);
    if (hang) foreseen ??= await hangNow(session, RUNS_ON);
    // A guest that stops again and again is never found late while it runs.
    if (limits.isLate()) return hung(limits.whyLate);
  }
}
