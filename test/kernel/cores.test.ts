import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { compile } from "../support/compile.ts";
import { kernel, planted, workerOf } from "../support/kernel.ts";

const TWO = ["--cpus", 2, "--workload", compile(["-static", "guest/cores.c"]), "--workload-arg", "a b"];
/** A return in place of the first instruction. */
const NO_UMASK = "__x64_sys_umask=c3";

let inPipeline;
let worker;

beforeAll(async () => {
  const faults = ["--target", "code", "--plant", NO_UMASK, "--pipeline", "--fault-cpus", 1, "--fault-cpus", "0,1"];
  inPipeline = await kernel([...TWO, ...faults, "--runs", 2]);
  worker = workerOf(inPipeline.dir, { pipeline: false });
});

afterAll(() => worker.testbed.release());

test("a fault in one core's pipeline leaves the other running the right instruction", () => {
  const [run] = inPipeline.runs;
  expect(run).toMatchObject({ outcome: "FAIL_SILENCE_VIOLATION", wrong_copies: [1], faults: [{ activated_cpu: 1 }] });
});

test("the same fault in memory reaches both", async () => {
  const run = await worker.run(inPipeline.runs[0].plan.faults[0]);
  expect(run).toMatchObject({ wrong_copies: [0, 1], faults: [{ cpu: 1, activated_cpu: 1 }] });
});

/** The same worker, with another kind of fault until the test ends. */
function switchOn(option) {
  worker.testbed.spec[option] = true;
  onTestFinished(() => delete worker.testbed.spec[option]);
}

test("in one core's cache, it is executed by that core alone, again and again", async () => {
  switchOn("icache");
  // Each copy of the workload calls umask 4,000 times, and first checks a result at the second.
  for (const cpu of [0, 1]) {
    const run = await worker.plant("__x64_sys_umask", "c3", [cpu]);
    expect(run).toMatchObject({ wrong_copies: [cpu], faults: [{ activated_cpu: cpu, executions: 2 }] });
  }
  // Another way to write the nop that the function begins with does no harm, and so stays for all turns of both cores.
  const harmless = await worker.plant("__x64_sys_umask", "0f1f440001", [1]);
  expect(harmless).toMatchObject({ outcome: "NOT_MANIFESTED", second_pass: { outcome: "NOT_MANIFESTED" } });
  expect(harmless.faults).toMatchObject([{ executions: 4000, latent: true }]);
});

function dataFault(symbol, cpu, keep, flip) {
  const address = worker.testbed.symbols.need(symbol);
  const place = { address: `0x${address.toString(16)}`, physical: worker.testbed.saved.physical(address) };
  return { target: "data", cpu, moment: 1, place, keep, flip };
}

const noPipeMount = (cpu) => dataFault("pipe_mnt", cpu, "00".repeat(8), "00".repeat(8));

test("with --on-access, a data fault waits for its own core, and is made just after that core's access", async () => {
  switchOn("onAccess");
  const untriggered = { outcome: "NOT_ACTIVATED", faults: [{ trigger: null, latent: false }] };
  expect(await worker.run(noPipeMount(0))).toMatchObject(untriggered);
  const { faults, crash } = await worker.run(noPipeMount(1));
  expect(crash).toMatchObject({ cause: "NULL pointer", cpu: 1 });
  expect(faults).toMatchObject([{ trigger: { access: "read", at: expect.stringMatching(/^create_pipe_files/) } }]);
  expect(faults[0].call_chain[0]).not.toBe(faults[0].trigger.at);
});

test("a fault that the first pass does not trigger is not made in the second", async () => {
  switchOn("onAccess");
  const run = await worker.run(noPipeMount(0), dataFault("pipe_user_pages_soft", 1, "ff", "01"));
  expect(run).toMatchObject({
    faults: [{ trigger: null }, { latent: true }],
    second_pass: { outcome: "NOT_MANIFESTED" },
  });
});

test("an instruction that reads and writes the place triggers a fault, and does not activate it too", async () => {
  switchOn("onAccess");
  // Nothing uses this count but a fork, which adds to it in memory. The guest forks twice, and either core may do that.
  const { faults } = await worker.run(...[0, 1].map((cpu) => dataFault("total_forks", cpu, "ff", "00")));
  const activated = faults.filter(({ activation }) => activation);
  expect(activated).toMatchObject([{ trigger: { access: "written" }, activation: "read" }]);
});

test("the runs take the lists of faulty cores in turn", () => {
  expect(inPipeline.runs.map(({ faults }) => faults.map(({ cpu }) => cpu))).toEqual([[1], [0, 1]]);
});

test("a trigger that only another core hits is ignored", async () => {
  const plant = (cpus) => worker.plant("create_pipe_files", "0f0b", cpus);
  const runs = [await plant([0]), await plant([0, 1])];
  expect(runs).toMatchObject([
    { outcome: "NOT_ACTIVATED", faults: [{ cpu: 0, activation: null }] },
    { faults: [{ activation: null }, { activated_cpu: 1 }], crash: { cpu: 1, function: "create_pipe_files" } },
  ]);
});

test("a hang is put down to the core that stopped, not to the busiest", async () => {
  const run = await worker.plant("create_pipe_files", "faf4", [1]);
  expect(run).toMatchObject({ outcome: "HANG", hang: { cpu: 1, function: "create_pipe_files" } });
});

test("shared data that is damaged on one core and used on another is reported as crossing", async () => {
  const { run, summary, stdout } = await planted("data", `pipe_mnt=${"00".repeat(8)}`, [...TWO, "--fault-cpus", 0]);
  expect(run).toMatchObject({ faults: [{ cpu: 0, activated_cpu: 1 }], crash: { cause: "NULL pointer", cpu: 1 } });
  expect(run.crash.exception_latency).toBeLessThan(20);
  expect(summary.spread["core of the fault > of the crash, data"]).toMatchObject({ "0 > 1": { CRASH: 1 } });
  expect(stdout).toContain("Crashes by the core of the fault");
});

test("a fault that stays in memory gets a second pass, and a stack fault hits its core's task", async () => {
  const args = ["--target", "data=1,stack=3", "--range", "reboot_force", "--fault-cpus", "0,1"];
  const { runs, stdout } = await kernel([...args, ...TWO]);
  const latent = { activation: null, latent: true };
  expect(runs[0]).toMatchObject({ outcome: "NOT_ACTIVATED", second_pass: { outcome: "NOT_MANIFESTED" } });
  expect(runs[0].faults).toContainEqual(expect.objectContaining(latent));
  expect(runs.slice(1).flatMap(({ faults }) => faults.map(({ task }) => task))).toContain("workload");
  expect(stdout).toContain("Latent faults");
});
