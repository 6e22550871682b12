import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { messageOf } from "../../../host/errors.js";
import type { Verdict } from "../judge.js";
import { Comparison, type Difference, type Outputs } from "./compare.js";
import { streamsOf } from "./outputs.js";
import { ORACLE_OUTCOMES, type Oracle, type OracleSettings } from "./settings.js";
import { type Behaviour, judgeEnding, judgeOutput } from "./verdict.js";

export interface Examination {
  verdict: Verdict;
  differences: Difference[];
}

/** Where the run was, while its files are still there. */
export interface Scene {
  folder: string;
  /** Gives why the user's check failed, if it did. */
  runCheck(command: string): string | undefined;
}

const ORACLE_LIMIT_MS = 60_000;

async function overdue(signal: AbortSignal): Promise<never> {
  await setTimeout(ORACLE_LIMIT_MS, undefined, { signal });
  throw new Error(`it gave no answer in ${ORACLE_LIMIT_MS / 1000} s`);
}

async function loadOracle(path: string): Promise<Oracle> {
  const module = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new Error(`cannot load the oracle ${path}: ${messageOf(error)}`);
  });
  if (typeof module.default !== "function") throw new Error(`the default export of ${path} is not a function`);
  return module.default;
}

/** Applies all of a campaign's oracles to a run that is over. */
export class Examiner {
  readonly comparison: Comparison;
  readonly #settings: OracleSettings;
  #oracle: Promise<Oracle> | undefined;

  constructor(settings: OracleSettings) {
    this.#settings = settings;
    this.comparison = new Comparison(settings);
  }

  async examine(behaviour: Behaviour, expected: Outputs, scene: Scene): Promise<Examination> {
    const early = (await this.#askOracle(behaviour, expected, scene)) ?? judgeEnding(behaviour, this.#settings);
    if (early) return { verdict: early, differences: [] };

    const { check } = this.#settings;
    const differences = this.comparison.differences(expected, behaviour.outputs);
    const wrong = differences[0]?.summary ?? (check === undefined ? undefined : scene.runCheck(check));
    return { verdict: judgeOutput(behaviour, wrong), differences };
  }

  async #askOracle({ end, outputs }: Behaviour, expected: Outputs, { folder }: Scene): Promise<Verdict | undefined> {
    const { module } = this.#settings;
    if (module === undefined || end.kind !== "exited") return undefined;
    this.#oracle ??= loadOracle(module);
    const oracle = await this.#oracle;

    const patience = new AbortController();
    let ruling: Awaited<ReturnType<Oracle>>;
    try {
      const run = { folder, exitCode: end.code, ...streamsOf(outputs), baseline: streamsOf(expected) };
      ruling = await Promise.race([oracle(run), overdue(patience.signal)]);
    } catch (error) {
      return { outcome: "ERROR", detail: `the oracle failed: ${messageOf(error)}` };
    } finally {
      patience.abort();
    }
    if (ruling === undefined) return undefined;
    const { outcome, detail } = typeof ruling === "object" && ruling ? ruling : { outcome: ruling, detail: undefined };
    if (ORACLE_OUTCOMES.includes(outcome)) return { outcome, detail: detail && String(detail) };
    return { outcome: "ERROR", detail: `the oracle gave ${String(outcome)}, not one of ${ORACLE_OUTCOMES.join(", ")}` };
  }
}
