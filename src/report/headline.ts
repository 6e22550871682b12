// What a campaign comes to, in sentences that every format shares.
import { judgedScenarios, UNJUDGED } from "../campaign/caveats.js";
import type { JudgedGate } from "../campaign/gates.js";
import { FIELDS, YES } from "../campaign/run-filter.js";
import type { Rate, Summary } from "../campaign/summary.js";
import { comparesBuilds } from "../schemas/kinds.js";
import { type Count, countOf, hasInterval, type Phrase, percent, phrase, phraseText, rateText, share } from "./grid.js";
import { ACTIVATED, activatedRegisters, damagedDisks, FAILED, INJECTED, runsWith } from "./kernel-tables.js";
import { counted } from "./text.js";

/** The runs that are in the rates. */
export function ratedRuns({ rates }: Summary): Count {
  return { count: Object.values(rates)[0]?.of ?? 0, runs: { outcome: Object.keys(rates) } };
}

function countedRuns({ runs_counted, outcome_counts }: Summary, noun: string): Phrase {
  return countOf(runs_counted, noun, { outcome: Object.keys(outcome_counts) });
}

function programAnswer(summary: Summary): Phrase {
  const { rates, outcome_counts, basis } = summary;
  const { SDC } = rates;
  if (!SDC || SDC.of === 0) return phrase`No fault was made in ${countedRuns(summary, "run")}, so there are no rates.`;
  const faults = countOf(SDC.of, "fault", ratedRuns(summary).runs);
  const silent = { count: SDC.count, runs: { outcome: "SDC" } };
  if (SDC.count > 0) return phrase`${silent} of ${faults} silently corrupted data: ${rateText(SDC)}.`;
  const isBounded = basis === "sample" && !outcome_counts.ERROR;
  return phrase`None of ${faults} silently corrupted data${isBounded ? `, which puts the rate below ${percent(SDC.high)}` : ""}.`;
}

function kernelAnswer(summary: Summary): Phrase {
  const { outcome_counts: counts, basis } = summary;
  const [failures, activated, injected] = [
    runsWith(counts, FAILED),
    runsWith(counts, ACTIVATED),
    runsWith(counts, INJECTED),
  ];
  const runs = countOf(injected.count, "run", injected.runs);
  if (activated.count === 0) return phrase`No fault was activated in ${runs}.`;
  const [damaged, registers] = [damagedDisks(summary), activatedRegisters(summary)];
  const rate = rateText(share(failures.count, activated.count, basis));
  return [
    ...phrase`A fault was activated in ${activated} of ${runs}, and the system failed in ${failures} of those: ${rate}.`,
    ...(damaged ? phrase` The damage reached the disk in ${damaged} of them.` : []),
    ...(registers.count > 0 ? phrase` Faults in registers, here ${registers}, all count as activated.` : []),
  ];
}

function buildsAnswer(summary: Summary): Phrase {
  const { findings, regressions = 0, runs_counted, runs_stored } = summary;
  if (regressions > 0) {
    const causes = findings.length > 0 ? `, from ${counted(findings.length, "cause")}` : "";
    const regressed = { count: regressions, runs: { [FIELDS.regression]: YES } };
    return phrase`A regresses in ${regressed} of ${countOf(runs_stored, "scenario", {})}${causes}.`;
  }
  const scenarios = countedRuns(summary, "scenario");
  const unjudged = { count: runs_counted - judgedScenarios(summary), runs: { outcome: UNJUDGED } };
  if (unjudged.count === runs_counted) return phrase`Nothing was tested: of ${scenarios}, none could be judged.`;
  return phrase`No regression in ${scenarios}${unjudged.count > 0 ? phrase`, but ${unjudged} could not be judged` : ""}.`;
}

/** A headline gets quoted alone, so it carries the doubts that could overturn it. */
function doubts(summary: Summary): Phrase {
  const { ERROR = 0 } = summary.outcome_counts;
  const isPart = summary.basis === "part";
  if (comparesBuilds(summary)) return isPart ? [" That is only a part of the scenarios."] : [];
  return [
    ...(ERROR > 0 ? phrase` That leaves out ${countOf(ERROR, "run", { outcome: "ERROR" })} that ended in ERROR.` : []),
    ...(isPart ? [" These runs are no random sample."] : []),
  ];
}

export function headlinePhrase(summary: Summary): Phrase {
  if (summary.runs_counted === 0 && !summary.regressions)
    return ["This campaign is empty: it has no finished run to count."];
  const answerOf = comparesBuilds(summary) ? buildsAnswer : summary.kind === "kernel" ? kernelAnswer : programAnswer;
  return [...answerOf(summary), ...doubts(summary)];
}

export function headline(summary: Summary): string {
  return phraseText(headlinePhrase(summary));
}

/** What the runs were drawn from, and compared with. These can quote the user and the program. */
export function samplingLines({ fault_space, repeatable, why_inexact, warnings = [] }: Summary): string[] {
  const size =
    fault_space &&
    `Fault space: ${counted(fault_space.instructions, "executed instruction")} can take a fault of the ${fault_space.model} model.`;
  return [
    ...(size ? [size, ...fault_space.departures] : []),
    ...(repeatable || why_inexact
      ? []
      : ["Its fault-free runs can differ from each other, so a repeat may not be exact."]),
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
