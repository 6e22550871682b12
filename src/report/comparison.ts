// A comparison of two campaigns, in the words and tables that every format shares.
import { type ComparedPlace, hasChanged } from "../campaign/compared-places.js";
import type { ComparedCampaign, ComparedRow, Comparison } from "../campaign/comparison.js";
import type { Contrast } from "../stats/contrast.js";
import { type Grid, percent } from "./grid.js";
import { code, markdownTable, paragraphs } from "./markdown.js";
import { MEANINGS } from "./outcomes.js";
import { gridText } from "./tables.js";
import { counted, figure, oneLine } from "./text.js";

export interface ComparedTable extends Grid {
  compared: ComparedRow[];
  note?: string;
}

const MOST_SETTING_CHARACTERS = 300;
const SHOWN_PLACES = 10;
const MOST_TOLD = 4;
const FATES: Record<string, string> = { SDC: "go unnoticed", CORRUPTION: "are caught", NO_EFFECT: "are absorbed" };

/** B would be taken for the campaign. */
function compact(value: number): string {
  return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }).replace("B", "G");
}

function rough(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 2 });
}

function signed(value: number, format: (size: number) => string): string {
  return `${value < 0 ? "-" : "+"}${format(Math.abs(value))}`;
}

function points(size: number): string {
  return percent(size).slice(0, -1);
}

/** What more or less of an outcome means. Only the judged ones make B better or worse. */
function meaningOf({ verdict, judged, outcome }: Pick<ComparedRow, "verdict" | "judged" | "outcome">): string {
  if (judged) return verdict === "higher" ? "worse" : "better";
  const fate = FATES[outcome ?? ""];
  return fate ? `${verdict === "higher" ? "more" : "fewer"} ${fate}` : "not judged";
}

export function verdictText(row: Contrast & Pick<ComparedRow, "judged" | "outcome">): string {
  const { verdict, runs_needed, a, b } = row;
  if (verdict !== "undecided") return verdict === "same" ? "the same" : `${verdict} in B\n${meaningOf(row)}`;
  if (a.of === 0 || b.of === 0) return "no runs";
  return runs_needed ? `can't tell\nabout ${rough(runs_needed)} runs would` : "no difference seen";
}

export function differenceText({ difference: { value, low, high }, a, b }: Contrast, format: Scale["gap"]): string {
  if (a.of === 0 || b.of === 0) return "";
  return low === high
    ? signed(value, format)
    : `${signed(value, format)}\n${signed(low, format)} to ${signed(high, format)}`;
}

/** How the figures of a row are written. */
interface Scale {
  value(value: number): string;
  gap(size: number): string;
  gapUnit: string;
}

const RATES: Scale = { value: percent, gap: points, gapUnit: "points" };

function faultScale({ exact }: Comparison): Scale {
  const size = (value: number): string => (exact ? figure(Math.round(value)) : compact(value));
  return { value: size, gap: size, gapUnit: "faults" };
}

/** Of the row with that name that is judged, and so of its places. */
export function judgedScale(comparison: Comparison, name: string): Scale {
  return comparison.weighted.some((row) => row.judged && row.name === name) ? faultScale(comparison) : RATES;
}

export function comparedTables(comparison: Comparison): ComparedTable[] {
  const { rates, weighted, exact, breakdowns = [] } = comparison;
  const rate = ({ count, of }: ComparedRow["a"]): string => (of === 0 ? "" : `${percent(count / of)}\n${count}/${of}`);
  const size = faultScale(comparison).value;
  const name = (row: ComparedRow): string => `${row.name}${row.judged ? " (judged)" : ""}`;
  const ofRates = (title: string, label: string, compared: ComparedRow[]): ComparedTable => ({
    title,
    head: [label, "A", "B", "B less A, in points", "verdict"],
    rows: compared.map((row) => [name(row), rate(row.a), rate(row.b), differenceText(row, points), verdictText(row)]),
    compared,
  });
  const tables = [
    ofRates("Rates", "outcome", rates),
    {
      title: `Faults in the whole fault space${exact ? "" : ", estimated"}`,
      head: ["outcome", "A", "B", "B less A", "verdict"],
      rows: weighted.map((row) => [
        name(row),
        size(row.a.value),
        size(row.b.value),
        differenceText(row, size),
        verdictText(row),
      ]),
      note: "A longer run meets more faults, so these counts, and not the rates, say which build is safer.",
      compared: weighted,
    },
    ...breakdowns.map(({ title, note, rows }) => ({
      ...ofRates(title, "crashes", rows),
      note: `${note} The intervals are corrected for this table's ${counted(rows.length, "row")}.`,
    })),
  ];
  return tables.filter(({ rows }) => rows.length > 0);
}

