import type { RunFile } from "../../../campaign/experiment.js";
import { HostError, messageOf } from "../../../host/errors.js";
import { readPart } from "../../../host/read-part.js";
import type { ProgramSpec } from "../../../schemas/inject.js";
import type { Damage } from "../../../schemas/program.js";
import type { Ended, RunEnd } from "../run/run.js";
import type { Testbed } from "../run/testbed.js";
import type { Served } from "../server/aftermath.js";
import type { ClientEnd } from "../server/clients.js";
import { runCheck } from "./check.js";
import { type ClientOutputs, clientOutputsOf } from "./client-output.js";
import { Comparison, type Difference } from "./compare.js";
import { damageOf } from "./damage.js";
import { detection } from "./detection.js";
import { OracleProcess } from "./oracle-process.js";
import { isPrinted, MOST_TEXT_BYTES, type Outputs, readOutputs, STREAMS } from "./outputs.js";
import { serverVerdict } from "./server-verdict.js";
import { JudgingLimit, withinMs } from "./time-limit.js";
import { type Judge, type Judgement, type Verdict, verdictOf } from "./verdict.js";

/** How much of an output is read, at least, so that it can be kept with its run. */
const HEAD_BYTES = 256 * 1024;
/** For the heads of all the files that a fault-free run does not have. */
const STRAY_BYTES = 16 * HEAD_BYTES;
/** What a check may hold beyond four times what it holds for right output. */
const SPARE_CHECK_BYTES = 4 * 1024 ** 3;
const KEPT_FILES = 8;
/** It has to fit after the path of the campaign's folder. */
const LONGEST_KEPT_NAME = 500;

