import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { processes } from "../../bench/processes.ts";
import { findOnPath } from "../../dist/host/program-path.js";
import { quote } from "../../dist/host/shell.js";
import { runFile } from "../../dist/index.js";
import { newPath } from "../support/folders.ts";
import { build, inject, injectInProcess, injectRefusal } from "../support/inject.ts";
import { routesIn } from "../support/routes.ts";
import { exported, ROOT, startUpset, upset } from "../support/upset.ts";

const program = build("store.c");
const store = quote(program);
const SERVE = [program, "serve", "{{port}}"];
const SETUP = ["--setup", `${store} init`];
const DRIVE = ["--drive", `${store} ask {{port}} add`];
const CYCLE = [...SETUP, ...DRIVE, "--verify", `${store} ask {{port}} get`, "--schedules", 1];

/** By the function that took the fault: every outcome that it has had, each with its impact. */
function effectsOf({ runs }) {
  const effects = {};
  for (const { faults, outcome, impact } of runs) {
    const name = faults[0].function;
    effects[name] = [...new Set([...(effects[name] ?? []), [outcome, ...impact].join(" ")])];
  }
  return effects;
}

test("each weak place has its own impact, and start-up and the stop take no faults", async () => {
  const replica = ["--beside", `${store} replica {{port2}}`, "--verify-replica", `${store} ask {{port2}} get`];
  const result = await inject([...CYCLE, ...replica, "--function", "weak_*", "--runs", 50], [...SERVE, "{{port2}}"]);
  expect(effectsOf(result)).toEqual({
    weak_reply: ["SDC reply"],
    weak_stored: ["SDC stored"],
    weak_replica: ["SDC replica"],
    weak_everywhere: ["SDC reply stored replica"],
    weak_checksum: ["CRASH unrecoverable"],
    weak_checked: ["CRASH"],
    weak_worker: ["CRASH"],
    weak_before_crash: ["CRASH stored"],
    weak_unused: ["NO_EFFECT"],
  });
  expect(result.summary).toMatchObject({ repeatable: true, fault_space: { instructions: 9 } });
  expect(result.summary.spread.impact.replica).toMatchObject({ SDC: 9, CRASH: 0 });

  const { index } = result.runs.find(({ impact }) => impact.join() === "stored");
  const { status, stdout } = await upset(["replay", result.dir, index]);
  expect([status, stdout]).toEqual([0, expect.stringContaining("impact: stored\n")]);

  const reply = result.runs.find(({ impact }) => impact.join() === "reply");
  const routes = await routesIn(result.dir, [index, reply.index]);
  expect(
    routes.map(({ complete, steps }) => [complete, steps[0].function, steps.at(-1).kind, steps.at(-1).file]),
  ).toEqual([
    [true, "weak_stored", "output", expect.stringMatching(/^\.\//)],
    [true, "weak_reply", "output", "a socket"],
  ]);
});

test("runs start from a checkpoint of the ready server, and that changes no record", async () => {
  // Every worker has to get the files of one and the same set-up.
  const flags = [...CYCLE, "--setup", `${store} init; date +%N > stamp`, "--function", "weak_*", "--runs", 20];
  const withStamp = [...flags, "--drive", `cat stamp; ${store} ask {{port}} add`];
  const [quick, full] = await Promise.all([
    injectInProcess(withStamp, SERVE),
    injectInProcess([...withStamp, "--no-shortcuts", "-j", 2], SERVE),
  ]);
  expect(quick.log.match(/from a checkpoint/g).length).toBeGreaterThan(10);
  expect(quick.runs).toEqual(full.runs);
});

test("what the server or a client reports counts as caught, in real time too", async () => {
  const detected = ["--detected-exit", 3, "--detected-pattern", "try again"];
  const scope = ["--function", "weak_check*", "--function", "worker_*"];
  const driver = ["--drive", `${store} ask {{port}} add | tr -d A-Z`];
  const flags = [...CYCLE.slice(0, -2), ...driver, ...detected, ...scope, "--runs", 16, "--real-time"];
  expect(effectsOf(await injectInProcess(flags, SERVE))).toEqual({
    weak_checksum: ["CORRUPTION unrecoverable"],
    weak_checked: ["CORRUPTION"],
    worker_reports: ["CORRUPTION"],
    worker_killed: ["CRASH"],
  });
});

test("a wrong reply shows in a server that takes faults on purpose", async () => {
  const flags = [...CYCLE, "--env", "FAULTS=1", "--function", "weak_reply", "--runs", 1];
  expect(effectsOf(await injectInProcess(flags, SERVE))).toEqual({ weak_reply: ["SDC reply"] });
});

test("an oracle speaks for the driver alone, and a slow recovery is no failure", async () => {
  const oracle = newPath("accepts.mjs");
  writeFileSync(oracle, 'export default () => "NO_EFFECT";');
  const scope = ["weak_reply", "weak_stored", "weak_before_crash"].flatMap((name) => ["--function", name]);
  const flags = [...CYCLE, ...scope, "--oracle", oracle, "--env", "RECOVERS=1", "--runs", 6];
  expect(effectsOf(await injectInProcess(flags, SERVE))).toEqual({
    weak_reply: ["NO_EFFECT"],
    weak_stored: ["SDC stored"],
    weak_before_crash: ["CRASH stored"],
  });
});

test("a process beside the server may fail once the server is gone", async () => {
  const follower = `while ${store} ask {{port}} get; do sleep 0.05; done; exit 1`;
  const flags = [...CYCLE, "--beside", follower, "--verify-replica", "sleep 0.1", "--runs", 1, "--no-flip"];
  expect((await injectInProcess([...flags, "--function", "weak_reply"], SERVE)).counts).toEqual({ NO_INJECTION: 1 });
});

test("a server that never answers is a HANG, and what it has not stored shows", async () => {
  const result = await injectInProcess([...CYCLE, "--function", "hangs", "--runs", 1, "--timeout", 3], SERVE);
  expect(effectsOf(result)).toEqual({ hangs: ["HANG stored"] });
});

test("a lasting fault begins with the driver", async () => {
  const flags = [...CYCLE, "--model", "stuck", "--function", "weak_reply", "--runs", 2];
  expect(effectsOf(await injectInProcess(flags, SERVE))).toEqual({ weak_reply: ["SDC reply"] });
});

test("a process is chosen by its title, and a program by the name of its link", async () => {
  const link = newPath("keeper");
  symlinkSync(program, link);
  const flags = [...CYCLE, "--process", "worker", "--module", "keeper", "--runs", 4, "--no-flip"];
  const control = await injectInProcess(flags, [link, ...SERVE.slice(1)]);
  expect(control.runs.map(({ plan }) => plan.sites[0].task)).toEqual(Array(4).fill("0.d1"));
  expect(control.counts).toEqual({ NO_INJECTION: 4 });

  const { summary } = await injectInProcess(
    [...CYCLE, "--function", "weak_worker", "--runs", 1],
    [link, ...SERVE.slice(1)],
  );
  expect(summary.spread).toMatchObject({
    process: { "store: worker": { CRASH: 1 } },
    module: { keeper: { CRASH: 1 } },
  });
});

test("--ready and --stop take the place of the port and of SIGTERM, and a client's sleep passes for the server", async () => {
  const script = `trap 'echo $(($(date +%s%N) - began > 150000000)) > slept; exit' USR1; began=$(date +%s%N)
    echo $$ > pid; while :; do sleep 0.05; done`;
  const cycle = ["--ready", "test -s pid", "--drive", "sleep 1", "--stop", "kill -USR1 $(cat pid)"];
  const flags = [...cycle, "--check", "grep 1 slept", "--schedules", 1, "--runs", 2, "--no-flip"];
  const { counts, log } = await injectInProcess(flags, ["sh", "-c", script]);
  expect(counts).toEqual({ NO_INJECTION: 2 });
  expect(log).toContain("runs are in virtual time");
});

test.each([
  [/never got ready.*server.log ends:\n {2}listening/s, [...SETUP, ...DRIVE, "--ready", "false", "--timeout", 0.3]],
  [/exited with status 3 before it was ready.*server.log ends:\n {2}bad checksum/s, DRIVE],
  [
    /the driver exited with status 7.*no luck.*server.log ends:\n {2}listening/s,
    [...SETUP, "--drive", "echo no luck >&2; exit 7"],
  ],
  [/two fault-free runs of program differ.*server.log ends:\n {2}listening/s, [...SETUP, "--drive", "date +%N"]],
  [/--verify exited with status 1.*restart.log ends:/s, [...SETUP, ...DRIVE, "--verify", "false"]],
  [/after the stop.*nosuchcmd: not found.*or at the command/s, [...CYCLE, "--stop", "nosuchcmd", "--timeout", 0.3]],
  [/--setup exited with status 5.*no room/s, [...DRIVE, "--setup", "echo no room; exit 5"]],
  [/--process nobody: .* only:\n.*store: worker/s, [...CYCLE, "--process", "nobody"]],
  [/--function weak_at_start: a fault-free run never executes it/, [...CYCLE, "--function", "weak_at_start"]],
  [/--verify is for a server, and needs --drive/, ["--verify", "true"]],
  [/--verify-replica needs --beside/, [...DRIVE, "--verify-replica", "true"]],
  [/there is no \{\{port17\}\}/, ["--drive", "echo {{port17}}"]],
  [/--user no-such-user: this machine has no such user/, [...DRIVE, "--user", "no-such-user"]],
])("it is refused with %s", async (reason, flags) => {
  expect(await injectRefusal(flags, SERVE)).toMatch(reason);
});

test.each([[[]], [["--no-sandbox"]]])("a kill of upset leaves no process behind %j", async (flags) => {
  const own = newPath("doomed");
  symlinkSync(program, own);
  const beside = ["--beside", `${quote(own)} replica {{port2}}`];
  const args = [
    "inject",
    "--out",
    newPath(),
    ...flags,
    ...SETUP,
    ...beside,
    "--drive",
    `${quote(own)} replica {{port3}}`,
  ];
  const { child, done } = startUpset([...args, "--", own, ...SERVE.slice(1)]);
  const living = () => processes().filter(({ pid }) => commandOf(pid).startsWith(`${own}\0`));
  await vi.waitUntil(() => living().length === 3, { timeout: 60_000 });
  child.kill("SIGKILL");
  await done;
  await vi.waitUntil(() => living().length === 0, { timeout: 10_000 });
});

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8");
  } catch {
    return "";
  }
}

describe("the examples", () => {
  async function example(name) {
    const out = newPath();
    const { summary } = await runFile(join(ROOT, "examples", name), { out, seed: 1, jobs: 1, runs: 5 });
    expect(summary.outcome_counts).toMatchObject({ ERROR: 0, NO_INJECTION: 0 });
    return exported(out);
  }

  test.skipIf(!findOnPath("redis-server"))("run Redis with a replica (needs redis-server)", async () => {
    const runs = await example("redis/replica.toml");
    expect(runs.map(({ faults }) => faults[0].process)).toEqual(Array(5).fill("redis-server 127.0.0.1:{{port}}"));
    expect(runs.map(({ outcome }) => outcome)).toContain("NO_EFFECT");
  });

  test.skipIf(!existsSync("/usr/lib/postgresql"))("run PostgreSQL as another user (needs postgresql)", async () => {
    const runs = await example("postgres/checksums.toml");
    for (const { faults } of runs) expect(faults[0].process).toMatch(/^postgres: /);
    expect(runs.map(({ outcome }) => outcome)).toContain("NO_EFFECT");
  });
});
