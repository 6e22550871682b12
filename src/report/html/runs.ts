// The one pass over a campaign's runs, which leaves their index and their stories.
import { FIELDS, type Fields, YES } from "../../campaign/run-filter.js";
import { shownRuns } from "../../campaign/shown-runs.js";
import type { FacetedRun, Store } from "../../campaign/store.js";
import type { Counts } from "../../campaign/summary.js";
import { isRegression } from "../../schemas/kinds.js";
import type { Markup } from "../markup.js";
import { figure } from "../text.js";
import { HAS_STORY } from "./common/story.js";
import { failureOf } from "./failures.js";
import { type IndexedRun, RunIndex } from "./run-index.js";
import { Stories } from "./stories.js";

/** A page has the first so many runs, and beyond those the first so many of each outcome. */
const STORIES = { inAll: 100_000, ofAnOutcome: 20_000 };
const LISTED = { inAll: 1_000_000, ofAnOutcome: 200_000 };
/** Of each group of failures. */
const EXAMPLES = 3;
const MOST_SHARED_TEXTS = 10_000;

export interface ReadRuns {
  index: RunIndex;
  packs: Markup[];
  whyPartial: string | undefined;
}

/** The index keeps very many of these, so they share their texts, and only an example has its detail. */
function indexed(run: FacetedRun, isExample: boolean, texts: Map<string, string>): IndexedRun {
  const { index, outcome } = run;
  const detail = isExample ? run.record.detail : undefined;
  const fault = run.kind === "inject" || run.kind === "rocksdb" ? run.record.faults[0] : undefined;
  if (!fault) return { index, outcome, detail };
  const shared = (text: string): string => {
    const known = texts.get(text);
    if (known === undefined && texts.size < MOST_SHARED_TEXTS) texts.set(text, text);
    return known ?? text;
  };
  const { module, source, offset, instruction } = fault;
  const site = {
    function: shared(fault.function),
    module: module && shared(module),
    source,
    offset,
    instruction: shared(instruction),
  };
  return { index, outcome, detail, site };
}

/** `fieldsOf` gives those of the campaign's kind. It is asked for each counted run, in order. */
export function readRuns(dir: string, store: Store, fieldsOf: (run: FacetedRun) => Fields): ReadRuns {
  const [index, stories] = [new RunIndex(), new Stories(dir, store)];
  const end = store.firstMissing();
  const seen: Counts = {};
  const texts = new Map<string, string>();
  let [read, listed] = [0, 0];
  for (const run of shownRuns(store)) {
    const ofOutcome = (seen[run.outcome] ?? 0) + 1;
    seen[run.outcome] = ofOutcome;
    read++;
    const isWithin = (most: typeof STORIES): boolean => read <= most.inAll || ofOutcome <= most.ofAnOutcome;

    // One that is not counted has no field by which a table's link could find it.
    const isCounted = run.index < end;
    const failure = isCounted ? failureOf(run) : undefined;
    const fields: Fields = isCounted ? fieldsOf(run) : {};
    if (isCounted) for (const facet in run.facets) fields[facet] ??= run.facets[facet];
    fields[FIELDS.outcome] = isCounted ? run.outcome : `${run.outcome}, not counted`;
    fields[FIELDS.failure] = failure;
    if (isRegression(run)) fields[FIELDS.regression] = YES;
    if (stories.explained.has(run.index)) fields[FIELDS.explained] = YES;
    const isExample = failure !== undefined && index.count(FIELDS.failure, failure) < EXAMPLES;
    if (isWithin(STORIES)) {
      fields[HAS_STORY] = YES;
      stories.add(run, isExample);
    }
    index.add(indexed(run, isExample, texts), fields, isWithin(LISTED));
    if (isWithin(LISTED)) listed++;
  }
  const whyPartial =
    listed < read
      ? `This page lists only ${figure(listed)} of the ${figure(read)} runs, so a table can count more. upset export has them all.`
      : undefined;
  return { index, packs: [...index.packs(), ...stories.packs()], whyPartial };
}
