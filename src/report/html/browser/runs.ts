// The runs that a page holds. Each is named by its position among them.
import { NONE } from "../../../campaign/run-filter.js";
import { fromGaps, PACKS, type Postings } from "../common/packed.js";
import { BETWEEN_STORIES, decodeStory, HAS_STORY, STORIES_IN_A_PACK, type StoryPart } from "../common/story.js";
import { hasPack, packedJson, packedText, remembered, unpacked } from "./packs.js";

/** The positions of the runs that have each value. */
export type Field = Map<string, number[]>;

const fields = new Map<string, Promise<Field>>();
const columns = new Map<string, Promise<(string[] | undefined)[]>>();
let numbers: Promise<number[]> | undefined;

/** The parts of a list, with their keys restored. */
function postings(nameOf: (part: number) => string): Promise<Postings[]> {
  const parts: Promise<Postings>[] = [];
  while (hasPack(nameOf(parts.length))) {
    const packed: Promise<Postings> = unpacked(nameOf(parts.length)).json();
    parts.push(packed.then(([gaps, values]) => [fromGaps(gaps), values]));
  }
  return Promise.all(parts);
}

/** By position. */
export function runNumbers(): Promise<number[]> {
  numbers ??= postings(PACKS.runs).then((parts) => parts.flatMap(([keys]) => keys));
  return numbers;
}

export function field(name: string): Promise<Field> {
  return remembered(fields, name, async () => {
    const values = hasPack(PACKS.values(name)) ? await packedJson<string[]>(PACKS.values(name)) : [];
    const entries = values.map((value): [string, number[]] => [value, []]);
    for (const [positions, ids] of await postings((part) => PACKS.postings(name, part))) {
      for (const [at, position] of positions.entries()) entries[ids[at] as number]?.[1].push(position);
    }
    return new Map(entries);
  });
}

/** The values that each run has in a field, by position. */
export function column(name: string): Promise<(string[] | undefined)[]> {
  return remembered(columns, name, async () => {
    const ofRuns = new Array<string[] | undefined>((await runNumbers()).length).fill(undefined);
    for (const [value, positions] of await field(name)) {
      const alone = [value];
      for (const at of positions) ofRuns[at] = ofRuns[at]?.concat(value) ?? alone;
    }
    return ofRuns;
  });
}

/** Those of `positions` that are in any of `lists`, or with `isWanted` false, in none. */
export async function among(positions: number[], lists: Iterable<number[]>, isWanted = true): Promise<number[]> {
  const marks = new Uint8Array((await runNumbers()).length);
  for (const list of lists) for (const at of list) marks[at] = 1;
  return positions.filter((at) => marks[at] === Number(isWanted));
}

/** Those of `positions` that have one of the values. */
export async function having(positions: number[], name: string, values: readonly string[]): Promise<number[]> {
  const known = await field(name);
  const lacking = values.includes(NONE) ? await among(positions, known.values(), false) : [];
  return among(positions, [lacking, ...values.map((value) => known.get(value) ?? [])]);
}

/** The positions of those that have a story, in the order of the stories. */
export async function withStories(): Promise<number[]> {
  return [...(await field(HAS_STORY)).values()][0] ?? [];
}

/** Undefined if the page had no room for it. */
export async function storyOf(position: number): Promise<StoryPart[] | undefined> {
  const at = (await withStories()).indexOf(position);
  if (at < 0) return undefined;
  const text = await packedText(PACKS.stories(Math.floor(at / STORIES_IN_A_PACK)));
  return decodeStory(text.split(BETWEEN_STORIES)[at % STORIES_IN_A_PACK] ?? "");
}

/** The positions of the runs whose stories have the text, in either case. */
export async function mentioning(text: string): Promise<number[]> {
  const positions = await withStories();
  const pattern = new RegExp(text.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const packs = Array.from({ length: Math.ceil(positions.length / STORIES_IN_A_PACK) }, (_, number) =>
    packedText(PACKS.stories(number)),
  );
  const found: number[] = [];
  for (const [number, pending] of packs.entries()) {
    const stories = await pending;
    if (!pattern.test(stories)) continue;
    for (const [at, story] of stories.split(BETWEEN_STORIES).entries()) {
      if (pattern.test(story)) found.push(positions[number * STORIES_IN_A_PACK + at] as number);
    }
  }
  return found;
}
