// One worker's testbed, in this process, to see what a run leaves for the next.
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { startOf } from "../../dist/experiments/kernel/checkpoints.js";
import { writeChecked } from "../../dist/experiments/kernel/injectors/ram.js";
import { limitsOf } from "../../dist/experiments/kernel/limits.js";
import { runFaultFree } from "../../dist/experiments/kernel/profile/fault-free.js";
import { Machine } from "../../dist/experiments/kernel/qemu/machine.js";
import { runToGoal } from "../../dist/experiments/kernel/run-loop.js";
import { planted, workerOf } from "../support/kernel.ts";
import { upset } from "../support/upset.ts";

let campaign;
let worker;
let testbed;
let norm;
let pipeWrite;

beforeAll(async () => {
  campaign = await planted("register", "rsp=ffffc90004000000");
  expect(campaign.stderr).toContain("QEMU keeps its translated code");
  worker = workerOf(campaign.dir);
  ({ testbed, norm } = worker);
  [pipeWrite] = testbed.saved.physicalOfAll(["pipe_write"]);
});

afterAll(() => testbed.release());

function setRegister(register, flip, on = worker) {
  return on.run({ target: "register", cpu: 0, moment: 3_000_000, register, keep: "0x0", flip });
}

async function expectCleanRun() {
  const { times, results } = await testbed.inSession(norm, (session) => runFaultFree(session, {}));
  expect({ times, results }).toEqual({ times: norm.times, results: norm.results });
}

test("the run after a code fault is clean, and the fault is the same again after it", async () => {
  await expectCleanRun();
  const first = await worker.plant("pipe_write", "0f0b");
  expect(first).toMatchObject({ outcome: "CRASH", crash: { function: "pipe_write" } });
  await expectCleanRun();
  expect((await worker.plant("pipe_write", "0f0b")).crash).toEqual(first.crash);
});

test("so is the run after code was changed with no watch on it, as by a wild write", async () => {
  const damaged = testbed.inSession(norm, async (session) => {
    await writeChecked(session.machine, pipeWrite, Buffer.from("0f0b", "hex"));
    return runFaultFree(session, {}).catch(({ message }) => message);
  });
  expect(await damaged).toContain("invalid opcode");
  await expectCleanRun();
});

test("a restore puts back every byte, also after a run from a checkpoint", async () => {
  const remarks = [];
  for (let run = 0; run < 3; run++) remarks.push((await setRegister("gs_base", "0x1000")).remark);
  expect(remarks.at(-1)).toContain("from a checkpoint");
  await testbed.inSession(norm, async ({ machine }) => {
    const expected = Buffer.from(testbed.saved.ram);
    testbed.mailbox.order(expected, norm.limitMs, true);
    expect(expected.equals(machine.ram)).toBe(true);
  });
});

test("a triple fault is a crash, and the next run in the same QEMU is sound", async () => {
  expect(await setRegister("cr3", "0x0")).toMatchObject({
    outcome: "CRASH",
    crash: { cause: "triple fault", latency: 0 },
  });
  await expectCleanRun();
});

test("dr0 and dr7 together make a breakpoint, which the processor takes and the next run lacks", async () => {
  const [handler] = testbed.entriesOf(["asm_exc_debug"]);
  const stop = await testbed.inSession(norm, async (session) => {
    await session.machine.setRegister(0, "dr0", testbed.symbols.need("pipe_write"));
    await session.machine.setRegister(0, "dr7", 0x402n);
    await session.machine.gdb.setBreakpoints([handler, testbed.symbols.need("upset_done")]);
    await session.machine.resume();
    const from = session.memory.word((await session.frame(0)).sp);
    return { pc: await session.pc(0), from, hit: (await session.machine.register(0, "dr6")) & 0xfn };
  });
  expect(stop).toEqual({ pc: handler, from: testbed.symbols.need("pipe_write"), hit: 1n });
  await expectCleanRun();
});

test("a stack pointer outside its stack is a stack overflow, though the kernel says only double fault", async () => {
  expect(campaign.run).toMatchObject({
    faults: [{ register: "rsp", after: "0xffffc90004000000" }],
    crash: { cause: "stack overflow" },
  });

  const input = "p/x $rsp\nquit\n";
  expect((await upset(["replay", campaign.dir, 0, "--gdb"], { input })).stdout).toContain("$1 = 0xffffc90004000000");
});

test("a wait with interrupts off is a hang long before the limit, but a delay is none", async () => {
  const [forever, countdown] = ["faf390ebfc", "9cfab9a0860100f390e2fc9db800040000c3"];
  const stuck = await testbed.inSession(norm, async (session) => {
    await writeChecked(session.machine, pipeWrite, Buffer.from(forever, "hex"));
    const parts = { session, handlers: [], limits: limitsOf(session, norm, {}), goal: "upset_done", since: () => {} };
    return { ...(await runToGoal(parts)), time: session.times()[0] };
  });
  expect(stuck).toMatchObject({ outcome: "HANG", hang: { function: "pipe_write" } });
  expect(stuck.time).toBeLessThan(norm.times[0]);
  // With the delay in place of pipe_read, the workload gets to see that its data is wrong.
  expect((await worker.plant("pipe_read", countdown)).detail).toContain("pipes: wrong data");
});

test("with no shortcuts, a hang that is foreseen runs on to the limit, and has the same record", async () => {
  const hangOn = async (each) => {
    const restore = vi.spyOn(Machine.prototype, "restore");
    const { outcome, detail, hang, faults } = await setRegister("gs_base", "0x1000", each);
    const time = restore.mock.contexts.at(-1).probe.time(0);
    restore.mockRestore();
    await each.testbed.release();
    return { record: { outcome, detail, hang, faults }, isAtLimit: time > 2 * norm.times[0] };
  };
  const early = await hangOn(worker);
  expect(early).toMatchObject({ record: { outcome: "HANG" }, isAtLimit: false });
  expect(await hangOn(workerOf(campaign.dir, { shortcuts: false }))).toEqual({ ...early, isAtLimit: true });
});

test("a run starts strictly before each of its faults", () => {
  const checkpoints = [100, 200, 300].map((time) => ({ time, kernelTime: time - 50 }));
  const start = (...faults) => startOf(checkpoints, faults)?.time;
  expect(start({ target: "register", moment: 151 })).toBe(200);
  expect(start({ target: "register", moment: 150 })).toBe(100);
  expect(start({ target: "stack", moment: 150, forecast: { blockTime: 301 } })).toBe(300);
  expect(start({ target: "data", moment: 250 })).toBe(200);
  expect(start({ target: "data", moment: 250 }, { target: "code", forecast: { blockTime: 200 } })).toBe(100);
  expect(start({ target: "code" })).toBeUndefined();
});
