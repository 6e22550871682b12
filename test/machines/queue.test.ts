import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { Store } from "../../dist/campaign/store.js";
import { consume } from "../../dist/executors/queue/consumer.js";
import { withHeartbeat } from "../../dist/executors/queue/heartbeat.js";
import { queueName, resultsType } from "../../dist/executors/queue/messages.js";
import { findOnPath } from "../../dist/host/program-path.js";
import { HostError, runInject } from "../../dist/index.js";
import { newFolder, newPath } from "../support/folders.ts";
import { afterMounting, denying, upsetOn } from "../support/hosts.ts";
import { build, fileOf } from "../support/inject.ts";
import { freePort, startRedis } from "../support/redis.ts";
import { BLANK_RECORDS, savedCampaign } from "../support/stores.ts";
import { exported, refusal, startUpset, upset } from "../support/upset.ts";

const HAS_REDIS = findOnPath("redis-server") !== undefined;
const PASSWORD = "s3cr@t w/ord";
const SECRET = /s3cr/;
const PATIENTLY = { timeout: 120_000, interval: 10 };
const paper = build("paper.S");
const started = [];

afterAll(() => {
  for (const { child } of started) child.kill("SIGKILL");
});

function start(args, options) {
  started.push(startUpset(args, options));
  return started.at(-1);
}

function loggedRuns(dir) {
  const log = existsSync(join(dir, "runner.log")) ? readFileSync(join(dir, "runner.log"), "utf8") : "";
  return [...log.matchAll(/ run (\d+): /g)].map(([, index]) => Number(index));
}

/** The operator's copy of the manifest, once the coordinator has written it. */
async function manifestOf(dir) {
  await vi.waitUntil(() => existsSync(join(dir, "handout.db")), PATIENTLY);
  const copy = newPath("copy.db");
  copyFileSync(join(dir, "handout.db"), copy);
  return copy;
}