function answer({ rates, weighted }: Comparison): string {
  const judged = [...rates, ...weighted].filter((row) => row.judged);
  const change = (row: ComparedRow): string => {
    const [from, to] = [row.a, row.b].map(({ value }) => (weighted.includes(row) ? compact(value) : percent(value)));
    return `${row.name} from ${from} to ${to}${weighted.includes(row) ? " faults" : ""}`;
  };
  const changes = (verdict: string): string =>
    judged
      .filter((row) => row.verdict === verdict)
      .map(change)
      .join("; ");
  const besides = changes("lower") && ` It is better in ${changes("lower")}.`;
  if (changes("higher")) return `B is a regression: ${changes("higher")}.${besides}`;
  const doubted = judged.filter(({ worst_case }) => worst_case?.verdict === "higher").map(({ name }) => name);
  if (doubted.length > 0)
    return `B may be a regression in ${doubted.join(", ")}: the runs that ended in ERROR could hide one.`;
  const isUnsure = judged.some(
    ({ verdict, worst_case }) => verdict === "lower" && worst_case && worst_case.verdict !== "lower",
  );
  if (isUnsure)
    return `B looks better, with ${changes("lower")}, but the runs that ended in ERROR could account for that.`;
  if (changes("lower")) return `B is an improvement: ${changes("lower")}.`;
  const names = judged.length === 1 ? judged[0]?.name : "the judged outcomes";
  if (judged.every(({ verdict }) => verdict === "same")) return `A and B are the same in ${names}.`;
  const needed = Math.min(...judged.map(({ runs_needed }) => runs_needed ?? Infinity));
  if (needed === Infinity)
    return `No difference in ${names} was seen. There are too few runs to rule out one within the intervals.`;
  return `There are too few runs to tell whether B differs in ${names}. About ${rough(needed)} of each would show the difference seen.`;
}

export function comparisonHeadline(comparison: Comparison): string {
  const { a, b, rates, weighted, exact } = comparison;
  const isUnfinished = [a, b].some((side) => side.runs_counted < side.runs_planned);
  const hasFigures = [...rates, ...weighted].some((row) => row.judged && hasChanged(row));
  const runs = `${counted(a.runs_counted, "run")} of A and ${figure(b.runs_counted)} of B`;
  return [
    answer(comparison),
    ...(hasFigures && !exact ? [`Those are estimates, from ${runs}.`] : []),
    ...(isUnfinished ? ["A campaign is unfinished, so no gate is passed."] : []),
  ].join(" ");
}

function changeInWords(comparison: Comparison, row: ComparedRow): string {
  const { name, outcome = "", a, b, difference, verdict } = row;
  const { gap, gapUnit } = judgedScale(comparison, name);
  const seen = `${figure(a.count)} of ${counted(a.of, "run")} in A, and ${figure(b.count)} of ${figure(b.of)} in B`;
  const start = `${name} (${MEANINGS[outcome] ?? "a failure"}): ${seen}.`;
  if (comparison.exact) return start;
  const [less, more] =
    gapUnit === "faults" ? ["fewer such faults", "more such faults"] : ["points less", "points more"];
  const [low, high] = [gap(Math.abs(difference.low)), gap(Math.abs(difference.high))];
  const range = {
    lower: `${high} to ${low} ${less}`,
    higher: `${low} to ${high} ${more}`,
  }[verdict as string];
  const amount = range ?? `anything from ${low} ${less} to ${high} ${more}, so it may be no different`;
  return `${start} With 95% confidence, B has ${amount}.`;
}

/** The verdict's grounds and its uncertainty. All are upset's own words. */
export function verdictInWords(comparison: Comparison): string[] {
  const { rates, weighted } = comparison;
  const judged = [...rates, ...weighted].filter((row) => row.judged && row.a.of > 0 && row.b.of > 0);
  const decisive = judged.filter(hasChanged);
  // Of a kernel's many undecided rows, the table is the better account.
  const told = decisive.length > 0 || judged.length > MOST_TOLD ? decisive : judged;
  const caught = rates.find(
    ({ outcome, judged, verdict }) => outcome === "CORRUPTION" && !judged && verdict === "higher",
  );
  const isCatchingJudged = judged.some(({ outcome }) => outcome === "CORRUPTION");
  return [
    ...told.map((row) => changeInWords(comparison, row)),
    ...(caught && !isCatchingJudged
      ? [
          `B catches more faults itself: ${percent(caught.b.value)}, against ${percent(caught.a.value)}. That is its checks at work, and no harm.`,
        ]
      : []),
  ];
}

