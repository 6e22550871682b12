// What a reader must know before trusting the figures. Every format prints these, and all are upset's own words.

import type { Header } from "../schemas/campaign.js";
import { comparesBuilds } from "../schemas/kinds.js";
import type { SamplingBasis } from "./basis.js";
import type { Summary } from "./summary.js";

export const UNJUDGED = ["VACUOUS", "SKIP", "FLAKY", "TIMEOUT", "ERROR"];

/** Of a comparison of builds: how many scenarios came to a verdict. A hang of A alone is one. */
export function judgedScenarios({ outcome_counts, regressions = 0 }: Summary): number {
  const { OK = 0, ALLOW = 0, BETTER = 0 } = outcome_counts;
  return OK + ALLOW + BETTER + regressions;
}

function unfinished({ runs_planned, runs_stored, runs_counted }: Summary): string | false {
  return (
    runs_stored < runs_planned &&
    `Unfinished: ${runs_stored} of ${runs_planned} runs are stored. ` +
      `Fast runs finish first, so only the unbroken first ${runs_counted} are counted.`
  );
}

function noSample(summary: Summary, { whyNoSample }: SamplingBasis): string | false {
  if (whyNoSample === undefined) return false;
  if (comparesBuilds(summary)) return whyNoSample;
  return `${whyNoSample} They are no random sample, so their rates have no interval, and the whole may be far from them.`;
}

function errors(summary: Summary): string | false {
  const { ERROR = 0 } = summary.outcome_counts;
  const consequence = comparesBuilds(summary)
    ? "Any of them could hide a regression."
    : "They are in no rate, and could have had any outcome.";
  return (
    ERROR > 0 && `${ERROR} of ${summary.runs_counted} runs ended in ERROR, a failure of the harness. ${consequence}`
  );
}

function untested({ tested_nothing, outcome_counts }: Summary): string | false {
  const counts = UNJUDGED.filter((outcome) => outcome_counts[outcome]).map((each) => `${outcome_counts[each]} ${each}`);
  return (
    tested_nothing === true && `No scenario came to a verdict: ${counts.join(", ")}. runner.log says why for each.`
  );
}

function slower({ slowdown }: Summary): string | false {
  if (!slowdown) return false;
  const { run, observable, a, b } = slowdown;
  return (
    `A is slower: in run ${run} it takes ${(a / b).toFixed(1)} times as much ${observable === "cpu" ? "CPU" : "wall"} ` +
    `time as B (${a} ms where B takes ${b} ms). That is no regression here, as --cost was off.`
  );
}

export function caveatsOf(
  summary: Summary,
  samplingBasis: SamplingBasis,
  { gates = [], whyInexact }: Header,
): string[] {
  const { shard } = summary;
  const all = [
    shard !== undefined &&
      `This is shard ${shard} alone. upset merge joins the shards${gates.length > 0 && !summary.gates ? ", and judges the gates" : ""}.`,
    unfinished(summary),
    noSample(summary, samplingBasis),
    errors(summary),
    untested(summary),
    slower(summary),
    whyInexact ?? false,
  ];
  return all.filter((caveat) => typeof caveat === "string");
}
