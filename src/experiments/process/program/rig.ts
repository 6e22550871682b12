import { join } from "node:path";
import type { RunnerContext } from "../../../campaign/experiment.js";
import type { Command } from "../../../host/spawn.js";
import { Cache } from "../cache/cache.js";
import type { Ladder, Rung } from "../checkpoints/ladder.js";
import type { Outputs } from "../oracle/compare.js";
import { type Examination, Examiner } from "../oracle/examiner.js";
import { bytesIn, readOutputs } from "../oracle/outputs.js";
import type { Behaviour } from "../oracle/verdict.js";
import type { Place } from "../symbols/modules.js";
import type { TimeLimits } from "../tracer/watchdog.js";
import { type Ended, Run, type RunListener } from "./run.js";
import type { ProgramSpec } from "./spec.js";
import { Workspace } from "./workspace.js";

/** Beyond twice the fault-free output and this, the rest of a flood is not read. */
const SPARE_OUTPUT_BYTES = 4 * 1024 ** 2;
const CHECK_LIMITS: TimeLimits = { cpuMs: 60_000, idleMs: 60_000 };

/** A checkpoint can no longer be used. The run has not started. */
export class LadderBroken extends Error {}

export type Finished = Ended & Behaviour;

/** What one worker keeps for all its runs of one program. */
export class Rig implements Disposable {
  readonly spec: ProgramSpec;
  readonly context: RunnerContext;
  readonly workspace: Workspace;
  readonly cache: Cache;
  readonly examiner: Examiner;
  ladder: Ladder | undefined;
  /** Of a fault-free run. */
  expected: Outputs | undefined;

  constructor(spec: ProgramSpec, within: readonly Place[], context: RunnerContext) {
    this.spec = spec;
    this.context = context;
    this.workspace = new Workspace(context.scratch, spec);
    this.cache = new Cache({ scratch: this.workspace.root, within, hasHooks: spec.fault.model === "stuck" });
    this.examiner = new Examiner(spec.oracle);
  }

  /** From a rung, or else from the program's start. */
  start(rung: Rung | undefined, limits: TimeLimits, listener?: RunListener): Run {
    if (!rung) {
      if (!this.workspace.reset() && this.ladder?.rungs.length) this.dropLadder();
      return new Run(this.cache, this.workspace.command, limits, listener);
    }
    let copy: ReturnType<Rung["checkpoint"]["start"]>;
    try {
      copy = rung.checkpoint.start();
    } catch {
      // A corrupted run has killed it.
    }
    if (!copy) throw new LadderBroken();
    return new Run(this.cache, { copy, of: rung }, limits, listener);
  }

  /** Lets a run end, kills what is left of it, and reads what it wrote. */
  finish(run: Run): Finished {
    const ended = run.finish();
    run[Symbol.dispose]();
    this.context.assertRoom();
    const room = this.expected && 2 * bytesIn(this.expected) + SPARE_OUTPUT_BYTES;
    return { ...ended, outputs: readOutputs(this.workspace, this.spec.oracle.outputs, room) };
  }

  /** A fault-free run in the program's own code. */
  runNatively(limits: TimeLimits, rung?: Rung): Finished {
    using run = this.start(rung, limits);
    run.conductor.leave();
    return this.finish(run);
  }

  /** Call it before the next run starts. */
  examine(behaviour: Behaviour): Promise<Examination> {
    const scene = { folder: this.workspace.folder, runCheck: (command: string) => this.#runCheck(command) };
    return this.examiner.examine(behaviour, this.expected ?? behaviour.outputs, scene);
  }

  dropLadder(): void {
    this.ladder?.[Symbol.dispose]();
    this.ladder = undefined;
  }

  #runCheck(check: string): string | undefined {
    const { command, stdout, stderr, root } = this.workspace;
    const log = join(root, "check.log");
    const env = { ...command.env, UPSET_STDOUT: stdout, UPSET_STDERR: stderr };
    const shell: Command = { argv: ["/bin/sh", "-c", check], env, folder: command.folder, input: stdout, output: log };
    using run = new Run(this.cache, shell, CHECK_LIMITS);
    run.conductor.leave();
    const { end } = run.finish();
    if (end.kind === "timeout") throw new Error(`--check ${end.reason}`);
    if (end.kind === "exited" && end.code === 0) return undefined;

    const said = readOutputs({ ...this.workspace, stdout: log }, [], 4096).get("stdout") ?? "";
    const [line = ""] = String(said).trim().split("\n", 1);
    const how = end.kind === "exited" ? `exited with status ${end.code}` : `died of ${end.signal}`;
    return `--check ${how}${line && `: ${line.slice(0, 200)}`}`;
  }

  [Symbol.dispose](): void {
    this.dropLadder();
    this.cache[Symbol.dispose]();
  }
}
