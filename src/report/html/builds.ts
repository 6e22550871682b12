// The sections of a campaign on two builds.

import { secretsOf, shownScript } from "../../campaign/secrets.js";
import type { Store } from "../../campaign/store.js";
import type { Summary } from "../../campaign/summary.js";
import type { Finding } from "../../schemas/campaign.js";
import type { DiffBaseline, Difference } from "../../schemas/differential.js";
import { byName } from "../grid.js";
import { type Content, type Markup, markup } from "../markup.js";
import { counted, figure } from "../text.js";
import { note, runLinks, type Section, table } from "./parts.js";

const SHOWN_FINDINGS = 200;
const SHOWN_DIFFERENCES = 20;
const MOST_SCRIPT_CHARACTERS = 100_000;

function side(value: Difference["a"]): Markup {
  if (value === null || value === "") return markup`<td class="faint">${value === null ? "absent" : "nothing"}</td>`;
  return markup`<td><pre>${value}</pre></td>`;
}

function sideBySide(differences: readonly Difference[]): Content {
  const rows = differences
    .slice(0, SHOWN_DIFFERENCES)
    .map(
      ({ observable, path, a, b }) =>
        markup`<tr><th scope="row">${observable}${path !== null && markup`<small><code>${path}</code></small>`}</th>${side(a)}${side(b)}</tr>\n`,
    );
  const hidden = differences.length - rows.length;
  return markup`<table class="sides"><thead><tr><th>what differs</th><th>A, under test</th><th>B, the baseline</th></tr></thead>
<tbody>${rows}</tbody></table>${hidden > 0 && note(`And ${figure(hidden)} more.`)}`;
}

function finding(store: Store, cause: Finding, rank: number): Markup {
  const { title, count, examples, scenario, lane, files = [], differences = [], reproducer, first_bad, allow } = cause;
  const stored = reproducer && store.attachment(reproducer)?.toString();
  const script = stored && shownScript(stored, secretsOf(store.header));
  const isCut = script !== undefined && script.length > MOST_SCRIPT_CHARACTERS;
  return markup`<article><h3>${rank + 1}. ${title}</h3>
<p>${counted(count, "scenario")}, such as ${count === 1 ? "run" : "runs"} ${runLinks(examples)}.
Shrunk from <code>${scenario}</code> on <code>${lane}</code> to ${counted(files.length, "file")}.
${first_bad && markup`The first bad build is <code>${first_bad}</code>.`}</p>
${sideBySide(differences)}
<details><summary>The reproducer, <code>${reproducer}</code></summary>
${script && markup`<pre>${script.slice(0, MOST_SCRIPT_CHARACTERS)}</pre>`}${isCut && note("The file has the rest.")}</details>
${allow && markup`<details><summary>If it is intended, the allowlist's entries</summary><pre>${allow}</pre></details>`}</article>\n`;
}

function coverage({ spread, outcome_counts }: Summary, facet: string): Content {
  const outcomes = Object.keys(outcome_counts).filter((outcome) => outcome_counts[outcome] !== 0);
  const rows = Object.entries(spread[facet] ?? {})
    .sort(([a], [b]) => byName(a, b))
    .map(([name, counts]) => [name, ...outcomes.map((outcome) => (counts[outcome] ? figure(counts[outcome]) : "·"))]);
  return markup`<div><h3>By ${facet}</h3>${table([facet, ...outcomes], rows)}</div>`;
}

export function buildsSections(store: Store, { a, b }: DiffBaseline, summary: Summary): Section[] {
  if (summary.runs_counted === 0) return [];
  const hidden = summary.findings.length - SHOWN_FINDINGS;
  const findings = [
    markup`<p>A is <code>${a.path}</code>, and B is <code>${b.path}</code>.</p>`,
    summary.findings.slice(0, SHOWN_FINDINGS).map((cause, rank) => finding(store, cause, rank)),
    hidden > 0 && note(`${figure(hidden)} more are in summary.json.`),
    summary.findings.length === 0 &&
      note(store.findings() ? "There are none." : "They are grouped when the campaign ends."),
  ];
  return [
    { title: "Findings", body: findings },
    {
      title: "Coverage",
      body: markup`<div class="columns">${coverage(summary, "sweep")}${coverage(summary, "lane")}</div>`,
    },
  ];
}
