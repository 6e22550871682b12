// Which runs each finding of a comparison of builds stands for.
import type { Store } from "../../campaign/store.js";
import type { Finding } from "../../schemas/campaign.js";
import type { DiffRecord } from "../../schemas/differential.js";
import { comparesBuilds } from "../../schemas/kinds.js";

interface Case extends Pick<DiffRecord, "args"> {
  index: number;
}

function optionOf(arg: string): string {
  return arg.startsWith("-") ? arg.replace(/=.*/s, "") : arg;
}

function casesBySymptom(store: Store): Map<string, Case[]> {
  const cases = new Map<string, Case[]>();
  for (const run of store.records()) {
    if (!comparesBuilds(run) || run.record.symptom === undefined) continue;
    const { symptom, args } = run.record;
    if (!cases.get(symptom)?.push({ index: run.index, args })) cases.set(symptom, [{ index: run.index, args }]);
  }
  return cases;
}

/**
 * For findings that were stored without their runs. Those of one symptom were formed one after another, each from the
 * simplest scenario that was left, and took all the rest that had the options which it needed. The last took any.
 */
function regrouped(store: Store, findings: readonly Finding[]): number[][] {
  const left = casesBySymptom(store);
  const heads = findings.flatMap((finding, rank) => {
    const run = store.run(finding.examples[0] ?? -1);
    if (!run || !comparesBuilds(run)) return [];
    const { lane, args, steps } = run.plan.scenario;
    const complexity = 1000 * Number(lane !== "local") + 10 * args.length + steps.length;
    return { rank, finding, first: run.index, symptom: run.record.symptom ?? "", complexity };
  });
  heads.sort((x, y) => x.complexity - y.complexity || x.first - y.first);

  const lastOf = new Map(heads.map((head) => [head.symptom, head]));
  const runs = findings.map((): number[] => []);
  for (const head of heads) {
    const needed = lastOf.get(head.symptom) === head ? [] : (head.finding.args ?? []).map(optionOf);
    const isTaken = ({ index, args }: Case): boolean =>
      index === head.first || needed.every((option) => args.map(optionOf).includes(option));
    const cases = left.get(head.symptom) ?? [];
    runs[head.rank] = cases.filter(isTaken).map(({ index }) => index);
    left.set(
      head.symptom,
      cases.filter((each) => !isTaken(each)),
    );
  }
  return runs;
}

/** By the finding's rank. Where its runs cannot be told, as after a merge of old shards, they are only its examples. */
export function runsOfFindings(store: Store): number[][] {
  const findings = store.findings() ?? [];
  const guesses = findings.every(({ runs }) => runs) ? [] : regrouped(store, findings);
  return findings.map(({ runs, count, examples }, rank) => {
    const found = runs ?? guesses[rank] ?? [];
    return found.length === count && examples.every((index) => found.includes(index)) ? found : examples;
  });
}
