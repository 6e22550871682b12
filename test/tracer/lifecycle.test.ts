import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { remoteSystemCall } from "../../dist/experiments/process/tracer/remote.js";
import { pause } from "../../dist/host/pause.js";
import { compile } from "../support/compile.ts";
import { trial, withTracee } from "../support/trial.ts";
import { stillAlive } from "../support/upset.ts";

test("a target inherits no ignored signal and no open file", async () => {
  const { site, inject } = await trial(compile(["clean-start.c", "expect-42.c"]));
  expect((await inject(site(), false)).exitCode).toBe(0);
});

test("a child that leaves its session is killed with the run", async () => {
  const { site, inject } = await trial(compile(["stray-child.c", "expect-42.c"]));
  const pid = Number((await inject(site(), false)).output);
  expect(pid).toBeGreaterThan(1);
  expect(stillAlive([pid])).toEqual([]);
});

test("a program's own signals reach it, and disturb neither the profile nor the flip", async () => {
  const { profile, site, inject } = await trial(compile(["signals.c", "expect-42.c"]), { targets: ["target"] });
  expect(profile.targets[0].calls[0]).toHaveLength(100);
  for (let seed = 0; seed < 30; seed++) {
    expect(await inject(site(seed))).toMatchObject({ outcome: "NO_EFFECT", change: { before: "0x0" } });
  }
});

test("threads that race for addresses get the same ones in every run", async () => {
  const { site, inject, profileOutput } = await trial(compile(["thread-addresses.c", "expect-42.c"]));
  for (let round = 0; round < 10; round++) expect((await inject(site(), false)).output).toBe(profileOutput);
});

describe("the kernel holds back the end of a first thread that has peers", () => {
  const program = compile(["thread-addresses.c", "expect-42.c"]);

  test("a run ends though it was killed before it could report its new thread", () => {
    withTracee([program], (tracee, thread) => {
      tracee.watchdog.restart({ wallMs: 10_000 });
      tracee.resume(thread);
      while (readdirSync(`/proc/${tracee.pid}/task`).length < 2) pause(1);
      process.kill(tracee.pid, "SIGKILL");
      expect(tracee.next()).toBeUndefined();
      expect(tracee.ending).toEqual({ kind: "signal", signal: "SIGKILL" });
    });
  });

  test("a step ends though the process dies in it", () => {
    withTracee([program], (tracee, thread) => {
      const asThread = 0x100 | 0x800 | 0x10000;
      remoteSystemCall(thread, "clone", [asThread]);
      expect(() => remoteSystemCall(thread, "exit_group", [5])).toThrow(expect.objectContaining({ code: "ESRCH" }));
      expect(tracee.next()).toBeUndefined();
      expect(tracee.ending).toMatchObject({ kind: "exited", code: 5 });
    });
  });
});
