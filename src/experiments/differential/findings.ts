import type { FinishContext } from "../../campaign/experiment.js";
import { EXAMPLES, findingFiles } from "../../campaign/findings.js";
import type { Finding } from "../../schemas/campaign.js";
import type { Cause } from "./causes.js";
import { isCondition, optionOf } from "./needs.js";
import { offeredEntries } from "./offer.js";
import { recordOf } from "./record-builder.js";
import { reproducer } from "./reproducer.js";
import { secretsIn } from "./secrets.js";
import { filesOf } from "./shrink.js";
import type { DiffShapes } from "./spec.js";
import { titleOf } from "./title.js";

/** An offered entry is drawn from so many of a finding's scenarios, the simplest first. */
const MOST_RECORDS = 5000;
/** The names of scenarios that say nothing of what they do. */
const NAMELESS = ["command", "systematic", "random"];

type Context = FinishContext<DiffShapes<unknown>>;

function terseTitle({ symptom, scenario: { args, lane } }: Cause): string {
  const where = [...(args.length > 0 ? [`with ${args.join(" ")}`] : []), ...(lane === "local" ? [] : [`on ${lane}`])];
  return [symptom, ...where].join(", ");
}

function observablesOf({ differences, kin }: Cause): string[] {
  return [...differences, ...kin.flatMap((each) => each.differences)].map(({ observable }) => observable);
}

function plainWords(cause: Cause, all: readonly Cause[], { baseline, run }: Context): Pick<Finding, "title" | "allow"> {
  const { scenario, differences, verdict, cases, kin } = cause;
  const records = cases.slice(0, MOST_RECORDS).map(({ index }) => run(index).record);
  const isWritten = baseline.origin === undefined;
  const isOfOneSweep = records.every(({ sweep }) => sweep === scenario.sweep && !NAMELESS.includes(sweep));
  const optionsOf = ({ needs }: Cause): string[] => needs.filter((need) => !isCondition(need));
  // One that only adds options to the finding's own is no other way to bring it about.
  const isOther = (each: Cause): boolean => !optionsOf(cause).every((option) => each.needs.includes(option));
  const others = new Map(kin.filter(isOther).map((each) => [optionsOf(each).join(), each.scenario.args]));
  const title = titleOf(differences, {
    scenario,
    alternatives: [...others.values()].filter(({ length }) => length > 0),
    sweep: isWritten && isOfOneSweep ? scenario.sweep : undefined,
    isIntermittent: verdict.intermittent !== undefined,
  });

  const needs = [cause, ...kin].flatMap((each) => each.needs);
  const own = [...observablesOf(cause), ...records.map((each) => each.differences[0]?.observable)];
  const allow = offeredEntries({
    reason: `intended: ${title}`,
    records,
    isNeeded: (arg) => needs.includes(optionOf(arg, baseline.synonyms)),
    foreign: new Set(
      all.flatMap((each) => each.differences[0]?.observable ?? []).filter((each) => !own.includes(each)),
    ),
    areNamesSteady: isWritten,
    secrets: secretsIn(baseline),
  });
  return { title, allow };
}

/** Writes a reproducer for each cause, and the entries that would excuse it. */
export function findingsOf(causes: readonly Cause[], context: Context): Finding[] {
  const { baseline } = context;
  return causes.map((cause, rank) => {
    const { cases, scenario, verdict, firstBad, symptom, needs } = cause;
    const paths = findingFiles(rank);
    context.writeFile({ path: paths.reproducer, data: reproducer(baseline, scenario, verdict), isExecutable: true });
    const words: Pick<Finding, "title" | "allow" | "cause"> = baseline.plainFindings
      ? { ...plainWords(cause, causes, context), cause: [symptom, ...needs].join(", ") }
      : { title: terseTitle(cause) };
    if (words.allow !== undefined) context.writeFile({ path: paths.allowlist, data: words.allow });

    const { args, lane, differences } = recordOf({ scenario }, verdict);
    const runs = cases.map(({ index }) => index);
    return {
      ...words,
      ...{ count: runs.length, examples: runs.slice(0, EXAMPLES), runs, regression: true },
      ...{ scenario: scenario.name, lane, args, files: filesOf(scenario).map((entry) => entry.path), differences },
      ...{ reproducer: paths.reproducer, first_bad: firstBad },
    };
  });
}
