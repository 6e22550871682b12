import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import Database from "better-sqlite3";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { profileKey } from "../../dist/campaign/profiles.js";
import { workDone } from "../../dist/campaign/scheduler.js";
import { rngFor } from "../../dist/campaign/seeds.js";
import { Store } from "../../dist/campaign/store.js";
import { debianKernel } from "../../dist/experiments/kernel/guest/debian-kernel.js";
import { planRun } from "../../dist/experiments/kernel/plan.js";
import { stagesOf } from "../../dist/experiments/kernel/stages.js";
import { toSpec } from "../../dist/suites/kernel/options.js";
import { newPath } from "../support/folders.ts";
import { fileOf } from "../support/inject.ts";
import { kernel, refused, workerOf } from "../support/kernel.ts";
import { descendants, exported, startUpset, stillAlive, upset } from "../support/upset.ts";

const MIXED = ["--target", "code=8,stack=12,data=8,register=8", "--range", "pipe_write", "--range", "jiffies"];
const WRITTEN = ["--range", "jiffies_seq", "--range", "last_jiffies_update"];
let reference;

beforeAll(async () => {
  reference = await kernel([...MIXED, ...WRITTEN]);
});

function qemusOf(child) {
  return descendants(child.pid).filter(({ command }) => /qemu-system.*-kernel/s.test(command));
}

test("it prints the paper's tables, and says what latency is counted in", () => {
  const { stdout, summary, dir } = reference;
  for (const part of ["Activation and outcomes", "not applicable", "Crash causes", "not cycles"]) {
    expect(stdout).toContain(part);
  }
  expect(stdout.trimEnd().split("\n").length).toBeLessThanOrEqual(40);
  expect(Object.keys(summary.spread.target).sort()).toEqual(["code", "data", "register", "stack"]);
  expect(summary).toMatchObject({ repeatable: true, runs_counted: 36, outcome_counts: { ERROR: 0 } });
  expect(readFileSync(join(dir, "profile.tsv"), "utf8")).toMatch(/^\d+\ttarget\tpipe_write$/m);
});

test("each fault changes exactly one bit", () => {
  for (const { before, after } of reference.runs.flatMap(({ faults }) => faults)) {
    expect((BigInt(before) ^ BigInt(after)).toString(2)).toMatch(/^10*$/);
  }
});

describe("plans from the campaign's profile", () => {
  const stored = () => {
    using store = Store.openToRead(reference.dir);
    const { guest, spec } = store.header.baseline;
    return { spec, profile: store.profile(profileKey({ guest, spec })).profile };
  };

  test("have exactly the user's mask, in the order of memory", () => {
    const { spec, profile } = stored();
    const masked = { ...spec, mask: "0x8100", targets: spec.targets.map(({ name }) => ({ name })) };
    const fitting = { ...profile, code: profile.code.filter(([, length]) => length >= 2) };
    const flips = Array.from({ length: 40 }, (_, index) => planRun(masked, fitting, index, rngFor(index)).faults[0]);
    const expected = { code: /^0081(00)*$/, stack: /^81$/, data: /^81$/, register: /^0x8100$/ };
    for (const { target, flip } of flips) expect(flip).toMatch(expected[target]);
    expect(flips.filter(({ target }) => target === "stack").map(({ place }) => place.physical % 8)).toEqual(
      Array(10).fill(1),
    );
  });

  test("weigh the time left by the runs that have to be made", () => {
    const { spec, profile } = stored();
    const targets = [
      { name: "stack", runs: 900 },
      { name: "register", runs: 100 },
    ];
    const stages = stagesOf({ ...spec, targets }, profile);
    // One stack fault in twenty is used, so nine tenths of the runs are a third of the work.
    expect(workDone(stages, 0.9)).toBeGreaterThan(0.2);
    expect(workDone(stages, 0.9)).toBeLessThan(0.5);
    expect([workDone(stages, 0), workDone(stages, 1)]).toEqual([0, 1]);
  });
});

test.each([
  [{ target: "code", arch: "arm64", mask: "1ffffffff" }, "wider than any instruction of arm64"],
  [{ target: "register", register: ["dr6"], mask: "0x10000" }, "wider than dr6"],
  [{ target: "register", arch: "ppc", plant: "sr0=100000000" }, "wider than sr0"],
  [{ target: "code", mask: "0" }, "at least one bit"],
  [{ target: "code", mask: "1", bits: 2 }, "exclude each other"],
  [{ target: "code", icache: true }, "needs --cpus 2"],
  [{ target: "code", onAccess: true }, "--on-access is for --target data or stack"],
])("%j is refused with no guest", (options, reason) => {
  expect(() => toSpec(options)).toThrow(reason);
});

