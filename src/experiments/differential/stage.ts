import { spawnSync } from "node:child_process";
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  realpathSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import type { RunnerContext } from "../../campaign/experiment.js";
import { codeOf } from "../../host/errors.js";
import { globOf } from "../../host/glob.js";
import { checked, libc } from "../../host/libc.js";
import { fromBytes, toBytes } from "../../host/names.js";
import type { Command } from "../../host/spawn.js";
import { Family, sleep } from "./family.js";
import { buildFixture } from "./fixture.js";
import { keyOf, type Observation, type Sample } from "./observation.js";
import { Port } from "./port.js";
import { install } from "./programs.js";
import { Reader } from "./reading.js";
import { argvOf, type Build, expand, type Places, type Scenario, type Step } from "./scenario.js";
import type { DiffBaseline } from "./spec.js";
import { Survey } from "./survey.js";

const pipe2 = libc.func("int pipe2(void *fds, int flags)");
const CLOSE_ON_EXEC = 0x80000;
/** A longer stdin is a file, since nobody would be there to feed a pipe. */
const PIPE_BYTES = 65536;
const MOST_OUTPUT_BYTES = 256 * 1024 ** 2;
/** What a shell says of a program that it cannot start. */
const NOT_STARTED = 127;
/** File times come from a clock that lags by up to a tick. */
const CLOCK_LAG_MS = 20;

function takeOutput(path: string): Buffer {
  const bytes = Buffer.allocUnsafe(Math.min(statSync(path, { throwIfNoEntry: false })?.size ?? 0, MOST_OUTPUT_BYTES));
  if (bytes.length === 0) return bytes;
  const fd = openSync(path, "r");
  readSync(fd, bytes, 0, bytes.length, 0);
  closeSync(fd);
  unlinkSync(path);
  return bytes;
}

/** Where one worker performs scenarios. Every run, of either side, has the same paths and a fresh tree. */
export class Stage {
  readonly #baseline: DiffBaseline;
  readonly #context: RunnerContext;
  readonly #reader: Reader;
  readonly #scratch: string;
  readonly #root: string;
  readonly #installed = new Map<string, string>();
  #port: Port | undefined;

  constructor(baseline: DiffBaseline, context: RunnerContext) {
    this.#baseline = baseline;
    this.#context = context;
    this.#reader = new Reader(baseline.reading);
    this.#scratch = realpathSync(context.scratch);
    this.#root = join(this.#scratch, "run/tree");
    process.umask(0o022);
  }

