import Table from "cli-table3";
import type { Rate, Summary } from "../campaign/summary.js";
import { byName, type Cell, cellText, type Grid, percent } from "./grid.js";
import { kernelGrids } from "./kernel-tables.js";
import { printable } from "./text.js";

const SHOWN_FINDINGS = 5;
const SHOWN_REGRESSIONS = 40;

/** The first column is text, the others figures. */
function table(head: string[], rows: Cell[][]): string {
  const built = new Table({
    head,
    colAligns: head.map((_, column) => (column === 0 ? "left" : "right")),
    style: { head: [], border: [], compact: true },
  });
  built.push(...rows.map((row) => row.map((cell) => printable(cellText(cell)))));
  return built.toString();
}

export function gridText({ title, head, rows, note }: Grid): string {
  return [title, table(head, rows), note].filter(Boolean).join("\n");
}

function rateCells(rate: Rate | undefined): string[] {
  if (!rate || rate.of === 0) return ["", ""];
  return [`${percent(rate.count / rate.of)} of ${rate.of}`, `${percent(rate.low)} to ${percent(rate.high)}`];
}

function outcomeTable({ outcome_counts, rates }: Summary): string {
  if (Object.keys(rates).length === 0) return table(["outcome", "runs"], Object.entries(outcome_counts));
  const rows = Object.entries(outcome_counts).map(([outcome, count]) => [outcome, count, ...rateCells(rates[outcome])]);
  return table(["outcome", "runs", "rate", "95% interval"], rows);
}

/** One table for all facets, with a column for each outcome that occurred. */
function spreadTable({ outcome_counts, spread }: Summary): string[] {
  const outcomes = Object.keys(outcome_counts).filter((outcome) => outcome_counts[outcome] !== 0);
  const rows = Object.entries(spread).flatMap(([facet, values]) => [
    [facet, ...outcomes.map(() => "")],
    ...Object.entries(values)
      .sort(([a], [b]) => byName(a, b))
      .map(([value, counts]) => [`  ${value}`, ...outcomes.map((outcome) => counts[outcome] ?? 0)]),
  ]);
  return rows.length === 0 ? [] : [table(["spread by", ...outcomes], rows)];
}

function findingLine({ title, count, examples, reproducer, first_bad }: Summary["findings"][number]): string {
  const runs = `${count === 1 ? "run" : "runs"} ${examples.join(", ")}${count > examples.length ? ", ..." : ""}`;
  const more = [runs, ...(reproducer ? [reproducer] : []), ...(first_bad ? [`first bad build: ${first_bad}`] : [])];
  return printable(`${count} x ${title.replaceAll("\n", " ")} (${more.join("; ")})`);
}

export function findingsText({ findings }: Summary): string {
  return findings.map((finding) => `${findingLine(finding)}\n`).join("");
}

function findingLines({ findings }: Summary): string[] {
  const most = findings.some(({ regression }) => regression) ? SHOWN_REGRESSIONS : SHOWN_FINDINGS;
  const lines = findings.slice(0, most).map(findingLine);
  const hidden = findings.length - most;
  return hidden > 0 ? [...lines, `and ${hidden} more in summary.json`] : lines;
}

function coverageLines({ runs_planned, runs_stored, runs_counted }: Summary): string[] {
  if (runs_stored === runs_planned) return [];
  return [
    `Unfinished: ${runs_stored} of ${runs_planned} runs are stored. ` +
      `Fast runs finish first, so only the unbroken first ${runs_counted} are counted.`,
  ];
}

function samplingLines({ fault_space }: Summary): string[] {
  if (!fault_space) return [];
  const { model, instructions, departures } = fault_space;
  const space = `Fault space: ${instructions.toLocaleString("en")} executed instructions can take a fault of the ${model} model.`;
  return [space, ...departures.map(printable)];
}

/** What a campaign closes with. */
export function closingText(summary: Summary): string {
  const details = summary.kind === "kernel" ? () => kernelGrids(summary).map(gridText) : spreadTable;
  const parts = [coverageLines, outcomeTable, details, findingLines, samplingLines].flatMap((part) => part(summary));
  return `${parts.join("\n")}\n`;
}
