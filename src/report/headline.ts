// What a campaign comes to, in sentences that every format shares.
import type { JudgedGate } from "../campaign/gates.js";
import type { Summary } from "../campaign/summary.js";
import { percent, rateText, share } from "./grid.js";
import { counted, figure } from "./text.js";

export function comparesBuilds({ outcome_counts }: Summary): boolean {
  return "DIFF" in outcome_counts;
}

function programAnswer({ rates, runs_counted }: Summary): string {
  const { SDC } = rates;
  if (!SDC || SDC.of === 0) return `No fault was made in ${counted(runs_counted, "run")}, so there are no rates.`;
  if (SDC.count === 0) {
    return `None of ${counted(SDC.of, "fault")} silently corrupted data, which puts the rate below ${percent(SDC.high)}.`;
  }
  return `${figure(SDC.count)} of ${counted(SDC.of, "fault")} silently corrupted data: ${rateText(SDC)}.`;
}

function kernelAnswer({ outcome_counts }: Summary): string {
  const { CRASH = 0, HANG = 0, FAIL_SILENCE_VIOLATION = 0, NOT_MANIFESTED = 0, NOT_ACTIVATED = 0 } = outcome_counts;
  const failures = CRASH + HANG + FAIL_SILENCE_VIOLATION;
  const activated = failures + NOT_MANIFESTED;
  const runs = counted(activated + NOT_ACTIVATED, "run");
  if (activated === 0) return `No fault was activated in ${runs}.`;
  return (
    `A fault was activated in ${figure(activated)} of ${runs}, and the system failed in ${figure(failures)} of those: ` +
    `${rateText(share(failures, activated))}.`
  );
}

function buildsAnswer({ findings, outcome_counts, runs_counted }: Summary): string {
  const { DIFF = 0, OK = 0, ALLOW = 0, BETTER = 0 } = outcome_counts;
  const scenarios = counted(runs_counted, "scenario");
  const regressions = findings.reduce((sum, { count }) => sum + count, 0);
  if (regressions > 0)
    return `A regresses in ${figure(regressions)} of ${scenarios}, from ${counted(findings.length, "cause")}.`;
  if (DIFF > 0) return `A differs from B in ${figure(DIFF)} of ${scenarios}.`;
  const unjudged = runs_counted - OK - ALLOW - BETTER;
  return `No regression in ${scenarios}${unjudged > 0 ? `, but ${figure(unjudged)} could not be judged` : ""}.`;
}

export function headline(summary: Summary): string {
  if (summary.runs_counted === 0) return "This campaign is empty: it has no finished run to count.";
  if (comparesBuilds(summary)) return buildsAnswer(summary);
  return summary.kind === "kernel" ? kernelAnswer(summary) : programAnswer(summary);
}

/** What a reader must know before trusting the figures. */
export function caveats({ shard, runs_planned, runs_stored, runs_counted }: Summary): string[] {
  const unfinished =
    `Unfinished: ${runs_stored} of ${runs_planned} runs are stored. ` +
    `Fast runs finish first, so only the unbroken first ${runs_counted} are counted.`;
  return [
    ...(shard === undefined ? [] : [`This is shard ${shard} alone. upset merge joins the shards.`]),
    ...(runs_stored === runs_planned ? [] : [unfinished]),
  ];
}

export function samplingLines({ fault_space }: Summary): string[] {
  if (!fault_space) return [];
  const { model, instructions, departures } = fault_space;
  return [
    `Fault space: ${figure(instructions)} executed instructions can take a fault of the ${model} model.`,
    ...departures,
  ];
}

export function gateName({ outcome, limit }: JudgedGate): string {
  return `${outcome} at most ${Number((100 * limit).toPrecision(10))}%`;
}

/** A gate judges the measured rate. Where the interval holds the limit, another seed could go the other way. */
export function gateLine(gate: JudgedGate, { rates }: Summary): string {
  const rate = rates[gate.outcome];
  const verdict = `Gate ${gate.passed ? "passed" : "missed"}: ${gateName(gate)}`;
  if (!rate || gate.rate === null) return `${verdict}, and there is no run to judge by.`;
  const isClose = gate.limit > 0 && rate.low <= gate.limit && gate.limit < rate.high;
  return `${verdict}, and it is ${rateText(rate)}.${isClose ? " More runs could change that." : ""}`;
}