/** The places that changed beyond chance. Their names are the program's text. */
function changedPlaces(comparison: Comparison, quoted: (name: string) => string): string[] {
  const { functions = [], lines = [] } = comparison.places ?? {};
  const textOf = ({ name, row, verdict, a, b, only_in }: ComparedPlace): string =>
    `${verdict === "higher" ? "Worse" : "Better"} in ${quoted(name)}${only_in ? `, which only ${only_in.toUpperCase()} has` : ""}: ` +
    `${row} in ${figure(a.count)} of A's ${counted(a.of, "run")}, and in ${figure(b.count)} of B's ${figure(b.of)}`;
  return [functions, lines].flatMap((places) => {
    const changed = places.filter(hasChanged);
    const hidden = changed.length - SHOWN_PLACES;
    return [
      ...changed.slice(0, SHOWN_PLACES).map(textOf),
      ...(hidden > 0 ? [`and ${hidden} more, in the page of --out`] : []),
    ];
  });
}

function worstCaseNotes({ rates, weighted }: Comparison): string[] {
  return [...rates, ...weighted].flatMap((row) => {
    if (!row.worst_case) return [];
    const format = weighted.includes(row) ? (value: number): string => `${compact(value)} faults` : percent;
    const { a, b, verdict } = row.worst_case;
    return (
      `Were every ERROR of B's harmful and none of A's, ${row.name} would go from ${format(a.value)} to ` +
      `${format(b.value)}, which would ${verdict === "higher" ? "be a" : "show no"} regression.`
    );
  });
}

/** All are upset's own words. */
export function comparisonNotes(comparison: Comparison): string[] {
  const { a, b, rates, weighted, exact, shared_seeds, unweighted_because } = comparison;
  const caveatsOf = (name: string, { caveats = [] }: ComparedCampaign): string[] =>
    caveats.map((caveat) => `${name}: ${caveat}`);
  const [sizeA, sizeB] = [a.fault_space?.instructions, b.fault_space?.instructions];
  const notes = [
    ...caveatsOf("A", a),
    ...caveatsOf("B", b),
    ...worstCaseNotes(comparison),
    exact
      ? `Both campaigns made every fault, so the differences are exact${a.errors || b.errors ? ", but for the errors" : ""}.`
      : `The intervals are corrected for ${rates.length + weighted.length} comparisons: ` +
        "between equal builds, the chance that any of them shows a difference is at most 5%.",
    shared_seeds > 0 &&
      `The campaigns share ${counted(shared_seeds, "seed")}. Those runs are not independent, and are taken as pairs.`,
    sizeA !== undefined &&
      sizeB !== undefined &&
      `B executes ${(sizeB / sizeA).toPrecision(3)} times the eligible instructions of A.`,
    unweighted_because !== undefined &&
      `Rates are not weighed by the size of the fault space, as ${unweighted_because}.`,
  ];
  return notes.filter((note) => note !== false);
}

/** What was compared, as rows of a name, A's and B's. The values are the user's text. */
export function comparedSettings({ a, b, differences }: Comparison): [string, string, string][] {
  const shown = (value: unknown): string =>
    value === null ? "not set" : JSON.stringify(value).slice(0, MOST_SETTING_CHARACTERS);
  return [
    ["campaign", a.dir, b.dir],
    ...differences.map((each): [string, string, string] => [each.setting, shown(each.a), shown(each.b)]),
  ];
}

export function comparisonText(comparison: Comparison): string {
  const settings = comparedSettings(comparison).map(([name, a, b]) => oneLine(`${name}: A is ${a}, and B is ${b}`));
  const tables = comparedTables(comparison).map(gridText);
  const words = [...comparisonNotes(comparison), ...changedPlaces(comparison, oneLine), ...verdictInWords(comparison)];
  return `${[...settings, ...tables, ...words, comparisonHeadline(comparison)].join("\n")}\n`;
}

export function comparisonMarkdown(comparison: Comparison): string {
  const settings = comparedSettings(comparison).map(
    ([name, a, b]) => `- ${name}: A is ${code(a)}, and B is ${code(b)}`,
  );
  return paragraphs([
    `### upset compare`,
    `**${comparisonHeadline(comparison)}**`,
    ...verdictInWords(comparison),
    settings.join("\n"),
    ...comparedTables(comparison).flatMap((table) => [`#### ${table.title}`, markdownTable(table), table.note]),
    changedPlaces(comparison, code)
      .map((line) => `- ${line}`)
      .join("\n"),
    ...comparisonNotes(comparison),
  ]);
}
