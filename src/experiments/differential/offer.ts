// The entries of an allowlist that would excuse a finding, and as little else as can be told from its scenarios.
import { escapedPattern } from "../../host/glob.js";
import type { Secrets } from "../../host/secrets.js";
import type { Difference, DiffRecord, Value } from "../../schemas/differential.js";
import { withoutLoopPrefix } from "./allowlist.js";
import { COST_OBSERVABLES, isText } from "./observation.js";
import { MOST_DIFFERENCES } from "./record-builder.js";
import { tomlLines } from "./toml-text.js";

/** With more patterns or values than this, an entry takes any. */
const MOST_CHOICES = 6;
const MOST_PATTERN = 300;
/** What `Secrets` puts in place of a value, and what TOML cannot hold. */
const UNWRITABLE = /\[(?:part of )?\$\w+\]|[\p{Cs}\p{Cc}]+/gu;

export interface Offer {
  reason: string;
  records: readonly DiffRecord[];
  /** Whether the finding hangs on this argument. */
  isNeeded(arg: string): boolean;
  /** Observables in which its scenarios differ for the cause of another finding. */
  foreign: ReadonlySet<string>;
  /** Whether the names of the scenarios will be the same in another campaign. */
  areNamesSteady: boolean;
  secrets: Secrets;
}

function literalPattern(text: string): string {
  return text.split(UNWRITABLE).map(escapedPattern).join("[^]*");
}

/** A message as it would be about other files and numbers. */
function loosePattern(line: string): string {
  return line
    .split(/"[^"]*"|(?<!\w)'[^']*'|‘[^’]*’|\S*[/.]\w\S*| *\d+/)
    .map(literalPattern)
    .join(".*")
    .replaceAll(/(\.\*)+/g, ".*");
}

function anyOf(patterns: readonly string[]): string | undefined {
  const distinct = [...new Set(patterns)];
  const pattern = distinct.length === 1 ? `^${distinct[0]}$` : `^(${distinct.join("|")})$`;
  return distinct.length > MOST_CHOICES || pattern.length > MOST_PATTERN ? undefined : pattern;
}

function valuesOf(differences: readonly Difference[], secrets: Secrets): { a?: Value; b?: Value } {
  const { observable } = differences[0] as Difference;
  const [inA = [], inB = []] = (["a", "b"] as const).map((side) =>
    differences.map((each) => secrets.hide(String(each[side] ?? ""))),
  );
  const isCut = [...inA, ...inB].some((text) => text.endsWith("..."));
  if (COST_OBSERVABLES.includes(observable) || isCut) return {};
  if (!isText(observable)) return { a: anyOf(inA.map(literalPattern)), b: anyOf(inB.map(literalPattern)) };

  const [a, b] = [inA, inB].map((texts) => {
    const lines = texts.flatMap((text) => (text === "" ? [] : text.replace(/\n$/, "").split("\n")));
    return lines.length === 0 ? null : (anyOf(lines.map(literalPattern)) ?? anyOf(lines.map(loosePattern)));
  });
  // An entry that names lines of one side excuses none of the other's.
  return a === undefined || b === undefined ? {} : { a: a ?? undefined, b: b ?? undefined };
}

/** The one text that all are, or a glob of what they start with. */
function globFor(texts: readonly string[], secrets: Secrets): string | undefined {
  const [first = "", ...others] = new Set(texts.map((text) => secrets.hide(text).replace(UNWRITABLE, "*")));
  let length = first.length;
  while (others.some((text) => !text.startsWith(first.slice(0, length)))) length--;
  const start = first.slice(0, length).replace(/\p{Cs}$/u, "");
  return start === "" ? undefined : others.length === 0 ? first : `${start}*`;
}

function entriesFor(records: readonly DiffRecord[], args: string[], offer: Offer): object[] {
  const { reason, foreign, areNamesSteady, secrets } = offer;
  const all = records.flatMap(({ differences }) => differences);
  const isWhole = records.every(({ differences }) => differences.length < MOST_DIFFERENCES);
  const lanes = new Set(records.map(({ lane }) => lane));
  const names = records.map(({ scenario }) => withoutLoopPrefix(scenario));
  const scope = {
    scenario: args.length === 0 && areNamesSteady ? globFor(names, secrets) : undefined,
    lane: lanes.has("local") ? undefined : globFor([...lanes], secrets),
    args,
  };
  const observables = [...new Set(all.map(({ observable }) => observable))].filter((each) => !foreign.has(each));
  return observables.map((observable) => {
    const own = all.filter((each) => each.observable === observable);
    const paths = own.map(({ path }) => path ?? "");
    const detail = isWhole && { path: globFor(paths, secrets), ...valuesOf(own, secrets) };
    return { reason, observable, ...scope, ...detail };
  });
}

/** As TOML. An entry names arguments exactly, so each way in which the scenarios spell them has its own. */
export function offeredEntries(offer: Offer): string {
  const isWritable = (arg: string): boolean => arg !== "" && offer.secrets.hide(arg).search(UNWRITABLE) < 0;
  const bySpelling = new Map<string, { args: string[]; records: DiffRecord[] }>();
  for (const record of offer.records) {
    const needed = [...new Set(record.args.filter((arg) => offer.isNeeded(arg) && isWritable(arg)))].sort();
    const group = bySpelling.get(needed.join("\0")) ?? { args: needed, records: [] };
    group.records.push(record);
    bySpelling.set(needed.join("\0"), group);
  }
  const reason = offer.secrets.hide(offer.reason).replaceAll(/[\p{Cs}\p{Cc}]/gu, " ");
  return [...bySpelling.values()]
    .flatMap(({ args, records }) => entriesFor(records, args, { ...offer, reason }))
    .map((entry) => `[[allow]]\n${tomlLines(entry)}`)
    .join("\n");
}
