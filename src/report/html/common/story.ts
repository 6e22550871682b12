// A run's story as a page holds it. It is plain text between control characters, which no story can itself hold, so
// that a search needs no parsing and meets nothing but what is shown.
import { printableWithTabs } from "../../text.js";

export const STORIES_IN_A_PACK = 1000;
export const BETWEEN_STORIES = "\x1e";
const [BETWEEN_PARTS, BETWEEN_FIELDS] = ["\x1d", "\x1f"];

/** The field that the runs with a story have. */
export const HAS_STORY = "has a story";

const KINDS = ["detail", "alarm", "text", "log", "difference", "note", "files"] as const;

/** What each build showed, or else a remark on why there is nothing. */
export type Sides = [what: string, path: string, a: string, aRemark: string, b: string, bRemark: string];

export type StoryPart =
  | [kind: "detail" | "alarm" | "note", text: string]
  | [kind: "text" | "log", title: string, text: string]
  | [kind: "difference", ...Sides]
  | [kind: "files", ...names: string[]];

export function encodeStory(parts: readonly StoryPart[]): string {
  const encoded = parts.map(
    ([kind, ...fields]) =>
      String.fromCharCode(KINDS.indexOf(kind) + 1) + fields.map(printableWithTabs).join(BETWEEN_FIELDS),
  );
  return encoded.join(BETWEEN_PARTS);
}

export function decodeStory(story: string): StoryPart[] {
  if (story === "") return [];
  return story
    .split(BETWEEN_PARTS)
    .map((part) => [KINDS[part.charCodeAt(0) - 1], ...part.slice(1).split(BETWEEN_FIELDS)] as StoryPart);
}
