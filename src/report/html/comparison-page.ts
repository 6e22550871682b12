import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { type ComparedPlace, type ComparedPlaces, hasChanged } from "../../campaign/compared-places.js";
import type { ComparedRow, Comparison } from "../../campaign/comparison.js";
import { REPORT_FILE } from "../../campaign/folder.js";
import { FIELDS } from "../../campaign/run-filter.js";
import { readPart } from "../../host/read-part.js";
import { quote } from "../../host/shell.js";
import type { Contrast } from "../../stats/contrast.js";
import {
  type ComparedTable,
  comparedSettings,
  comparedTables,
  comparisonHeadline,
  comparisonNotes,
  differenceText,
  judgedScale,
  verdictInWords,
  verdictText,
} from "../comparison.js";
import { percent } from "../grid.js";
import { type Content, type Markup, markup } from "../markup.js";
import { counted, figure } from "../text.js";
import { encodedPath } from "./common/address.js";
import {
  breakable,
  code,
  countLink,
  type DrawnCell,
  differencePlot,
  fraction,
  note,
  notice,
  small,
} from "./common/cells.js";
import { figures, idOf, PLOT, type Row, table } from "./common/table.js";
import { page, type Section, TAKES_FILTERS } from "./parts.js";

const SIDES = ["a", "b"] as const;
const PAGE_SIZE = 10;
const HEAD_BYTES = 256;

/** The address of each campaign's report, from this page. */
type Reports = Record<(typeof SIDES)[number], string>;

/** A cell's second line is its detail. */
function twoLines(text: string, key?: number): DrawnCell {
  const [first, second] = text.split("\n");
  return { content: [first, small(second)], key };
}

function plotter(all: readonly Contrast[]): (row: Contrast) => DrawnCell {
  const plotted = all.filter(({ a, b }) => a.of > 0 && b.of > 0);
  const most = Math.max(...plotted.flatMap(({ difference: { low, high } }) => [-low, high]));
  return (row) => ({ content: plotted.includes(row) && differencePlot(row.difference, most) });
}

function totalsSection({ title = "", head, rows, compared, note: text }: ComparedTable, reports: Reports): Section {
  const plot = plotter(compared);
  const rowOf = (row: ComparedRow, at: number): Row => {
    const [name = "", a = "", b = "", difference = "", verdict = ""] = (rows[at] ?? []).map(String);
    const sides = SIDES.map((side): DrawnCell => {
      const { count, of, value } = row[side];
      const runs = fraction({ count, of, runs: row.filters?.count, among: row.filters?.of }, reports[side]);
      return { content: of > 0 && [{ a, b }[side].split("\n")[0], small(runs)], key: value };
    });
    return {
      cells: [twoLines(name), ...sides, twoLines(difference, row.difference.value), twoLines(verdict), plot(row)],
      className: row.judged ? "judged" : undefined,
    };
  };
  const drawn = table({ id: idOf(title), columns: [...figures(...head), PLOT], rows: compared.map(rowOf) });
  return { title, body: [drawn, note(text)] };
}

function placeRow(comparison: Comparison, place: ComparedPlace, field: string, reports: Reports): DrawnCell[] {
  const { name, row, text, only_in, known_as } = place;
  const judged = [...comparison.weighted, ...comparison.rates].filter((each) => each.judged);
  const filter = judged.find((each) => each.name === row)?.filters?.count;
  const scale = judgedScale(comparison, row);
  const remarks = [judged.length > 1 && row, only_in && `only in ${only_in.toUpperCase()}`, text].filter(Boolean);
  const sides = SIDES.map((side): DrawnCell => {
    const { count, of, value } = place[side];
    const link = countLink({ count, runs: filter && { ...filter, [field]: known_as[side] } }, reports[side]);
    const amount =
      scale.value === percent ? percent(value) : `${comparison.exact ? "" : "about "}${scale.value(value)}`;
    return { content: [link, ` of ${figure(of)}`, count > 0 && small(amount)], key: count };
  });
  const verdict = verdictText({ ...place, runs_needed: undefined, judged: true });
  const isUnsure = place.verdict === "undecided" && place.difference.value !== 0;
  return [
    { content: [code(name), small(breakable(remarks.join(" · ")))] },
    ...sides,
    twoLines(differenceText(place, scale.gap), place.difference.value),
    twoLines(isUnsure ? "can't tell" : (verdict.split("\n").at(-1) ?? "")),
  ];
}

