import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { newFolder } from "../support/folders.ts";
import { compileAndRun } from "../support/typescript.ts";
import { launch, ROOT, readJson } from "../support/upset.ts";

const NOBODY = 65534;
let project;
let installed;

/** Lays out what `npm install` of the packed file would, with the dependencies that are already built. */
beforeAll(() => {
  project = newFolder();
  installed = join(project, "node_modules/upset");
  mkdirSync(installed, { recursive: true });
  const pack = ["pack", "--ignore-scripts", "--silent", "--pack-destination", project];
  const tarball = execFileSync("npm", pack, { cwd: ROOT, encoding: "utf8" }).trim().split("\n").at(-1);
  execFileSync("tar", ["-xf", join(project, tarball), "--strip-components=1", "-C", installed]);

  const forUsers = Object.entries(readJson(ROOT, "package-lock.json").packages)
    .filter(([path, { dev, optional }]) => path !== "" && !dev && (!optional || existsSync(join(ROOT, path))))
    .map(([path]) => path);
  execFileSync("cp", ["--recursive", "--parents", ...forUsers, project], { cwd: ROOT });
  chmodSync(dirname(project), 0o755);
  chmodSync(project, 0o777);
});

test("the packed command runs a campaign as an ordinary user", async () => {
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const options = { ...user, cwd: project, env: { PATH: process.env.PATH, HOME: project } };
  const main = join(installed, readJson(installed, "package.json").bin.upset);
  const { status, stderr } = await launch(
    [main, "rocksdb", "--op", "write", "--seed", 1, "--runs", 4, "-j", 1, "--out", "out"],
    options,
  ).done;
  expect(status, stderr).toBe(0);
  expect(readJson(project, "out/summary.json").rates.SDC.of).toBe(4);
});

test("the packed library has types, and runs, reads, resumes and replays a campaign", async () => {
  writeFileSync(
    join(project, "use.mts"),
    `import { readRuns, replay, resume, runRocksdb, UsageError } from "upset";
     const stop = new AbortController();
     const onProgress = ({ done }: { done: number }) => { if (done >= 2) stop.abort(); };
     const first = await runRocksdb({ op: "write", runs: 20, seed: 1, variants: 1, jobs: 1, signal: stop.signal, onProgress });
     const { summary } = await resume(first.dir);
     const { held } = await replay(first.dir, 3);
     // @ts-expect-error: runs is a number
     const refused = await runRocksdb({ op: "write", runs: "3" }).catch((error) => error instanceof UsageError);
     const stopped = first.summary.runs_stored < 20;
     console.log(JSON.stringify([stopped, summary.runs_counted, [...readRuns(first.dir)].length, held, refused]));`,
  );
  const { stdout, stderr } = await compileAndRun("use", project, "--skipDefaultLibCheck");
  expect(stdout, stderr).toBe("[true,20,20,true,true]\n");
});