describe.skipIf(!HAS_REDIS)(HAS_REDIS ? "a queue" : "a queue (skipped: there is no redis-server)", () => {
  let port;
  let url;
  let redis;
  const serve = async () => {
    redis = await startRedis(["--port", port, "--requirepass", PASSWORD]);
  };

  beforeAll(async () => {
    port = await freePort();
    url = `redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`;
    await serve();
  });

  test("through a killed worker, a restart of Redis and a killed coordinator, every run is stored once", async () => {
    const runs = 900;
    const local = await runInject({ command: [paper], function: ["masked"], runs, seed: 1, jobs: 1, out: newPath() });
    const dir = newPath();
    const flags = ["--function", "masked", "--runs", runs, "--seed", 1, "--out", dir, "--queue", url];
    const coordinator = start(["inject", ...flags, "--", paper]);
    const manifest = await manifestOf(dir);
    const worker = () => start(["worker", "--queue", url, "--campaign", manifest, "-j", 1]);
    /** Each worker is frozen as soon as some more is stored, so that the campaign outlasts all that is done to it. */
    const advance = async ({ child }) => {
      const before = loggedRuns(dir).length;
      child.kill("SIGCONT");
      await vi.waitUntil(() => loggedRuns(dir).length > before, PATIENTLY);
      child.kill("SIGSTOP");
    };

    const first = worker();
    await advance(first);
    first.child.kill("SIGKILL");
    const second = worker();
    await advance(second);
    redis.kill("SIGKILL");
    await once(redis, "close");
    await serve();
    await vi.waitUntil(() => readFileSync(join(dir, "runner.log"), "utf8").includes("is back"), PATIENTLY);
    await advance(second);
    coordinator.child.kill("SIGKILL");
    const killed = await coordinator.done;
    expect((await exported(dir)).length).toBeLessThan(runs);

    second.child.kill("SIGCONT");
    const ends = await Promise.all([start(["resume", dir, "--queue", url]).done, second.done]);
    expect(
      ends.map(({ status }) => status),
      ends[0].stderr + ends[1].stderr,
    ).toEqual([0, 0]);
    expect(await exported(dir)).toEqual(await exported(local.dir));
    expect(new Set(loggedRuns(dir)).size).toBe(loggedRuns(dir).length);
    const folders = (path) => readdirSync(path).filter((name) => name.startsWith("run_"));
    expect(folders(dir)).toEqual(folders(local.dir));

    expect(killed.stderr).toMatch(/lost the queue[\s\S]*is back/);
    expect(JSON.stringify([killed, ends])).not.toMatch(SECRET);
    for (const name of ["campaign.db", "handout.db", "runner.log", "summary.json", "report.html"]) {
      expect(readFileSync(join(dir, name), "latin1")).not.toMatch(SECRET);
    }
  });

  test("jobs are run numbers alone, a killed worker's go to another, and a changed binary is refused", async () => {
    const [dir, gate] = [newPath(), newPath("gate")];
    const waiting = fileOf("tool", `#!/bin/sh\nwhile [ ! -e '${gate}' ]; do sleep 0.05; done\n`);
    execFileSync("chmod", ["+x", waiting]);
    const coordinator = start(["diff", "--a", waiting, "--b", waiting, "--out", dir, "--queue", url]);
    const worker = ["worker", "--queue", url, "--campaign", await manifestOf(dir), "-j", 1];
    const doomed = start(worker);

    const connection = new Redis(url, { maxRetriesPerRequest: null });
    const queue = new Queue(queueName(Store.headerOf(dir)), { connection });
    const active = await vi.waitUntil(async () => (await queue.getActive())[0], PATIENTLY);
    expect(active.data).toEqual([0]);
    doomed.child.kill("SIGKILL");
    appendFileSync(gate, "");
    expect(await start(worker).done).toMatchObject({ status: 0, stderr: expect.stringContaining("made 1 run") });
    expect((await coordinator.done).status).toBe(0);
    expect(await exported(dir)).toMatchObject([{ outcome: "OK" }]);
    expect(await connection.keys(`bull:${queue.name}*`)).toEqual([]);
    connection.disconnect();

    appendFileSync(waiting, "true\n");
    expect(await upset(worker)).toMatchObject({ status: 2, stderr: expect.stringContaining("has changed") });
  });

  test("when the time is up, the batches that no worker has begun are withdrawn", async () => {
    const [out, finishing] = [newPath(), new AbortController()];
    const options = { command: [paper], runs: 5000, out, queue: url, finish: finishing.signal };
    const campaign = runInject(options);
    const manifest = await manifestOf(out);
    await vi.waitUntil(() => readFileSync(join(out, "runner.log"), "utf8").includes("runs go to"), PATIENTLY);
    finishing.abort();
    const worker = start(["worker", "--queue", url, "--campaign", manifest, "-j", 1]);
    const { summary, isComplete } = await campaign;
    expect([isComplete, summary.runs_counted, (await worker.done).status]).toEqual([true, summary.runs_planned, 0]);
    expect(summary.runs_planned).toBeLessThanOrEqual(32);
  });

  test("TLS works with a trusted certificate only, and the password can come from the environment", async () => {
    const [folder, tlsPort, dir] = [newFolder(), await freePort(), newPath()];
    const [key, certificate] = [join(folder, "key"), join(folder, "certificate")];
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test".split(" ");
    const names = ["-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync("openssl", [...request, ...names, "-keyout", key, "-out", certificate], { stdio: "ignore" });
    const tls = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"];
    await startRedis(["--port", 0, "--tls-port", tlsPort, ...tls, "--requirepass", PASSWORD]);
    const queue = ["--queue", `rediss://127.0.0.1:${tlsPort}`];
    const flags = ["--runs", 5, ...queue, "--", paper];
    expect(await refusal(flags, { command: "inject" })).toContain("self-signed certificate");

    const env = { ...process.env, NODE_EXTRA_CA_CERTS: certificate, UPSET_QUEUE_PASSWORD: PASSWORD };
    const coordinator = start(["inject", "--out", dir, ...flags], { env });
    const worker = start(["worker", ...queue, "--campaign", await manifestOf(dir), "-j", 1], { env });
    expect([(await coordinator.done).status, (await worker.done).status]).toEqual([0, 0]);
    expect(await exported(dir)).toHaveLength(5);
  });

  test("a coordinator says why its workers left, and gives up a run that ends one after another", async () => {
    const [out, said] = [newPath(), []];
    const options = { command: [paper], runs: 40, seed: 1, jobs: 1, out, queue: url };
    const campaign = runInject({ ...options, onLog: (line) => said.push(line) });
    const manifest = await manifestOf(out);
    const header = Store.headerOf(out);
    const plan = { sites: [], weight: 1, executions: 1 };
    const fields = { outcome: "NO_EFFECT", plan, record: BLANK_RECORDS.inject, facets: {}, files: [] };
    const make = async (indexes, deliver) => {
      if (indexes.includes(7)) throw new HostError("no memory is left");
      for (const index of indexes) deliver({ index, ...fields });
    };
    const parts = { url, header, pipeline: { make }, width: 1, stop: async () => {}, log: () => {} };
    for (const deaths of [1, 2, 3]) {
      await expect(withHeartbeat(url, header, undefined, () => consume(parts))).rejects.toThrow("no memory is left");
      await vi.waitUntil(
        () => said.filter((line) => line.includes("all workers are gone")).length === deaths,
        PATIENTLY,
      );
    }
    expect(said.join("\n")).toMatch(/left: no memory is left\nall workers are gone.*upset worker.*upset resume/s);

    // The last worker is a real one, on a host whose addresses stay random.
    const last = await upsetOn(denying("personality"), ["worker", "--queue", url, "--campaign", manifest, "-j", 1]);
    const { summary, isComplete } = await campaign;
    expect([last.status, isComplete, summary.repeatable]).toEqual([0, true, false]);
    const errors = (await exported(out)).filter(({ outcome }) => outcome === "ERROR");
    expect(errors).toMatchObject([{ index: 7, detail: expect.stringMatching(/three workers.*no memory is left/) }]);
    expect(readFileSync(join(out, "runner.log"), "utf8")).toContain("all workers are gone");
  });

  test("a run that floods a worker's disk is a HANG, and that worker goes on to the end", async () => {
    const [out, disk] = [newPath(), newFolder()];
    const options = { command: [build("floods.c")], function: ["amount"], runs: 6, seed: 1, jobs: 1, out, queue: url };
    const campaign = runInject(options);
    const host = afterMounting('mount -t tmpfs -o size=32m none "$0"', disk);
    const flags = ["--queue", url, "--campaign", await manifestOf(out), "-j", 1, "--workdir", disk];
    const { status, stderr } = await upsetOn(host, ["worker", ...flags]);
    expect([status, stderr]).toEqual([0, expect.stringContaining("this worker made 6 runs")]);
    expect((await campaign).summary.outcome_counts.ERROR).toBe(0);
    const hangs = (await exported(out)).filter(({ outcome }) => outcome === "HANG");
    expect(hangs.map(({ detail }) => detail)).toContainEqual(expect.stringContaining("flooded its disk"));
  });

  test("a Redis Cluster is refused by name", async () => {
    const [own, bus] = [await freePort(), await freePort()];
    await startRedis(["--port", own, "--cluster-enabled", "yes", "--cluster-port", bus]);
    const flags = ["--queue", `redis://127.0.0.1:${own}`, "--", paper];
    expect(await refusal(flags, { command: "inject" })).toContain("it is a Redis Cluster");
  });

  test("a wrong password, a closed port and a mistyped URL or flag are refused, with no password shown", async () => {
    const cases = [
      [`--queue=redis://:s3cret@127.0.0.1:${port}`, "WRONGPASS"],
      [`--queue=redis://:s3cret@127.0.0.1:${await freePort()}`, "ECONNREFUSED"],
      [`--queue=http://:s3cret@127.0.0.1:${port}`, "--queue must be a URL"],
      [`--qeue=${url}?password=s3cret`, "unknown option"],
    ];
    for (const [flag, reason] of cases) {
      const said = await refusal([flag, "--", paper], { command: "inject" });
      expect(said).toContain(reason);
      expect(said).not.toMatch(SECRET);
    }
  });
});

test("a result is taken only if it is a run of the campaign, whose files stay in its folder", () => {
  const type = resultsType(Store.headerOf(savedCampaign("inject")));
  const run = { index: 11, outcome: "SDC", plan: {}, record: {}, facets: {}, files: [{ path: "output/a", data: "" }] };
  const changes = [
    {},
    { index: 12 },
    { outcome: "OK" },
    ...["../a", "/a"].map((path) => ({ files: [{ path, data: "" }] })),
  ];
  expect(changes.map((change) => type.safeParse([{ ...run, ...change }]).success)).toEqual([
    true,
    false,
    false,
    false,
    false,
  ]);
});
