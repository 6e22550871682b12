import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { isAvailable, planted, workerOf } from "../support/kernel.ts";
import { upset } from "../support/upset.ts";

const X86 = {
  invalid: "0f0b",
  stop: "faf4",
  give1024: "b800040000c3",
  isInvalid: "invalid instruction",
  isNull: "NULL pointer",
};
const POWERPC = { isInvalid: "illegal instruction", isNull: "bad area" };
/** A register that the gdb stub hides, a value for it, and how the manual says that the guest then ends. */
const FATAL = {
  x86_64: ["idtr", 0xfffn << 64n, { outcome: "CRASH", crash: { cause: "triple fault" } }],
  i386: ["idtr", 0x7ffn << 32n, { outcome: "CRASH", crash: { cause: "triple fault" } }],
  // The kernel's own data is no longer mapped.
  ppc: ["dbat0u", 0n, { outcome: expect.stringMatching(/CRASH|HANG/) }],
  // The handler of the next exception cannot be fetched, and neither can the handler of that.
  arm64: ["vbar_el1", 0n, { outcome: "HANG", detail: "it executes nothing more" }],
};
/** `stop` is `cli; hlt`, or a branch to itself. `give1024` returns that number and does nothing else. */
const PLANTS = {
  x86_64: { ...X86, word: 8 },
  i386: { ...X86, word: 4 },
  ppc: { ...POWERPC, word: 4, invalid: "00000000", stop: "48000000", give1024: "386004004e800020" },
  ppc64le: { ...POWERPC, word: 8, invalid: "00000000", stop: "00000048", give1024: "000460382000804e" },
  arm64: { ...X86, word: 8, invalid: "00000000", stop: "00000014", give1024: "008080d2c0035fd6" },
};

