import { shownCommand } from "../../campaign/secrets.js";
import type { Summary } from "../../campaign/summary.js";
import type { Header } from "../../schemas/campaign.js";
import { comparesBuilds } from "../../schemas/kinds.js";
import { percent } from "../grid.js";
import { gateLine, headlinePhrase, ratedRuns, samplingLines } from "../headline.js";
import { type Markup, markup } from "../markup.js";
import { MEANINGS } from "../outcomes.js";
import {
  bar,
  breakable,
  countLink,
  drawnCell,
  intervalNote,
  linked,
  note,
  notice,
  rateBar,
  small,
} from "./common/cells.js";
import { copyableText } from "./common/commands.js";
import { figures, PLOT, type Row, table } from "./common/table.js";

function outcomeChart(summary: Summary): Markup {
  const { outcome_counts, rates, runs_counted } = summary;
  const isSweep = comparesBuilds(summary);
  const rows = Object.entries(outcome_counts).map(([outcome, count]): Row => {
    const runs = { count, runs: { outcome } };
    const cells = [{ content: markup`<b>${breakable(outcome)}</b>${small(MEANINGS[outcome])}` }, drawnCell(runs)];
    if (isSweep) return { cells: [...cells, { content: bar(runs, runs_counted) }] };
    const rate = rates[outcome];
    if (!rate?.of) return { cells: [...cells, { content: "" }, { content: "" }] };
    const text = markup`<b>${percent(count / rate.of)}</b> of ${countLink(ratedRuns(summary))}${intervalNote(rate)}`;
    return { cells: [...cells, { content: text, key: count }, { content: rateBar({ ...rate, ...runs }) }] };
  });
  const heads = isSweep ? ["outcome", "scenarios"] : ["outcome", "runs", "rate, and 95% interval"];
  return table({ id: "outcomes", columns: [...figures(...heads), PLOT], rows, className: "chart" });
}

/** The answer, the outcomes, and how to get them again. */
export function opening(header: Header, summary: Summary, isComplete: boolean): Markup {
  const { kind, startedAt, baseSeed } = header;
  const command = shownCommand(header);
  const isCutShort = !isComplete && summary.runs_stored === summary.runs_planned;
  const repeat =
    command === undefined
      ? markup`<p>To repeat it, run the same command with <code>--seed ${baseSeed}</code>.</p>`
      : copyableText("To repeat it", command);
  return markup`<p class="faint">upset ${kind} · ${startedAt.slice(0, 16).replace("T", " ")} UTC · seed ${baseSeed}</p>
<h1>${linked(headlinePhrase(summary))}</h1>
${summary.caveats?.map((text) => notice(text, true))}
${isCutShort && notice("Unfinished: its findings are not grouped yet. upset resume does that.", true)}
${summary.gates?.map((gate) => notice(gateLine(gate, summary), !gate.passed))}
${outcomeChart(summary)}
${repeat}
${samplingLines(summary).map(note)}`;
}
