// What a campaign comes to, in sentences that every format shares.
import { judgedScenarios } from "../campaign/caveats.js";
import type { JudgedGate } from "../campaign/gates.js";
import type { Rate, Summary } from "../campaign/summary.js";
import { comparesBuilds } from "../schemas/kinds.js";
import { hasInterval, percent, rateText, share } from "./grid.js";
import { damagedDisks } from "./kernel-tables.js";
import { counted, figure } from "./text.js";

function programAnswer({ rates, runs_counted, outcome_counts, basis }: Summary): string {
  const { SDC } = rates;
  if (!SDC || SDC.of === 0) return `No fault was made in ${counted(runs_counted, "run")}, so there are no rates.`;
  const faults = counted(SDC.of, "fault");
  if (SDC.count > 0) return `${figure(SDC.count)} of ${faults} silently corrupted data: ${rateText(SDC)}.`;
  const isBounded = basis === "sample" && !outcome_counts.ERROR;
  return `None of ${faults} silently corrupted data${isBounded ? `, which puts the rate below ${percent(SDC.high)}` : ""}.`;
}

function kernelAnswer(summary: Summary): string {
  const { outcome_counts, basis } = summary;
  const damaged = damagedDisks(summary);
  const { CRASH = 0, HANG = 0, FAIL_SILENCE_VIOLATION = 0, NOT_MANIFESTED = 0, NOT_ACTIVATED = 0 } = outcome_counts;
  const failures = CRASH + HANG + FAIL_SILENCE_VIOLATION;
  const activated = failures + NOT_MANIFESTED;
  const runs = counted(activated + NOT_ACTIVATED, "run");
  if (activated === 0) return `No fault was activated in ${runs}.`;
  return (
    `A fault was activated in ${figure(activated)} of ${runs}, and the system failed in ${figure(failures)} of those: ` +
    `${rateText(share(failures, activated, basis))}.` +
    (damaged === undefined ? "" : ` The damage reached the disk in ${figure(damaged)} of them.`)
  );
}

function buildsAnswer(summary: Summary): string {
  const { findings, regressions = 0, runs_counted, runs_stored } = summary;
  if (regressions > 0) {
    const causes = findings.length > 0 ? `, from ${counted(findings.length, "cause")}` : "";
    return `A regresses in ${figure(regressions)} of ${counted(runs_stored, "scenario")}${causes}.`;
  }
  const scenarios = counted(runs_counted, "scenario");
  const unjudged = runs_counted - judgedScenarios(summary);
  if (unjudged === runs_counted) return `Nothing was tested: of ${scenarios}, none could be judged.`;
  return `No regression in ${scenarios}${unjudged > 0 ? `, but ${figure(unjudged)} could not be judged` : ""}.`;
}

/** A headline gets quoted alone, so it carries the doubts that could overturn it. */
function doubts(summary: Summary): string[] {
  const { ERROR = 0 } = summary.outcome_counts;
  const isPart = summary.basis === "part";
  if (comparesBuilds(summary)) return isPart ? ["That is only a part of the scenarios."] : [];
  return [
    ...(ERROR > 0 ? [`That leaves out ${counted(ERROR, "run")} that ended in ERROR.`] : []),
    ...(isPart ? ["These runs are no random sample."] : []),
  ];
}

export function headline(summary: Summary): string {
  if (summary.runs_counted === 0 && !summary.regressions)
    return "This campaign is empty: it has no finished run to count.";
  const answerOf = comparesBuilds(summary) ? buildsAnswer : summary.kind === "kernel" ? kernelAnswer : programAnswer;
  return [answerOf(summary), ...doubts(summary)].join(" ");
}

/** What the runs were drawn from, and compared with. These can quote the user and the program. */
export function samplingLines({ fault_space, repeatable, why_inexact, warnings = [] }: Summary): string[] {
  const size =
    fault_space &&
    `Fault space: ${figure(fault_space.instructions)} executed instructions can take a fault of the ${fault_space.model} model.`;
  return [
    ...(size ? [size, ...fault_space.departures] : []),
    ...(repeatable || why_inexact ? [] : ["Its fault-free runs can differ from each other, so a repeat may not be exact."]),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

export function gateName({ outcome, limit }: JudgedGate): string {
  return `${outcome} at most ${Number((100 * limit).toPrecision(10))}%`;
}

function gateRemark({ limit, missed_because, worst_rate }: JudgedGate, rate: Rate, errors: number): string | false {
  if (missed_because === "no sample") return "Only a random sample or a census can pass.";
  if (missed_because === "unfinished") return "Only a finished campaign can pass.";
  if (missed_because !== "rate" && errors > 0) {
    return `With ${counted(errors, "ERROR run")} counted against it, it is ${percent(worst_rate ?? 1)}.`;
  }
  // Where the interval holds the limit, another seed could go the other way.
  return hasInterval(rate) && limit > 0 && rate.low <= limit && limit < rate.high && "More runs could change that.";
}

export function gateLine(gate: JudgedGate, { rates, outcome_counts }: Summary): string {
  const rate = rates[gate.outcome];
  const { ERROR = 0, NO_INJECTION = 0 } = outcome_counts;
  const verdict = `Gate ${gate.passed ? "passed" : "missed"}: ${gateName(gate)}`;
  if (!rate || gate.rate === null) return `${verdict}, and there is no run to judge by.`;
  const sentences = [
    `${verdict}, and it is ${rateText(rate)}.`,
    gateRemark(gate, rate, ERROR),
    NO_INJECTION > 0 && `It leaves out ${counted(NO_INJECTION, "run")} that made no fault.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
