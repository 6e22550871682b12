import { join } from "node:path";
import { UsageError } from "../../host/errors.js";
import { runGdb } from "../../host/gdb.js";
import { assertMet } from "../../host/requirements.js";
import type { Baseline, Plan } from "../../schemas/kernel.js";
import { STOPS } from "./guest/boot.js";
import { limitsOf } from "./limits.js";
import { runToGoal, type StopHandler } from "./run-loop.js";
import type { Session } from "./session.js";
import { injectorsOf } from "./trial.js";

class Arrived extends Error {}

/** Stops the guest as soon as one of the faults has been made. */
async function runToFault(session: Session, plan: Plan, { norm }: Baseline): Promise<number> {
  const injectors = injectorsOf(session, plan, { staysForGdb: true });
  const onceMade: StopHandler = {
    nextStop: () => undefined,
    onStop: async () => {
      if (injectors.some(({ isMade }) => isMade)) throw new Arrived();
      return false;
    },
  };
  const parts = { session, handlers: [...injectors, onceMade], limits: limitsOf(session, norm, {}), goal: STOPS.done };
  try {
    await runToGoal({ ...parts, since: () => undefined });
  } catch (error) {
    if (error instanceof Arrived) return injectors.findIndex(({ isMade }) => isMade);
    throw error;
  }
  throw new UsageError("this run never comes to its fault");
}

/** Gives the guest to gdb on this terminal: at the instruction that uses the fault, or else just after the flip. */
export async function debugRun(session: Session, plan: Plan, baseline: Baseline, scratch: string): Promise<void> {
  const { machine, testbed, memory } = session;
  const { gdb } = testbed.arch;
  assertMet([gdb]);
  const fault = plan.faults[await runToFault(session, plan, baseline)] as Plan["faults"][number];

  machine.probe.letGo();
  await machine.gdb.setBreakpoints([]);
  const firstUse = fault.target === "register" ? undefined : fault.forecast;
  if (firstUse && !testbed.spec.pipeline) {
    machine.probe.holdAt(0, firstUse.blockTime);
    while (machine.probe.time(0) < firstUse.blockTime) await machine.resume();
    machine.probe.holdAt(0, Infinity);
    while (machine.probe.time(0) < firstUse.time) await machine.step(0);
  }
  const chain = (await session.callChain(fault.cpu)).map(
    ({ pc, isReturn }) => `  in ${memory.symbols.describe(pc, isReturn)}\n`,
  );
  process.stderr.write(`The guest is stopped, with the fault in it.\n${chain.join("")}`);
  await machine.gdb.close();

  const socket = join(scratch, "gdb");
  await machine.qmp.human(`gdbserver unix:${socket},server=on,wait=off`);
  const commands = [
    `set endian ${testbed.arch.isBigEndian ? "big" : "little"}`,
    `target remote ${socket}`,
    `thread ${fault.cpu + 1}`,
    "x/i $pc",
  ];
  const symbols = baseline.guest.vmlinux === undefined ? [] : [baseline.guest.vmlinux];
  runGdb(gdb, symbols, commands);
}
