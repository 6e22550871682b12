import Table from "cli-table3";
import type { Summary } from "../campaign/summary.js";
import { byName, type Cell, cellText, type Grid, outcomeGrid, phraseText } from "./grid.js";
import { gateLine, samplingLines } from "./headline.js";
import { kernelScreen, lineCount } from "./kernel-screen.js";
import { kernelGrids } from "./kernel-tables.js";
import { oneLine, printable } from "./text.js";

const SHOWN_FINDINGS = 5;
const SHOWN_REGRESSIONS = 40;
const HOW_TO_EXCUSE = "If a change is intended, findings/NNN.allow.toml has the entries for --allow that excuse it.";
/** With the few lines of the log, that is one screen. */
const KERNEL_LINES = 38;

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
  return [title, table(head, rows), note && phraseText(note)].filter(Boolean).join("\n");
}

/** One table for all facets, with a column for each outcome that occurred. */
function spreadTable({ outcome_counts, spread }: Summary): string[] {
  const outcomes = Object.keys(outcome_counts).filter((outcome) => outcome_counts[outcome] !== 0);
  const rows = Object.entries(spread).flatMap(([facet, values]) => [
    [facet, ...outcomes.map(() => "")],
    ...Object.entries(values)
      .sort(([a], [b]) => byName(a, b))
      .map(([value, counts]) => [`  ${oneLine(value)}`, ...outcomes.map((outcome) => counts[outcome] ?? 0)]),
  ]);
  return rows.length === 0 ? [] : [table(["spread by", ...outcomes], rows)];
}

function findingLine({ title, count, examples, reproducer, first_bad }: Summary["findings"][number]): string {
  const runs = `${count === 1 ? "run" : "runs"} ${examples.join(", ")}${count > examples.length ? ", ..." : ""}`;
  const more = [runs, ...(reproducer ? [reproducer] : []), ...(first_bad ? [`first bad build: ${first_bad}`] : [])];
  return oneLine(`${count} x ${title.replaceAll("\n", " ")} (${more.join("; ")})`);
}

export function findingsText({ findings }: Summary): string {
  return findings.map((finding) => `${findingLine(finding)}\n`).join("");
}

function findingLines({ findings }: Summary): string[] {
  const most = findings.some(({ regression }) => regression) ? SHOWN_REGRESSIONS : SHOWN_FINDINGS;
  const lines = findings.slice(0, most).map(findingLine);
  const hidden = findings.length - most;
  return [
    ...lines,
    ...(hidden > 0 ? [`and ${hidden} more in summary.json`] : []),
    ...(findings.some(({ allow }) => allow) ? [HOW_TO_EXCUSE] : []),
  ];
}

function kernelTables(summary: Summary, room: number): string[] {
  const tables = kernelGrids(summary).map((grid) => ({ title: grid.title ?? "", text: gridText(grid) }));
  return kernelScreen(summary, tables, room);
}

/** What a campaign closes with. */
export function closingText(summary: Summary): string {
  const before = [...(summary.caveats ?? []), gridText(outcomeGrid(summary))];
  const after = [
    ...findingLines(summary),
    ...samplingLines(summary).map(oneLine),
    ...(summary.gates ?? []).map((gate) => gateLine(gate, summary)),
  ];
  const room = KERNEL_LINES - lineCount([...before, ...after]);
  const parts = [
    ...before,
    ...(summary.kind === "kernel" ? kernelTables(summary, room) : spreadTable(summary)),
    ...after,
  ];
  return `${parts.join("\n")}\n`;
}