  /** The tree before any step. */
  start(scenario: Scenario): Observation {
    return this.perform({ ...scenario, steps: [] }, this.#baseline.b, Infinity).seen;
  }

  perform(scenario: Scenario, build: Build, limitMs: number): Sample {
    if (scenario.steps.some(({ background }) => background)) this.#port ??= new Port();
    const places = { root: this.#root, port: String(this.#port?.number ?? "") };
    const sample: Sample = { seen: new Map(), cost: { memory: 0, cpu: 0, wall: 0 }, timedOut: false, succeeded: true };
    const since = Math.floor((Date.now() - CLOCK_LAG_MS) / 1000);
    try {
      this.#select(build, scenario.fromB ?? []);
      for (const name of ["run", "tmp"]) mkdirSync(this.#path(name));
      buildFixture(scenario.tree, places);
      this.#runSteps(scenario, places, limitMs, sample, (stream, bytes) => {
        const name = this.#baseline.programs[0] ?? "";
        return this.#reader.read(stream, bytes, {
          ...places,
          since,
          name,
          builds: [build.path, this.#baseline.a.path, this.#baseline.b.path],
        });
      });
      this.#context.assertRoom();
    } finally {
      const opaque = scenario.opaque?.map(globOf) ?? [];
      const isOpaque = (path: string): boolean => opaque.some((glob) => glob.test(path));
      const options = { since, isOpaque, comparesAtime: scenario.comparesAtime ?? false };
      new Survey(sample.seen, this.#root, options).harvest();
      new Survey(new Map(), this.#path("tmp"), { ...options, isOpaque: () => true }).harvest();
      this.#sweepBeside(sample.seen);
    }
    return sample;
  }

  /** What a run has left beside its tree counts too. Whatever the surveys could not remove, coreutils can. */
  #sweepBeside(seen: Observation): void {
    const run = this.#path("run");
    const left = existsSync(run) ? readdirSync(run, "buffer").map(fromBytes) : [];
    for (const name of left.filter((each) => each !== "tree"))
      seen.set(keyOf("type", `../${name}`), "left beside the tree");
    if (left.length > 0 || existsSync(this.#path("tmp"))) {
      spawnSync("sh", ["-c", 'chmod -R u+rwx "$@"; rm -rf "$@"', "sh", run, this.#path("tmp")]);
    } else if (existsSync(run)) {
      rmdirSync(run);
    }
  }

  #path(name: string): string {
    return join(this.#scratch, name);
  }

  #select(build: Build, fromB: readonly string[]): void {
    const key = JSON.stringify([build.path, build === this.#baseline.b, fromB]);
    let folder = this.#installed.get(key);
    if (folder === undefined) {
      folder = this.#path(`bin-${this.#installed.size}`);
      install(folder, this.#baseline, (name) => (fromB.includes(name) ? this.#baseline.b : build), build);
      this.#installed.set(key, folder);
    }
    if (existsSync(this.#path("bin"))) unlinkSync(this.#path("bin"));
    symlinkSync(folder, this.#path("bin"));
  }

  #runSteps(
    scenario: Scenario,
    places: Places,
    limitMs: number,
    sample: Sample,
    read: (stream: "stdout" | "stderr", bytes: Buffer) => [string, string][],
  ): void {
    const family = new Family(this.#baseline.cost);
    const daemons: number[] = [];
    const foreground = scenario.steps.filter(({ background }) => !background);
    const began = performance.now();
    try {
      for (const step of scenario.steps) {
        const deadline = performance.now() + limitMs;
        const pid = this.#launch(family, step, scenario, places);
        if (step.background) {
          if (pid === undefined) continue;
          daemons.push(pid);
          while (!this.#port?.isListening && family.endingOf(pid) === undefined && performance.now() < deadline)
            sleep(1);
          sample.timedOut = performance.now() >= deadline;
        } else {
          const ending = pid === undefined ? NOT_STARTED : family.wait(pid, deadline);
          const label = foreground.length > 1 ? `step ${foreground.indexOf(step) + 1}` : "";
          this.#note(sample, scenario, label, ending, read);
        }
        if (sample.timedOut) break;
      }
      sample.cost.wall = performance.now() - began;
      for (const pid of daemons) family.stop(pid);
    } finally {
      family[Symbol.dispose]();
      if (sample.timedOut) for (const stream of ["stdout", "stderr"]) rmSync(this.#path(stream), { force: true });
    }
    Object.assign(sample.cost, { cpu: family.cpuMs, memory: family.peakMebibytes });
  }

  #note(
    sample: Sample,
    { expectExit = [] }: Scenario,
    label: string,
    ending: number | string | undefined,
    read: (stream: "stdout" | "stderr", bytes: Buffer) => [string, string][],
  ): void {
    sample.seen.set(keyOf("exit", label), ending ?? "timeout");
    sample.timedOut = ending === undefined;
    for (const stream of ["stdout", "stderr"] as const) {
      for (const [observable, text] of read(stream, takeOutput(this.#path(stream)))) {
        sample.seen.set(keyOf(observable, label), text);
      }
    }
    if (ending === 0) return;
    sample.succeeded &&= expectExit.some((code) => code === ending);
    sample.lacks ??= this.#reader.lackIn(String(sample.seen.get(keyOf("stderr", label)) ?? ""));
  }

  /** Undefined if it cannot start, as when an earlier step has not made its folder. */
  #launch(family: Family, step: Step, scenario: Scenario, places: Places): number | undefined {
    const argv = argvOf(step, scenario).map((word) => expand(word, places));
    const own = Object.entries(scenario.env ?? {}).map(([name, value]) => [name, expand(value, places)]);
    const env: Record<string, string> = {
      ...this.#baseline.env,
      ...{
        PATH: `${this.#path("bin")}:${this.#baseline.env.PATH}`,
        HOME: this.#path("tmp"),
        TMPDIR: this.#path("tmp"),
      },
      ...{
        UPSET_ROOT: places.root,
        UPSET_PORT: places.port,
        UPSET_PATH: `${this.#baseline.env.PATH}:${this.#path("bin")}`,
      },
      ...Object.fromEntries(own),
    };
    const [output, errors] = step.background
      ? ["/dev/null", "/dev/null"]
      : [this.#path("stdout"), this.#path("stderr")];
    const input = step.stdin === undefined ? undefined : this.#inputOf(toBytes(step.stdin));
    const command: Command = { argv, env, folder: join(places.root, step.cwd ?? "."), input, output, errors };
    const [name = ""] = argv;
    const paths = name.includes("/") ? [name] : (env.PATH ?? "").split(":").map((folder) => join(folder, name));
    try {
      return family.start(paths.find((path) => existsSync(path)) ?? name, command);
    } catch (error) {
      if (!["ENOENT", "EACCES", "ENOEXEC", "ENOTDIR"].includes(codeOf(error) ?? "")) throw error;
      writeFileSync(errors, `cannot start ${name}: ${codeOf(error)}\n`);
      return undefined;
    } finally {
      if (typeof input === "number") closeSync(input);
    }
  }

  #inputOf(bytes: Buffer): string | number {
    if (bytes.length > PIPE_BYTES) {
      writeFileSync(this.#path("stdin"), bytes);
      return this.#path("stdin");
    }
    const ends = new Int32Array(2);
    checked("pipe", pipe2(ends, CLOSE_ON_EXEC));
    const [reading = 0, writing = 0] = ends;
    writeSync(writing, bytes);
    closeSync(writing);
    return reading;
  }
}
