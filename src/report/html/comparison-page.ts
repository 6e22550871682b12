import type { Comparison } from "../../campaign/comparison.js";
import {
  type ComparedTable,
  comparedSettings,
  comparedTables,
  comparisonHeadline,
  comparisonNotes,
} from "../comparison.js";
import { type Content, type Markup, markup } from "../markup.js";
import { differencePlot, note, PAGE_END, pageStart, section, table } from "./parts.js";

/** A cell's second line is its detail. */
function twoLines(text: string): Markup {
  const [first, second] = text.split("\n");
  return markup`${first}${second && markup`<small>${second}</small>`}`;
}

function drawn({ title = "", head, rows, compared, note: text }: ComparedTable): Markup {
  const plotted = compared.filter(({ a, b }) => a.of > 0 && b.of > 0);
  const most = Math.max(...plotted.flatMap(({ difference: { low, high } }) => [-low, high]));
  const cells = compared.map((row, index): Content[] => [
    ...(rows[index] ?? []).map((cell) =>
      row.judged ? markup`<b>${twoLines(String(cell))}</b>` : twoLines(String(cell)),
    ),
    plotted.includes(row) && differencePlot(row.difference.value, row.difference, most),
  ]);
  return section({ title, body: [table([...head, ""], cells, "chart"), note(text)] });
}

export function comparisonPage(comparison: Comparison): Markup {
  const settings = comparedSettings(comparison).map(
    ([name, a, b]) => markup`<tr><th scope="row">${name}</th><td><pre>${a}</pre></td><td><pre>${b}</pre></td></tr>\n`,
  );
  return markup`${pageStart("upset compare")}<header><p class="faint">upset compare · ${comparison.kind}</p>
<h1>${comparisonHeadline(comparison)}</h1>
<table class="sides"><thead><tr><th>what differs</th><th>A</th><th>B</th></tr></thead><tbody>${settings}</tbody></table>
${comparisonNotes(comparison).map(note)}</header>
${comparedTables(comparison).map(drawn)}
${note("Each plot shows B less A with its interval. The dashed line is no difference, and to its right B has more.")}
${PAGE_END}`;
}
