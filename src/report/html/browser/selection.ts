// The runs that an address asks for.
import { FIELDS } from "../../../campaign/run-filter.js";
import { isField, KEYS } from "../common/address.js";
import { among, field, having, mentioning, runNumbers } from "./runs.js";

/** A search for one of their values finds the runs that a table counts for it, and no others. */
const NAMES = [FIELDS.function, FIELDS.line, FIELDS.failure, FIELDS.finding, FIELDS.scenario];

export interface Selection {
  positions: number[];
  /** Those that there would be with any outcome. */
  ofAnyOutcome: number[];
  /** The field in which the text was found as a whole name, if it was. */
  namedField?: string;
}

export function filterIn(address: URLSearchParams): [field: string, values: string[]][] {
  return [...new Set(address.keys())].filter(isField).map((name) => [name, address.getAll(name)]);
}

export function textIn(address: URLSearchParams): string {
  return address.get(KEYS.text)?.trim() ?? "";
}

/** Tables show a line without its folder. */
async function named(text: string): Promise<{ name: string; lists: number[][] } | undefined> {
  for (const name of NAMES) {
    const known = await field(name);
    const values = name === FIELDS.line ? [...known.keys()].filter((value) => value.endsWith(`/${text}`)) : [];
    const lists = [text, ...values].map((value) => known.get(value)).filter((list) => list !== undefined);
    if (lists.length > 0) return { name, lists };
  }
  return undefined;
}

/** A group's title is shown with a story, but is no part of it. */
async function mentions(text: string): Promise<number[][]> {
  const sought = text.toLowerCase();
  const titles = [...(await field(FIELDS.failure)), ...(await field(FIELDS.finding))];
  const lists = titles.filter(([title]) => title.toLowerCase().includes(sought)).map(([, list]) => list);
  return [await mentioning(text), ...lists];
}

export async function select(address: URLSearchParams): Promise<Selection> {
  let positions = (await runNumbers()).map((_, at) => at);
  for (const [name, values] of filterIn(address)) {
    if (name !== FIELDS.outcome) positions = await having(positions, name, values);
  }
  const text = textIn(address);
  const asName = text === "" || address.has(KEYS.anywhere) ? undefined : await named(text);
  if (text !== "") positions = await among(positions, asName?.lists ?? (await mentions(text)));
  const outcomes = address.getAll(FIELDS.outcome);
  return {
    positions: outcomes.length > 0 ? await having(positions, FIELDS.outcome, outcomes) : positions,
    ofAnyOutcome: positions,
    namedField: asName?.name,
  };
}
