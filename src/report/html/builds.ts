// The page of a campaign on two builds.
import { basename } from "node:path";
import { FIELDS } from "../../campaign/run-filter.js";
import { secretsOf, shown, shownScript } from "../../campaign/secrets.js";
import type { Store } from "../../campaign/store.js";
import type { Summary } from "../../campaign/summary.js";
import type { Finding } from "../../schemas/campaign.js";
import type { DiffBaseline } from "../../schemas/differential.js";
import { comparesBuilds } from "../../schemas/kinds.js";
import { byName, type Count } from "../grid.js";
import { type Content, type Markup, markup } from "../markup.js";
import { counted, figure } from "../text.js";
import { breakdownTable } from "./breakdowns.js";
import { runHref, viewHref } from "./common/address.js";
import { breakable, code, countLink, note, small } from "./common/cells.js";
import { copyableText, fileLink, folderCommands } from "./common/commands.js";
import { PACKS, type Pane } from "./common/packed.js";
import { sidesOf, sidesTable } from "./common/sides.js";
import { type Column, type Row, table } from "./common/table.js";
import { runsOfFindings } from "./finding-runs.js";
import type { KindPage } from "./kind-page.js";
import { jsonPack, pack } from "./parts.js";
import type { RunIndex } from "./run-index.js";

const MOST_SHOWN_CHARACTERS = 20_000;
/** A script holds the files of its scenario. A larger one stays in the campaign's folder. */
const MOST_SCRIPT_BYTES = 4 * 1024 ** 2;
const PAGE_SIZE = 25;

interface Listed extends Finding {
  /** From 1. */
  number: number;
  /** Those of its runs that are known. */
  known: Count;
  script: Buffer | undefined;
}

function paneOf(number: number): string {
  return `finding-${number}`;
}

function scriptOf(store: Store, { reproducer }: Finding): Buffer | undefined {
  const stored = reproducer === undefined ? undefined : store.attachment(reproducer);
  const secrets = secretsOf(store.header);
  if (!stored || stored.length > MOST_SCRIPT_BYTES) return undefined;
  return secrets.values.size === 0 ? stored : Buffer.from(shownScript(String(stored), secrets));
}

/** A title that was stored with `_` and `N` for names and figures needs the line that it was made from. */
function lineBehind({ title, differences = [] }: Finding): string | undefined {
  if (!/(?<!\w)[_N](?!\w)/.test(title)) return undefined;
  const words = new Set(title.match(/[a-z]+/gi));
  const shared = (line: string): number => new Set(line.match(/[a-z]+/gi)?.filter((word) => words.has(word))).size;
  const lines = differences.flatMap(({ a, b }) => `${a ?? ""}\n${b ?? ""}`.split("\n"));
  return lines.filter(shared).sort((x, y) => shared(y) - shared(x))[0];
}

function scenarioCount({ count, known }: Listed): Content {
  return known.count === count ? countLink(known) : [figure(count), small(markup`such as these ${countLink(known)}`)];
}

function download({ reproducer, script }: Listed): Content {
  if (reproducer === undefined) return undefined;
  const name = basename(reproducer);
  if (!script) return fileLink(reproducer, name);
  return markup`<button type="button" class="scripted" data-download="${name}">Download ${name}</button>`;
}

function findingPane(finding: Listed, last: number): Markup {
  const { number, count, examples, scenario = "", lane = "", files = [], differences = [] } = finding;
  const { reproducer, script, first_bad, allow } = finding;
  const text = script?.toString() ?? "";
  const neighbour = (other: number, label: string): Content =>
    other >= 1 && other <= last && markup`<a href="${viewHref(paneOf(other))}">${label}</a>`;
  return markup`<p class="steps"><a href="#findings">All findings</a>${neighbour(number - 1, "Previous")}${neighbour(number + 1, "Next")}</p>
<p>It is the cause in ${scenarioCount(finding)} ${count === 1 ? "scenario" : "scenarios"}. The simplest is
<a href="${runHref(examples[0] ?? 0)}">run ${examples[0]}</a>, ${code(scenario)} on ${code(lane)}, which was shrunk to ${counted(files.length, "file")}.
${first_bad && markup`The first bad build is ${code(first_bad)}.`}</p>
${sidesTable(paneOf(number), differences.map(sidesOf))}
${reproducer && markup`<h3>To reproduce it</h3><p>${download(finding)}</p>${folderCommands([{ purpose: "Run the script", before: "sh", path: reproducer }])}`}
${allow && markup`<h3>If it is intended</h3>${copyableText("These entries for --allow excuse it", allow)}`}
${script && markup`<h3>The script</h3><pre class="script" tabindex="0">${text.slice(0, MOST_SHOWN_CHARACTERS)}</pre>`}
${text.length > MOST_SHOWN_CHARACTERS && note("The file has the rest.")}`;
}