function keptFiles(outputs: Outputs, differences: readonly Difference[]): RunFile[] {
  const wrongFiles = differences
    .map(({ name }) => name)
    .filter((name) => /^\.\/.*[^/]$/s.test(name) && name.length <= LONGEST_KEPT_NAME);
  return [...[...outputs.keys()].filter(isPrinted).sort().reverse(), ...wrongFiles.slice(0, KEPT_FILES)].flatMap(
    (name) => {
      const data = outputs.get(name)?.bytes.subarray(0, HEAD_BYTES);
      return data?.length ? { path: name.replace(/^\.\//, "output/"), data: Uint8Array.from(data) } : [];
    },
  );
}

/** Judges any program, with no help from it, by how its outputs compare with those of a fault-free run. */
export class OutputJudge implements Judge, Disposable {
  readonly comparison: Comparison;
  /** Of a fault-free run. */
  expected: Outputs | undefined;
  readonly #limit: JudgingLimit;
  readonly #oracle: OracleProcess | undefined;
  #checkBytes = 0;
  /** Of a server's first fault-free run. */
  #served: Served | undefined;

  constructor(
    readonly testbed: Testbed,
    readonly spec: ProgramSpec,
  ) {
    const { oracle } = spec;
    this.#limit = new JudgingLimit(oracle.timeoutMs, testbed.context.timeoutMs);
    this.#oracle = oracle.module === undefined ? undefined : new OracleProcess(oracle.module);
    this.comparison = new Comparison(oracle);
  }

  async judge(ended: Ended): Promise<Judgement> {
    const outputs = this.read(ended.end);
    const { verdict, differences } = await this.check(ended, outputs, false);
    const files = verdict.outcome === "NO_EFFECT" ? [] : keptFiles(outputs, differences);
    return { verdict, files, damage: verdict.outcome === "SDC" ? this.#damageTo(outputs, differences) : undefined };
  }

  /** Where a check or an oracle has ruled, the outputs have not been compared yet. Undefined if they cannot be. */
  #damageTo(outputs: Outputs, differences: readonly Difference[]): Damage | undefined {
    const { expected = outputs, spec } = this;
    const comparison = differences.length > 0 ? this.comparison : new Comparison({ ...spec.oracle, check: undefined });
    const whole = new Map(outputs);
    for (const name of differences.length > 0 || this.comparison.isCompared("stdout") ? [] : STREAMS) {
      const output = outputs.get(name);
      const wanted = (expected.get(name)?.size ?? 0) + HEAD_BYTES;
      if (output?.path) whole.set(name, { ...output, bytes: readPart(output.path, 0, wanted) });
    }
    const measure = (): Damage =>
      damageOf(
        differences.length > 0 ? differences : comparison.differences(expected, whole),
        expected,
        whole,
        comparison,
      );
    try {
      return spec.oracle.ignore.length > 0 ? withinMs(this.#limit.faultyMs, "an --ignore pattern", measure) : measure();
    } catch {
      return undefined; // A pattern is too slow, or an output too long for one. The verdict stands.
    }
  }

  /** Reads as much of what a run wrote as can bear on its verdict. */
  read(end: RunEnd): Outputs {
    const { expected } = this;
    let strayBytes = STRAY_BYTES;
    const { workspace, server } = this.testbed;
    const { folder, stdout, stderr } = workspace;
    return readOutputs({ folder, stdout, stderr, others: server?.outputs }, this.spec.oracle.outputs, (name, size) => {
      if (!expected) return size;
      const right = expected.get(name);
      if (!right) {
        const head = Math.min(size, HEAD_BYTES, strayBytes);
        strayBytes -= head;
        return head;
      }
      if ((end.kind !== "exited" && !server) || !this.comparison.isCompared(name)) return HEAD_BYTES;
      // Byte for byte, a longer output differs where the right one ends, if not before.
      return this.comparison.isLenient && size <= MOST_TEXT_BYTES ? size : right.size + HEAD_BYTES;
    });
  }

  /** Applies all of the campaign's oracles. A run that cannot be judged is an ERROR. */
  async check(
    ended: Ended,
    outputs: Outputs,
    isFaultFree: boolean,
  ): Promise<{ verdict: Verdict; differences: Difference[] }> {
    const started = performance.now();
    const limitMs = isFaultFree ? this.#limit.faultFreeMs : this.#limit.faultyMs;
    let differences: Difference[] = [];
    const wrongOutput = (): string | undefined => {
      differences = this.#compare(outputs, isFaultFree, limitMs);
      return differences[0]?.summary ?? this.#runCheck(isFaultFree, limitMs);
    };
    const { served } = ended;
    const clientOutputs = ({ client }: Served): ClientOutputs => {
      differences = this.#compare(outputs, isFaultFree, limitMs);
      const clients = clientOutputsOf(this.expected ?? outputs, outputs, differences, this.comparison);
      if (client?.kind === "exited") clients.driver.wrong ??= this.#runCheck(isFaultFree, limitMs);
      const streams = new Map([...outputs].filter(([name]) => STREAMS.some((stream) => stream === name)));
      clients.driver.error ??= this.#detect(streams, limitMs)?.detail;
      return clients;
    };
    try {
      const ruling = await this.#askOracle(served?.client ?? ended.end, outputs, limitMs);
      const reported = (served ? undefined : ruling) ?? this.#detect(outputs, limitMs);
      const evidence = { ...this.spec.oracle, reported };
      const verdict = served
        ? serverVerdict(served, { ...evidence, ruling, faultFree: this.#served, ...clientOutputs(served) })
        : verdictOf(ended, { ...evidence, wrongOutput });
      if (isFaultFree && verdict.outcome === "NO_EFFECT") this.#served ??= served;
      if (isFaultFree) this.#limit.noteFaultFree(performance.now() - started);
      return { verdict, differences };
    } catch (error) {
      if (error instanceof HostError) throw error;
      return { verdict: { outcome: "ERROR", detail: messageOf(error) }, differences: [] };
    }
  }

  async #askOracle(end: RunEnd | ClientEnd, outputs: Outputs, limitMs: number): Promise<Verdict | undefined> {
    if (end.kind !== "exited") return undefined;
    const paths = { stdout: outputs.get("stdout")?.path, stderr: outputs.get("stderr")?.path };
    const question = { folder: this.testbed.workspace.folder, exitCode: end.code, paths };
    return this.#oracle?.ask(question, this.expected ?? outputs, limitMs, this.#limit.faultFreeMs);
  }

  #detect(outputs: Outputs, limitMs: number): Verdict | undefined {
    const { detectedPattern } = this.spec.oracle;
    if (detectedPattern.length === 0) return undefined;
    const detail = withinMs(limitMs, "a --detected-pattern", () => detection(outputs, detectedPattern));
    return detail === undefined ? undefined : { outcome: "CORRUPTION", detail };
  }

  #compare(outputs: Outputs, isFaultFree: boolean, limitMs: number): Difference[] {
    const { comparison, expected = outputs } = this;
    if (this.spec.oracle.ignore.length === 0) return comparison.differences(expected, outputs);
    return withinMs(limitMs, "an --ignore pattern", () => {
      // Equal outputs need no pattern, but the preflight is the place to find a slow one.
      for (const [name, output] of isFaultFree ? expected : []) {
        if (comparison.isCompared(name)) comparison.normalised(output);
      }
      return comparison.differences(expected, outputs);
    });
  }

  #runCheck(isFaultFree: boolean, limitMs: number): string | undefined {
    const { check } = this.spec.oracle;
    if (check === undefined) return undefined;
    const mostBytes = isFaultFree ? Infinity : 4 * this.#checkBytes + SPARE_CHECK_BYTES;
    const limits = { cpuMs: limitMs, idleMs: limitMs, memoryBytes: mostBytes };
    const { failure, memoryBytes } = runCheck(this.testbed, this.spec, check, limits);
    if (isFaultFree) this.#checkBytes = Math.max(this.#checkBytes, memoryBytes);
    return failure;
  }

  [Symbol.dispose](): void {
    this.#oracle?.[Symbol.dispose]();
  }
}
