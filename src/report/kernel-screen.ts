// What a kernel campaign prints at its end: as much of its tables as a screen has room for.
import type { Summary } from "../campaign/summary.js";
import { TARGETS } from "../schemas/kernel.js";
import { FACETS } from "../schemas/kernel-facets.js";
import { sum } from "../stats/sum.js";
import { counted } from "./text.js";

const NAMED_CAUSES = 3;

export interface DrawnTable {
  title: string;
  text: string;
}

/** The commonest first. */
function crashesBy({ spread }: Summary, facet: string): [value: string, count: number][] {
  const counts = Object.entries(spread[facet] ?? {}).map(([value, { CRASH = 0 }]): [string, number] => [value, CRASH]);
  return counts.sort(([, a], [, b]) => b - a);
}

function crashLine(summary: Summary, target: string): string[] {
  const total = (counts: [string, number][]): number => sum(counts.map(([, count]) => count));
  const causes = crashesBy(summary, FACETS.crashCause(target));
  if (causes.length === 0) return [];
  const named = causes.slice(0, NAMED_CAUSES).map(([cause, count]) => `${cause} ${count}`);
  const others = total(causes.slice(NAMED_CAUSES));
  const latencies = crashesBy(summary, FACETS.latency("detection", target));
  const soon = total(latencies.filter(([bucket]) => bucket === "0"));
  const parts = [...named, ...(others > 0 ? [`others ${others}`] : [])].join(", ");
  return [`  ${target}: ${parts}${latencies.length > 0 ? `; ${soon} of ${total(latencies)} detected soon` : ""}`];
}

function crashLines(summary: Summary): string[] {
  const lines = TARGETS.flatMap((target) => crashLine(summary, target));
  return lines.length === 0 ? [] : ["Crash causes. Soon is within 3,000 emulated instructions, not cycles.", ...lines];
}

export function lineCount(texts: readonly string[]): number {
  return sum(texts.map((text) => text.split("\n").length));
}

/** The first table is always shown, and the crashes in brief. A campaign over all targets must fit in `room` lines. */
export function kernelScreen(summary: Summary, [first, ...rest]: readonly DrawnTable[], room: number): string[] {
  const shown = [...(first ? [first.text] : []), ...crashLines(summary)];
  const most = TARGETS.every((target) => summary.spread[FACETS.target]?.[target]) ? room : Infinity;
  let hidden = 0;
  for (const { title, text } of rest) {
    // The lines above stand for the tables of causes and of latencies.
    const isWanted = !/^(Crash causes|Latency)/.test(title);
    if (isWanted && lineCount([...shown, text]) < most) shown.push(text);
    else hidden++;
  }
  return hidden === 0 ? shown : [...shown, `report.html has ${counted(hidden, "more table")}.`];
}
