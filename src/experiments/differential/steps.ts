import { closeSync, existsSync, rmSync, statSync, unlinkSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../host/errors.js";
import { checked, libc } from "../../host/libc.js";
import { toBytes } from "../../host/names.js";
import { readPart } from "../../host/read-part.js";
import { spawnInSession } from "../../host/spawn.js";
import { Family, sleep } from "./family.js";
import { keyOf, type Sample } from "./observation.js";
import type { Port } from "./port.js";
import type { Circumstances, Reader } from "./reading.js";
import { argvOf, expand, type Scenario, type Step } from "./scenario.js";

const pipe2 = libc.func("int pipe2(void *fds, int flags)");
const CLOSE_ON_EXEC = 0x80000;
/** A longer stdin is a file, since nobody would be there to feed a pipe. */
const PIPE_BYTES = 65536;
const MOST_OUTPUT_BYTES = 256 * 1024 ** 2;
/** What a shell says of a program that it cannot start. */
const NOT_STARTED = 127;
const STREAMS = ["stdout", "stderr"] as const;

export interface StepContext {
  /** For the streams. */
  scratch: string;
  /** Without the scenario's own. */
  env: Record<string, string>;
  port: Port | undefined;
  reader: Reader;
  circumstances: Circumstances;
  /** On each step. */
  limitMs: number;
  measuresMemory: boolean;
}

function takeOutput(path: string): Buffer {
  if (!statSync(path, { throwIfNoEntry: false })?.size) return Buffer.alloc(0);
  const bytes = readPart(path, 0, MOST_OUTPUT_BYTES);
  unlinkSync(path);
  return bytes;
}

function inputOf(bytes: Buffer, spare: string): string | number {
  if (bytes.length > PIPE_BYTES) {
    writeFileSync(spare, bytes);
    return spare;
  }
  const ends = new Int32Array(2);
  checked("pipe", pipe2(ends, CLOSE_ON_EXEC));
  const [reading = 0, writing = 0] = ends;
  writeSync(writing, bytes);
  closeSync(writing);
  return reading;
}

/** Runs a scenario's steps in a tree that is ready, and notes how each ends and what it says. */
export class Steps {
  readonly #scenario: Scenario;
  readonly #context: StepContext;
  readonly #sample: Sample;
  readonly #family: Family;

  constructor(scenario: Scenario, context: StepContext, sample: Sample) {
    this.#scenario = scenario;
    this.#context = context;
    this.#sample = sample;
    this.#family = new Family(context.measuresMemory);
  }

  /** No process is left when it returns. */
  run(): void {
    const [family, sample] = [this.#family, this.#sample];
    const foreground = this.#scenario.steps.filter(({ background }) => !background);
    const daemons: number[] = [];
    const began = performance.now();
    try {
      for (const step of this.#scenario.steps) {
        const deadline = performance.now() + this.#context.limitMs;
        const pid = this.#launch(step);
        if (!step.background) {
          const label = foreground.length > 1 ? `step ${foreground.indexOf(step) + 1}` : "";
          this.#note(label, pid === undefined ? NOT_STARTED : family.wait(pid, deadline));
        } else if (pid !== undefined) {
          daemons.push(pid);
          sample.timedOut = !this.#awaitDaemon(pid, deadline);
        }
        if (sample.timedOut) break;
      }
      sample.cost.wall = performance.now() - began;
      for (const pid of daemons) family.stop(pid);
    } finally {
      family[Symbol.dispose]();
      if (sample.timedOut) for (const stream of STREAMS) rmSync(this.#path(stream), { force: true });
    }
    Object.assign(sample.cost, { cpu: family.cpuMs, memory: family.peakMebibytes });
  }

  #path(name: string): string {
    return join(this.#context.scratch, name);
  }

  /** One that ends instead of listening is left for the next step to notice. */
  #awaitDaemon(pid: number, deadline: number): boolean {
    while (!this.#context.port?.isListening && this.#family.endingOf(pid) === undefined) {
      if (performance.now() >= deadline) return false;
      sleep(1);
    }
    return true;
  }

  #note(label: string, ending: number | string | undefined): void {
    const sample = this.#sample;
    const { reader, circumstances } = this.#context;
    sample.seen.set(keyOf("exit", label), ending ?? "timeout");
    sample.timedOut = ending === undefined;
    for (const stream of STREAMS) {
      for (const [observable, text] of reader.read(stream, takeOutput(this.#path(stream)), circumstances)) {
        sample.seen.set(keyOf(observable, label), text);
      }
    }
    if (ending === 0) return;
    sample.succeeded &&= this.#scenario.expectExit?.some((code) => code === ending) ?? false;
    sample.lacks ??= reader.lackIn(String(sample.seen.get(keyOf("stderr", label)) ?? ""));
  }

  /** Undefined if it cannot start, as when an earlier step has not made its folder. */
  #launch(step: Step): number | undefined {
    const { circumstances: places } = this.#context;
    const argv = argvOf(step, this.#scenario).map((word) => expand(word, places));
    const own = Object.entries(this.#scenario.env ?? {}).map(([name, value]) => [name, expand(value, places)]);
    const env: Record<string, string> = { ...this.#context.env, ...Object.fromEntries(own) };
    const [output = "", errors = ""] = STREAMS.map((stream) => (step.background ? "/dev/null" : this.#path(stream)));
    const input = step.stdin === undefined ? undefined : inputOf(toBytes(step.stdin), this.#path("stdin"));

    const [name = ""] = argv;
    const paths = name.includes("/") ? [] : (env.PATH ?? "").split(":").map((folder) => join(folder, name));
    const command = { argv, env, folder: join(places.root, step.cwd ?? "."), input, output, errors };
    try {
      return spawnInSession(paths.find((path) => existsSync(path)) ?? name, command);
    } catch (error) {
      if (!["ENOENT", "EACCES", "ENOEXEC", "ENOTDIR"].includes(codeOf(error) ?? "")) throw error;
      writeFileSync(errors, `cannot start ${name}: ${codeOf(error)}\n`);
      return undefined;
    } finally {
      if (typeof input === "number") closeSync(input);
    }
  }
}