test("with no shortcuts, the records are the same, latencies and all", async () => {
  const activations = new Set(reference.runs.map(({ faults }) => faults[0].activation));
  expect([...activations]).toEqual(expect.arrayContaining([null, "executed", "read", "written"]));
  expect(readFileSync(join(reference.dir, "runner.log"), "utf8")).toMatch(/from a checkpoint at \d+, rejoined/);
  const slow = await kernel([...MIXED, ...WRITTEN, "--no-shortcuts"]);
  expect(slow.stderr).toMatch(/afresh for every run.*--no-shortcuts/);
  expect(slow.runs).toEqual(reference.runs);
});

test("a replay repeats a crash to the instruction", async () => {
  const { index, crash } = reference.runs.find(({ outcome }) => outcome === "CRASH");
  const { stdout, status } = await upset(["replay", reference.dir, index]);
  expect(status).toBe(0);
  expect(stdout).toContain(`${crash.latency} instructions to the crash handler`);
});

describe("a control, with --subsystem and --bits", () => {
  let control;
  beforeAll(async () => {
    control = await kernel(["--target", "all", "--runs", 16, "--no-flip", "--subsystem", "mm", "--bits", 3]);
  });

  test("has only clean runs", () => {
    expect(new Set(control.runs.map(({ outcome }) => outcome))).toEqual(new Set(["NOT_ACTIVATED", "NOT_MANIFESTED"]));
  });

  test("plans faults in that subsystem's code, with a mask that wide", async () => {
    expect(control.stderr).toMatch(/code faults are drawn from \d+ instructions/);
    const worker = workerOf(control.dir, { flip: true });
    onTestFinished(() => worker.testbed.release());
    const inCode = control.runs.filter(({ target }) => target === "code");
    expect(inCode).toHaveLength(4);
    for (const { plan } of inCode) {
      const [{ subsystem, before, after }] = (await worker.run(...plan.faults)).faults;
      expect(subsystem).toBe("mm");
      expect((BigInt(before) ^ BigInt(after)).toString(2).replaceAll("0", "")).toBe("111");
    }
  });
});

test("a QEMU that dies, and one that freezes, is replaced, and none is left behind", async () => {
  const dir = newPath();
  mkdirSync(dir);
  copyFileSync(join(reference.dir, "campaign.db"), join(dir, "campaign.db"));
  new Database(join(dir, "campaign.db")).exec("DELETE FROM runs; UPDATE campaign SET findings = NULL").close();
  const { child, done } = startUpset(["resume", dir, "-j", 1]);
  const seen = [];
  for (const signal of ["SIGKILL", "SIGSTOP"]) {
    const isNew = ({ pid }) => !seen.includes(pid);
    while (!qemusOf(child).some(isNew)) await setTimeout(50);
    await setTimeout(200);
    const { pid } = qemusOf(child).find(isNew);
    seen.push(pid);
    process.kill(pid, signal);
  }
  expect((await done).status).toBe(0);
  expect(await exported(dir)).toEqual(reference.runs);
  expect(stillAlive(seen)).toEqual([]);
});

test("QEMU dies with an upset that is killed", async () => {
  const { child, done } = startUpset(["kernel", "--target", "code", "--no-sandbox", "-j", 1, "--out", newPath()]);
  while (qemusOf(child).length === 0) await setTimeout(20);
  const pids = qemusOf(child).map(({ pid }) => pid);
  child.kill("SIGKILL");
  await done;
  await expect.poll(() => stillAlive(pids), { timeout: 10_000 }).toEqual([]);
});

test("a kernel that does not boot is refused, with the end of its console", async () => {
  const image = readFileSync(await debianKernel("linux-image-cloud-amd64", {}));
  const cutShort = fileOf("image", image.subarray(0, image.length / 2));
  expect(await refused(["--target", "code", "--kernel", cutShort])).toMatch(
    /does not boot[\s\S]*The end of its console:\n./,
  );
  expect(await refused(["--target", "code", "--kernel", fileOf("image", "no kernel")])).toContain("does not boot");
});

test.each([
  [["--target", "heap"], "--target must be code, stack, data, register or all"],
  [["--target", "code=5,data"], "the runs of every target, or of none"],
  [["--target", "data", "--function", "f"], "--function is for --target code"],
  [["--target", "code", "--cpus", 2, "--fault-cpus", "0,2"], "cores from 0 to 1"],
  [["--target", "code", "--arch", "ppc", "--cpus", 2], "has a single processor"],
  [["--target", "code", "--vmlinux", "/bin/sh"], "has no symbols of a kernel"],
  [["--target", "data", "--plant", "pipe_write=00"], "needs --target code"],
  [["--target", "code", "--function", "pipe_wirte"], "Near it: pipe_write"],
  [["--target", "register", "--register", "cr5"], "has no system register cr5"],
  [["--target", "data", "--mask", "10000000000000000"], "wider than a word of x86_64"],
])("%j is refused", async (args, reason) => {
  expect(await refused(args)).toContain(reason);
});
