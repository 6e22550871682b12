import type { RecordedRun } from "../../campaign/experiment.js";
import { markup } from "../markup.js";
import { Tally } from "../tally.js";
import { figure } from "../text.js";
import { note, runLinks, type Section } from "./parts.js";

const SHOWN_OF_AN_OUTCOME = 12;
const MOST_CHARACTERS = 160;
/** The gravest first. */
const FAILURES = ["SDC", "FAIL_SILENCE_VIOLATION", "CORRUPTION", "CRASH", "HANG", "ERROR"];

interface Told {
  detail?: string;
  faults?: { function: string | null }[];
  crash?: { signal?: string; cause?: string; function?: string | null };
  hang?: { function: string | null };
}

/** Messages that differ only in their figures are alike. */
function gistOf(detail = ""): string {
  return detail.slice(0, MOST_CHARACTERS).replaceAll(/\b(0x[\da-f]+|[\da-f]*\d[\da-f]*)\b/gi, "N");
}

function titleOf({ outcome, record }: RecordedRun): string {
  const { detail, faults, crash, hang } = record as Told;
  if (crash) return `${crash.cause ?? crash.signal}${crash.function ? ` in ${crash.function}` : ""}`;
  if (hang) return `stuck in ${hang.function ?? "unknown code"}`;
  if (outcome !== "SDC" && outcome !== "HANG") return gistOf(detail);
  return `from a fault in ${faults?.[0]?.function ?? "unknown code"}`;
}

/** Groups the runs that failed alike. */
export class Failures {
  readonly #tally = new Tally<{ outcome: string; title: string }>();

  add(run: RecordedRun): void {
    if (!FAILURES.includes(run.outcome)) return;
    const label = { outcome: run.outcome, title: titleOf(run) };
    this.#tally.add(`${label.outcome} ${label.title}`, label, run);
  }

  sections(): Section[] {
    const bins = this.#tally.bins.sort((a, b) => b.total - a.total);
    const groups = FAILURES.map((outcome) => bins.filter(({ label }) => label.outcome === outcome));
    const rows = groups
      .flatMap((group) => group.slice(0, SHOWN_OF_AN_OUTCOME))
      .map(
        ({ label: { outcome, title }, total, examples }) =>
          markup`<tr><th scope="row">${outcome}</th><td>${figure(total)}</td><td class="text"><code>${title}</code></td>
<td class="text">${runLinks(examples[outcome])}</td></tr>\n`,
      );
    if (rows.length === 0) return [];
    const hidden = bins.length - rows.length;
    const body = markup`<div class="wide"><table><thead><tr><th>outcome</th><th>runs</th><th class="text">what they share</th>
<th class="text">examples</th></tr></thead><tbody>${rows}</tbody></table></div>
${hidden > 0 && note(`${figure(hidden)} smaller groups are left out.`)}`;
    return [{ title: "Alike failures", body }];
  }
}