for (const [arch, plants] of Object.entries(PLANTS)) {
  const flags = ["--arch", arch];
  const title = isAvailable(arch) ? arch : `${arch} (skipped: needs upset kernel build --arch ${arch})`;

  describe.skipIf(!isAvailable(arch))(title, () => {
    let first;
    let worker;
    beforeAll(async () => {
      first = await planted("code", `pipe_write=${plants.invalid}`, flags);
      worker = workerOf(first.dir);
    });
    afterAll(() => worker.testbed.release());

    test("an invalid instruction on a hot path is named, with its place, its callers and its latency", () => {
      const { run, dir } = first;
      const place = { function: "pipe_write", subsystem: "fs" };
      expect(run).toMatchObject({
        outcome: "CRASH",
        faults: [{ ...place, cpu: 0, activation: "executed", after: `0x${plants.invalid}` }],
        crash: { ...place, cause: plants.isInvalid, cpu: 0, exception_latency: 1 },
      });
      expect(run.crash.detection_latency).toBeGreaterThan(50);
      expect(run.crash.latency).toBeGreaterThanOrEqual(run.crash.detection_latency);
      expect(run.crash.call_chain.slice(1, 3).map((frame) => frame.split("+")[0])).toEqual(["vfs_write", "ksys_write"]);
      expect(run.faults[0].call_chain).toEqual(run.crash.call_chain);
      expect(readFileSync(join(dir, "run_00000/console.txt"), "utf8")).toContain("pipe_write");
    });

    test("a cleared pointer is a NULL dereference", async () => {
      const { run } = await planted("data", `pipe_mnt=${"00".repeat(plants.word)}`, flags);
      expect(run).toMatchObject({
        outcome: "CRASH",
        faults: [{ symbol: "pipe_mnt+0x0", activation: "read", function: "create_pipe_files" }],
        crash: { cause: plants.isNull, function: "create_pipe_files" },
      });
      expect(Number(run.crash.address)).toBeLessThan(64);
      // Most of the way to the crash handler is printing, which the detection leaves out.
      expect(run.crash.detection_latency).toBeGreaterThan(run.crash.exception_latency);
      expect(run.crash.detection_latency).toBeLessThan(run.crash.latency / 4);
    });

    test("a core that stops is a hang", async () => {
      const run = await worker.plant("pipe_write", plants.stop);
      expect(run).toMatchObject({ outcome: "HANG", hang: { function: "pipe_write" } });
    });

    test("a fault in code that never runs is not activated, when it is really run", async () => {
      const unused = { outcome: "NOT_ACTIVATED", faults: [{ function: "kernel_restart", activation: null }] };
      expect(await worker.plant("kernel_restart", plants.invalid)).toMatchObject(unused);
    });

    test("a copy that is not made is a fail silence violation", async () => {
      const run = await worker.plant("pipe_read", plants.give1024);
      expect(run.outcome).toBe("FAIL_SILENCE_VIOLATION");
      expect(run.detail).toContain("pipes: wrong data");
    });

    test.runIf(arch in FATAL)(
      "a register that the stub hides takes effect, and is right again in the next run",
      async () => {
        const [register, value, ending] = FATAL[arch];
        const fault = { target: "register", cpu: 0, moment: 1000, register };
        const after = `0x${value.toString(16)}`;
        const run = await worker.run({ ...fault, keep: "0x0", flip: after });
        expect(run).toMatchObject({ ...ending, faults: [{ register, after }] });
        const next = await worker.run({ ...fault, keep: "-1", flip: "0x0" });
        expect(next).toMatchObject({ outcome: "NO_INJECTION", faults: [{ after: run.faults[0].before }] });
      },
    );

    test("gdb stops at the damaged instruction", async () => {
      const { stdout } = await upset(["replay", first.dir, 0, "--gdb"], { input: "quit\n" });
      expect(stdout).toMatch(new RegExp(`=> ${first.run.faults[0].address}\\b.*:\\s+(ud2|udf|\\.long 0x0)`));
    });

    test.runIf(arch === "arm64")("exceptions without end are a hang, found at the same place every time", async () => {
      const fault = { target: "register", cpu: 0, moment: 1000, register: "sp_el0", keep: "0x0", flip: "0x0" };
      const run = await worker.run(fault);
      expect(run).toMatchObject({ outcome: "HANG", detail: "it runs on and on" });
      expect(await worker.run(fault)).toEqual(run);
    });

    if (arch !== "x86_64") return;

    test("a stack protector's panic is placed in its caller, though the call to panic ends its function", async () => {
      const [caller, callee] = worker.testbed.entriesOf(["pipe_write", "__stack_chk_fail"]);
      const call = Buffer.of(0xe8, 0, 0, 0, 0);
      call.writeInt32LE(Number(callee - caller) - call.length, 1);
      const { crash, detail } = await worker.plant("pipe_write", call.toString("hex"));
      expect(detail).toContain("Kernel stack is corrupted in: pipe_write");
      expect(crash).toMatchObject({ cause: "kernel panic", function: "pipe_write", subsystem: "fs" });
    });

    test("a register fault that is due as the kernel returns to the program waits for the kernel", async () => {
      const moment = await worker.testbed.inSession(worker.norm, async (session) => {
        const { probe } = session.machine;
        while (probe.kernelTime(0) === 0 || (await session.pc(0)) >= worker.testbed.arch.kernelBase) {
          probe.holdAt(0, probe.time(0) + 1);
          await session.machine.resume();
        }
        return probe.kernelTime(0);
      });
      const { faults } = await worker.run({
        target: "register",
        cpu: 0,
        moment,
        register: "dr0",
        keep: "-1",
        flip: "0x1",
      });
      expect(faults).toMatchObject([{ function: expect.any(String), after: "0x1" }]);
    });

    test("one byte can regroup several instructions", async () => {
      const [fault] = (await worker.plant("pipe_write", "90")).faults;
      // The function begins with a five-byte nop, whose other four bytes now mean something else.
      expect(fault.instructions_before[0]).toMatch(/^nopl/);
      expect(fault.instructions_after.length).toBeGreaterThan(fault.instructions_before.length);
    });
  });
}
