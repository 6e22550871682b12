import type { Attempt, RecordBuilder, RunFile, RunReport } from "../../campaign/experiment.js";
import { toBytes } from "../../host/names.js";
import type { DiffBaseline, Difference, DiffPlan, DiffRecord } from "../../schemas/differential.js";
import { reproducer } from "./reproducer.js";
import type { DiffResult, DiffShapes, DiffVerdict } from "./spec.js";
import { symptomOf } from "./symptom.js";

export const MOST_DIFFERENCES = 200;
const MOST_CHARACTERS = 2000;
const KEPT_LISTING = 1024 ** 2;

function abridged<D extends Difference>(differences: readonly D[]): D[] {
  const cut = (value: D["a"]): D["a"] =>
    typeof value === "string" && value.length > MOST_CHARACTERS ? `${value.slice(0, MOST_CHARACTERS)}...` : value;
  return differences.slice(0, MOST_DIFFERENCES).map((each) => ({ ...each, a: cut(each.a), b: cut(each.b) }));
}

export function recordOf({ scenario }: DiffPlan, verdict: DiffVerdict): DiffRecord {
  const { detail, differences, allowed, intermittent, runs, isRegression } = verdict;
  return {
    ...{ detail, scenario: scenario.name, sweep: scenario.sweep, lane: scenario.lane, args: scenario.args },
    differences: abridged(differences),
    difference_count: differences.length > MOST_DIFFERENCES ? differences.length : undefined,
    allowed: allowed && abridged(allowed),
    ...{ intermittent, runs_per_side: runs, regression: isRegression, limit_ms: verdict.limitMs },
    symptom: isRegression ? symptomOf(differences) : undefined,
    slowdown: verdict.slowdown,
  };
}

export class DiffRecordBuilder<Spec> implements RecordBuilder<DiffShapes<Spec>> {
  readonly #baseline: DiffBaseline;

  constructor(baseline: DiffBaseline) {
    this.#baseline = baseline;
  }

  async describe(plan: DiffPlan, attempt: Attempt<DiffShapes<Spec>>): Promise<RunReport<DiffShapes<Spec>>> {
    const result: DiffResult =
      attempt.kind === "finished"
        ? attempt.result
        : { outcome: "ERROR", detail: attempt.reason, differences: [], runs: 0, isRegression: false };
    const record = recordOf(plan, result);
    const { scenario, sweep, lane, args, detail } = record;
    const files: RunFile[] = Object.entries(result.observations ?? {}).map(([side, text]) => ({
      path: `${side}.txt`,
      data: toBytes(text.slice(0, KEPT_LISTING)),
    }));
    if (result.differences.length > 0) {
      files.push({ path: "reproduce.sh", data: reproducer(this.#baseline, plan.scenario, result), isExecutable: true });
    }
    const finding = result.isRegression ? `${scenario} [${lane}] ${args.join(" ")}: ${detail}` : undefined;
    return { outcome: result.outcome, record, facets: { sweep, lane }, files, finding };
  }

  [Symbol.dispose](): void {}
}