function findingsTable(findings: readonly Listed[]): Content {
  const hasFirstBad = findings.some(({ first_bad }) => first_bad);
  const columns: Column[] = [
    { head: "finding" },
    { head: "scenarios" },
    ...(hasFirstBad ? [{ head: "first bad build", holds: "text" as const }] : []),
    { head: "script" },
  ];
  const rowOf = (finding: Listed): Row => {
    const { number, title, count, first_bad = "" } = finding;
    const line = lineBehind(finding);
    return {
      cells: [
        {
          content: markup`${number}. <a href="${viewHref(paneOf(number))}">${breakable(title)}</a>${small(line && code(line))}`,
          key: title,
        },
        { content: scenarioCount(finding), key: count },
        ...(hasFirstBad ? [{ content: code(first_bad) }] : []),
        { content: download(finding), key: number },
      ],
    };
  };
  const packs = findings.map((finding) => {
    const { number, title, reproducer = "", script } = finding;
    const html = findingPane(finding, findings.length).source;
    return [
      jsonPack<Pane>(PACKS.pane(paneOf(number)), { title: `Finding ${number}: ${title}`, html }),
      script && pack(PACKS.download(basename(reproducer)), script),
    ];
  });
  return [
    table({ id: "findings", columns, rows: findings.map(rowOf), className: "breakdown", pageSize: PAGE_SIZE }),
    packs,
  ];
}

function coverage(index: RunIndex, { outcome_counts }: Summary, facet: string): Content {
  const outcomes = Object.keys(outcome_counts).filter((outcome) => outcome_counts[outcome] !== 0);
  const heads = Object.fromEntries(outcomes.map((outcome) => [outcome, outcome]));
  const bins = index.bins(facet).sort((a, b) => byName(a.value, b.value));
  const drawn = breakdownTable(facet, { field: facet, head: facet, outcomes, heads }, bins);
  return drawn && markup`<div><h3>By ${facet}</h3>${drawn}</div>`;
}

export function buildsPage(store: Store, baseline: DiffBaseline, summary: Summary): KindPage {
  const runs = runsOfFindings(store);
  const titles = new Set<string>();
  const labelOfRun = new Map<number, string>();
  const findings = summary.findings.map((finding, rank): Listed => {
    const label = titles.has(finding.title) ? `${finding.title} (${rank + 1})` : finding.title;
    titles.add(finding.title);
    for (const index of runs[rank] ?? []) labelOfRun.set(index, label);
    const known = { count: runs[rank]?.length ?? 0, runs: { [FIELDS.finding]: label } };
    return { ...finding, number: rank + 1, known, script: scriptOf(store, finding) };
  });
  const [a, b] = shown([baseline.a.path, baseline.b.path], secretsOf(store.header)) as [string, string];
  const none = store.findings() ? "There are none." : "They are grouped when the campaign ends.";
  return {
    settings: {
      columns: [
        { head: "scenario", fields: [FIELDS.scenario] },
        { head: "lane", fields: ["lane"] },
        { head: "what happened", fields: [FIELDS.finding, FIELDS.failure] },
      ],
      links: [FIELDS.finding, "sweep", "lane"],
      canDebug: false,
      canExplain: false,
    },
    fieldsOf: (run) =>
      comparesBuilds(run)
        ? { [FIELDS.scenario]: run.record.scenario, [FIELDS.finding]: labelOfRun.get(run.index) }
        : {},
    sections(index, failures) {
      if (summary.runs_counted === 0) return [];
      const builds = markup`<p>A is ${code(a)}, and B is ${code(b)}.</p>`;
      const covered = ["sweep", "lane"].map((facet) => coverage(index, summary, facet));
      return [
        { title: "Findings", body: [builds, findings.length > 0 ? findingsTable(findings) : note(none)] },
        ...failures,
        { title: "Coverage", body: markup`<div class="columns">${covered}</div>` },
      ];
    },
  };
}
