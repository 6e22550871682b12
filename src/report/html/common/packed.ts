// What a page holds besides its markup. Each pack is gzipped, and unpacked when a view first needs it.
import type { Listing } from "./listing.js";

export const PACKS = {
  settings: "settings",
  /** `Postings` whose keys are the numbers of the listed runs. Other packs name a run by its position among these. */
  runs: (part: number): string => `runs ${part}`,
  /** The values of a field. */
  values: (field: string): string => `values of ${field}`,
  /** `Postings` whose keys are positions, each with the index of a value that the run has. */
  postings: (field: string, part: number): string => `postings ${part} of ${field}`,
  stories: (number: number): string => `stories ${number}`,
  /** Its pack is a `Breakdown`. */
  rows: (table: string): string => `rows ${table}`,
  /** Its pack is a `Pane`. */
  pane: (id: string): string => `pane ${id}`,
  download: (name: string): string => `download ${name}`,
};

/** One part of a long list of pairs. The keys ascend, and are stored as gaps. */
export type Postings = [keys: number[], values: number[]];

export type Pane = { title: string } & ({ html: string } | { listing: Listing });

export interface Settings {
  /** Where the campaign and the page were, when this was written. */
  folder: string;
  page: string;
  /** The list's columns after the outcome. Each shows the first of its fields that a run has. */
  columns: { head: string; fields: string[] }[];
  /** Those that a story links to, for other runs like it. */
  links: string[];
  canDebug: boolean;
  canExplain: boolean;
  /** Set if the campaign has too many runs to list them all. */
  whyPartial?: string;
}

/** Ascending numbers compress far better so. */
export function toGaps(numbers: readonly number[]): number[] {
  return numbers.map((number, at) => number - (numbers[at - 1] ?? 0));
}

export function fromGaps(gaps: readonly number[]): number[] {
  let number = 0;
  return gaps.map((gap) => {
    number += gap;
    return number;
  });
}
