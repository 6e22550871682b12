import { closeSync, existsSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import type { DiskWatch } from "../../host/disk-watch.js";
import { codeOf } from "../../host/errors.js";
import { toBytes } from "../../host/names.js";
import { spawnInSession } from "../../host/spawn.js";
import type { Scenario, Step } from "../../schemas/scenario.js";
import { keyOf, type Sample } from "./observation.js";
import type { Port } from "./port.js";
import { longestQueuedMs, ProcessTree, sleep } from "./process-tree.js";
import type { Circumstances, Reader } from "./reading.js";
import { argvOf, expand } from "./scenario.js";
import { blocksOf, openPipe, PIPE_BYTES, reserve } from "./streams.js";

/** The output of a run that was cut short is not compared, and only its start is kept. */
const GLIMPSE_BYTES = 1024 ** 2;
/** What a shell says of a program that it cannot start. */
const NOT_STARTED = 127;
/** How far a time limit stretches on a loaded machine. */
const LOAD = { leastMs: 50, mostFactor: 20 };
const STREAMS = ["stdout", "stderr"] as const;

/** A status, the name of a signal, or why the step was cut short. */
type Ending = number | string;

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
  /** The limit is so short that time spent waiting for a core must not count. */
  allowsForLoad: boolean;
  measuresMemory: boolean;
  disk: DiskWatch;
  /** With other workers, whose runs can fill it. */
  sharesDisk: boolean;
}

/** A long stdin is a file, since nobody would be there to feed a pipe. */
function inputOf(bytes: Buffer, spare: string): string | number {
  if (bytes.length > PIPE_BYTES) {
    writeFileSync(spare, bytes);
    return spare;
  }
  const [reading, writing] = openPipe();
  writeSync(writing, bytes);
  closeSync(writing);
  return reading;
}

/** Runs a scenario's steps in a tree that is ready, and notes how each ends and what it says. */
export class Steps {
  readonly #scenario: Scenario;
  readonly #context: StepContext;
  readonly #sample: Sample;
  readonly #processes: ProcessTree;

  constructor(scenario: Scenario, context: StepContext, sample: Sample) {
    this.#scenario = scenario;
    this.#context = context;
    this.#sample = sample;
    this.#processes = new ProcessTree(context.measuresMemory, context.disk);
  }

  /** No process is left when it returns. Output is read only then, as what a step has started can add to it. */
  run(): void {
    const [processes, sample] = [this.#processes, this.#sample];
    const { disk } = this.#context;
    const endings: Ending[] = [];
    const daemons: number[] = [];
    const began = performance.now();
    try {
      for (const step of this.#scenario.steps) {
        const deadline = performance.now() + this.#context.limitMs;
        const streams = step.background ? ["/dev/null", "/dev/null"] : this.#streamsOf(endings.length);
        const pid = this.#launch(step, streams);
        if (!step.background) {
          const ending = pid === undefined ? NOT_STARTED : this.#wait(pid, deadline, streams);
          endings.push(ending ?? "timeout");
          sample.timedOut = ending === undefined;
        } else if (pid !== undefined) {
          daemons.push(pid);
          sample.timedOut = !this.#awaitDaemon(pid, deadline);
        }
        disk.sample();
        if (sample.timedOut || disk.isFlooded) break;
      }
      sample.cost.wall = performance.now() - began;
      for (const pid of daemons) processes.stop(pid);
    } finally {
      processes[Symbol.dispose]();
    }
    Object.assign(sample.cost, { cpu: processes.cpuMs, memory: processes.peakMebibytes });
    // The outcome is not to depend on whether a step ended before its flood was seen.
    disk.sample();
    if (disk.isFlooded) {
      Object.assign(sample, { timedOut: true, flooded: true });
      endings[Math.max(0, endings.length - 1)] = "flood";
    }
    for (const [index, ending] of endings.entries()) this.#note(index, ending);
  }

  #wait(pid: number, deadline: number, streams: readonly string[]): Ending | undefined {
    const { allowsForLoad, limitMs, disk } = this.#context;
    for (let allowedMs = 0; ; ) {
      const ending = this.#processes.wait(pid, deadline + allowedMs, streams);
      if (ending !== undefined || !allowsForLoad || disk.isFlooded) return ending;
      const queuedMs = Math.min(longestQueuedMs(), LOAD.mostFactor * limitMs);
      if (queuedMs < allowedMs + LOAD.leastMs) return undefined;
      allowedMs = queuedMs;
    }
  }

  #streamsOf(index: number): string[] {
    return STREAMS.map((stream) => this.#path(`${stream}${index + 1}`));
  }

  #path(name: string): string {
    return join(this.#context.scratch, name);
  }

  /** One that ends instead of listening is left for the next step to notice. */
  #awaitDaemon(pid: number, deadline: number): boolean {
    while (!this.#context.port?.isListening && this.#processes.endingOf(pid) === undefined) {
      if (performance.now() >= deadline || this.#processes.floodsDisk()) return false;
      sleep(1);
    }
    return true;
  }

  /** `index` counts the steps that are no daemons. */
  #note(index: number, ending: Ending): void {
    const sample = this.#sample;
    const { reader, circumstances } = this.#context;
    const label = this.#scenario.steps.filter(({ background }) => !background).length > 1 ? `step ${index + 1}` : "";
    sample.seen.set(keyOf("exit", label), ending);
    for (const stream of STREAMS) {
      const blocks = blocksOf(this.#path(`${stream}${index + 1}`), sample.timedOut ? GLIMPSE_BYTES : Infinity);
      for (const [observable, text] of reader.read(stream, blocks, circumstances)) {
        sample.seen.set(keyOf(observable, label), text);
      }
    }
    if (ending === 0) return;
    sample.succeeded &&= this.#scenario.expectExit?.some((code) => code === ending) ?? false;
    sample.lacks ??= reader.lackIn(String(sample.seen.get(keyOf("stderr", label)) ?? ""));
  }

  /** Undefined if it cannot start, as when an earlier step has not made its folder. */
  #launch(step: Step, [output = "", errors = ""]: readonly string[]): number | undefined {
    const { circumstances: places } = this.#context;
    const argv = argvOf(step, this.#scenario).map((word) => expand(word, places));
    const own = Object.entries(this.#scenario.env ?? {}).map(([name, value]) => [name, expand(value, places)]);
    const env: Record<string, string> = { ...this.#context.env, ...Object.fromEntries(own) };
    if (this.#context.sharesDisk && !step.background) reserve(errors);
    const input = step.stdin === undefined ? undefined : inputOf(toBytes(step.stdin), this.#path("stdin"));

    const [name = ""] = argv;
    const paths = name.includes("/") ? [] : (env.PATH ?? "").split(":").map((folder) => join(folder, name));
    const command = { argv, env, folder: join(places.root, step.cwd ?? "."), input, output, errors };
    try {
      return spawnInSession(paths.find((path) => existsSync(toBytes(path))) ?? name, command);
    } catch (error) {
      if (!["ENOENT", "EACCES", "ENOEXEC", "ENOTDIR"].includes(codeOf(error) ?? "")) throw error;
      writeFileSync(errors, `cannot start ${name}: ${codeOf(error)}\n`);
      return undefined;
    } finally {
      if (typeof input === "number") closeSync(input);
    }
  }
}