function placesTable(
  comparison: Comparison,
  places: ComparedPlaces,
  sort: "functions" | "lines",
  reports: Reports,
): Content {
  const [list, unplaced, leftOut] = [places[sort], places.unplaced[sort], places.left_out[sort]];
  const [field, head] = sort === "lines" ? [FIELDS.line, "source line"] : [FIELDS.function, "function"];
  if (list.length === 0 && (comparison.kind === "kernel" || unplaced.a + unplaced.b === 0)) return undefined;
  const plot = plotter(list);
  const rows = list.map(
    (place): Row => ({
      cells: [...placeRow(comparison, place, field, reports), plot(place)],
      className: hasChanged(place) ? "judged" : undefined,
    }),
  );
  const columns = [...figures(head, "runs of A", "runs of B", "B less A", "verdict"), PLOT];
  const reason =
    sort === "lines" ? "a line that can be matched, which needs the source of both builds" : "a known function";
  return [
    markup`<h3>By ${head}</h3>`,
    rows.length > 0 && table({ id: sort, columns, rows, pageSize: PAGE_SIZE }),
    leftOut > 0 && note(`${figure(leftOut)} more, which differ less, are left out.`),
    unplaced.a + unplaced.b > 0 &&
      note(
        `In ${counted(unplaced.a, "such run")} of A and ${figure(unplaced.b)} of B, the fault was not in ${reason}.`,
      ),
  ];
}

function placeSections(comparison: Comparison, reports: Reports): Section[] {
  const { places, rates, weighted, exact } = comparison;
  if (!places) return [];
  const tables = (["functions", "lines"] as const).map((sort) => placesTable(comparison, places, sort, reports));
  if (!tables.some(Boolean)) return [];
  const outcomes = new Set([...rates, ...weighted].filter(({ judged }) => judged).map(({ outcome }) => outcome));
  const unit =
    weighted.length > 0 ? `${exact ? "" : "estimated "}faults of the whole fault space` : "percentage points";
  const words =
    `These are the runs that ended in ${[...outcomes].join(" or ")}, by where their fault was. Differences are in ${unit}.` +
    (exact ? "" : " The intervals of each table are corrected for the number of its rows.") +
    (places.lines.length > 0 ? " A line has its number in B, unless only A has it." : "");
  const stale = places.stale_files.join(", ");
  const warning =
    stale !== "" &&
    notice(`These files are newer than their binary, so their lines may be the wrong ones: ${stale}`, true);
  return [{ title: "Where it changed", body: [note(words), warning, tables] }];
}

function reportLink(side: string, dir: string, href: string): Markup {
  const path = join(dir, REPORT_FILE);
  const isCurrent = existsSync(path) && readPart(path, 0, HEAD_BYTES).includes(TAKES_FILTERS);
  const cure = markup` Its counts lead to their runs after ${code(`upset report ${quote(dir)}`)}.`;
  return markup`<li>${side} is ${code(dir)}: <a href="${href}">its report</a>.${!isCurrent && cure}</li>`;
}

function settingsSections(comparison: Comparison, caveats: readonly string[]): Section[] {
  const rows = comparedSettings(comparison)
    .slice(1)
    .map(([name, ...values]) => ({ cells: [{ content: name }, ...values.map((value) => ({ content: code(value) }))] }));
  const columns = [{ head: "setting" }, ...["A", "B"].map((head) => ({ head, holds: "text" as const }))];
  const differences = rows.length > 0 && table({ id: "settings", columns, rows, className: "sides" });
  const notes = comparisonNotes(comparison).filter((text) => !caveats.includes(text));
  const plots =
    "Each plot shows B less A with its interval. The dashed line is no difference, and to its right B has more.";
  return [{ title: "Settings and notes", body: [differences, [...notes, plots].map(note)] }];
}

/** `path` is where the page will be. Its links to the two reports hold as long as all three move together. */
export function comparisonPage(comparison: Comparison, path: string): Markup[] {
  const { a, b, kind } = comparison;
  const hrefOf = (dir: string): string => `./${encodedPath(relative(dirname(path), join(dir, REPORT_FILE)))}`;
  const reports = { a: hrefOf(a.dir), b: hrefOf(b.dir) };
  const caveats = SIDES.flatMap((side) =>
    (comparison[side].caveats ?? []).map((text) => `${side.toUpperCase()}: ${text}`),
  );
  return page({
    title: "upset compare",
    header: markup`<p class="faint">upset compare · ${kind}</p>
<h1>${comparisonHeadline(comparison)}</h1>
${verdictInWords(comparison).map((text) => markup`<p>${text}</p>`)}${caveats.map((text) => notice(text, true))}
<ul>${reportLink("A", a.dir, reports.a)}${reportLink("B", b.dir, reports.b)}</ul>`,
    sections: [
      ...placeSections(comparison, reports),
      ...comparedTables(comparison).map((each) => totalsSection(each, reports)),
      ...settingsSections(comparison, caveats),
    ],
  });
}
