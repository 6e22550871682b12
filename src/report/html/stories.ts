// Each run's story, packed for the page.
import { explainedRuns, storedRoute } from "../../campaign/routes.js";
import { secretsOf, shown } from "../../campaign/secrets.js";
import type { FacetedRun, Store } from "../../campaign/store.js";
import type { DiffRecord } from "../../schemas/differential.js";
import { comparesBuilds } from "../../schemas/kinds.js";
import { routeLines } from "../explanation.js";
import type { Markup } from "../markup.js";
import { runParts } from "../run-text.js";
import { counted, figure, oneLine } from "../text.js";
import { PACKS } from "./common/packed.js";
import { sidesOf } from "./common/sides.js";
import { BETWEEN_STORIES, encodeStory, STORIES_IN_A_PACK, type StoryPart } from "./common/story.js";
import { pack } from "./parts.js";
import { RunFiles } from "./run-files.js";

const MOST_CHARACTERS = 20_000;
const MOST_DIFFERENCES = 20;

function textPart(title: string, lines: readonly string[]): StoryPart {
  const text = lines.map((line) => oneLine(line.startsWith("  ") ? line.slice(2) : line)).join("\n");
  return ["text", title, text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}...` : text];
}

function scenarioParts(record: DiffRecord): StoryPart[] {
  const { scenario, lane, args, differences, allowed = [], intermittent, runs_per_side, slowdown } = record;
  const hidden = (record.difference_count ?? differences.length) - MOST_DIFFERENCES;
  const notes = [
    hidden > 0 && `${figure(hidden)} more differences are not shown. a.txt and b.txt have all that was observed.`,
    intermittent && `A differed in only ${figure(intermittent.runs)} of ${counted(runs_per_side, "run")}.`,
    slowdown && `A was slower: ${slowdown.a} ms of ${slowdown.observable} time, against B's ${slowdown.b}.`,
    ...new Set(allowed.map(({ observable, reason }) => `The allowlist excuses ${observable}: ${reason}`)),
  ];
  return [
    textPart("The scenario", [scenario, `lane: ${lane}`, ...(args.length > 0 ? [`arguments: ${args.join(" ")}`] : [])]),
    ...differences.slice(0, MOST_DIFFERENCES).map((each): StoryPart => ["difference", ...sidesOf(each)]),
    ...notes.filter((text) => typeof text === "string").map((text): StoryPart => ["note", text]),
  ];
}

function recordParts(run: FacetedRun): StoryPart[] {
  if (comparesBuilds(run)) return scenarioParts(run.record);
  return runParts(run)
    .filter(([, lines]) => lines.length > 0)
    .map(([title, lines]) => textPart(title, lines));
}

export class Stories {
  readonly explained: ReadonlySet<number>;
  readonly #store: Store;
  readonly #files: RunFiles;
  readonly #packs: Markup[] = [];
  #loose: string[] = [];

  constructor(dir: string, store: Store) {
    this.#store = store;
    this.#files = new RunFiles(dir, secretsOf(store.header));
    this.explained = explainedRuns(store);
  }

  /** `isExample` is for one of the first runs of its group. */
  add(run: FacetedRun, isExample: boolean): void {
    const { index, record } = run;
    const detail: StoryPart[] = record.detail ? [["detail", record.detail.slice(0, MOST_CHARACTERS)]] : [];
    const parts = [...detail, ...recordParts(run), ...this.#route(index), ...this.#files.partsOf(index, isExample)];
    if (this.#loose.push(encodeStory(parts)) === STORIES_IN_A_PACK) this.#pack();
  }

  packs(): Markup[] {
    if (this.#loose.length > 0) this.#pack();
    return this.#packs;
  }

  #route(index: number): StoryPart[] {
    const stored = this.explained.has(index) && storedRoute(this.#store, index);
    return stored
      ? [["text", "Its route", shown(routeLines(stored.route), secretsOf(this.#store.header)).join("\n")]]
      : [];
  }

  #pack(): void {
    this.#packs.push(pack(PACKS.stories(this.#packs.length), this.#loose.join(BETWEEN_STORIES)));
    this.#loose = [];
  }
}
