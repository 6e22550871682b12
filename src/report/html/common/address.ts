// The part of a page's address after the #. It holds all of a view, as a query.
import type { RunFilter } from "../../../campaign/run-filter.js";
import { oneLine } from "../../text.js";

/** Any other key is a field of the filter, but for those of `isOfTable`. */
export const KEYS = {
  /** The pane that is shown in place of the summary. */
  view: "view",
  run: "run",
  text: "text",
  /** The text is sought in the stories, even where it is a name. */
  anywhere: "anywhere",
  /** A section of the summary. */
  at: "at",
} as const;

/** The view that lists runs, and its table. */
export const RUNS = "runs";

export function sortKey(table: string): string {
  return `sort.${table}`;
}

export function pageKey(table: string): string {
  return `page.${table}`;
}

export function isOfTable(key: string): boolean {
  return /^(sort|page)\./.test(key);
}

export function isField(key: string): boolean {
  return !Object.hasOwn(KEYS, key) && !isOfTable(key);
}

export function runsHref(filter: RunFilter): string {
  const query = new URLSearchParams({ [KEYS.view]: RUNS });
  for (const [field, values] of Object.entries(filter)) {
    for (const value of [values].flat()) query.append(field, oneLine(value));
  }
  return `#${query}`;
}

export function runHref(index: number): string {
  return `#${KEYS.run}=${index}`;
}

export function viewHref(id: string): string {
  return `#${KEYS.view}=${id}`;
}

/** It also takes `#run-42`, and the bare name of a section. */
export function parseAddress(hash: string): URLSearchParams {
  const text = hash.replace(/^#/, "").replace(/^run-(\d+)$/, `${KEYS.run}=$1`);
  return new URLSearchParams(text === "" || text.includes("=") ? text : { [KEYS.at]: text });
}

/** A file's path, as a part of an address. */
export function encodedPath(path: string): string {
  const wellFormed = path.replaceAll(/\p{Cs}/gu, "\ufffd");
  return wellFormed.split("/").map(encodeURIComponent).join("/");
}
