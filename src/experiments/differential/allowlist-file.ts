import { normalize } from "node:path";
import * as z from "zod";
import { listOf, oneOrMore, PATTERN, TEXT } from "../../campaign/option-types.js";
import { checkedFile, table } from "../../campaign/user-file.js";
import { globOf } from "../../host/glob.js";
import { nearMatches } from "../../host/near-matches.js";
import { readToml } from "../../host/toml.js";
import type { Allowance } from "../../schemas/differential.js";
import { COST_OBSERVABLES, OBSERVABLES, TREE_OBSERVABLES } from "./observation.js";
import { MOST_STEPS } from "./scenario.js";

/** Those whose value is a number. */
const NUMERIC = ["exit", "mode", "owner", "group", "size", "blocks", "mtime", "atime", ...COST_OBSERVABLES];
/** The paths that a step's own observables can have. */
const STEP_PATHS = ["", ...Array.from({ length: MOST_STEPS }, (_, index) => `step ${index + 1}`)];

const VALUE = z.preprocess(
  (value) => (typeof value === "bigint" ? Number(value) : value),
  z.union([z.number(), PATTERN], "must be a regular expression or a number"),
);

/** As the tree names it: `./out/` is `out`. */
const PATH = TEXT.refine((path) => !/^(\/|\{\{)/.test(path), "must be relative to the tree").transform((path) =>
  normalize(path).replace(/(?<=.)\/$/, ""),
);

function observableAmong(known: readonly string[]): z.ZodType<string> {
  return TEXT.transform((name) => name.trim().toLowerCase()).superRefine((name, context) => {
    if (known.includes(name)) return;
    const [near] = nearMatches(name, known);
    const hint = near === undefined ? `There are: ${known.join(", ")}` : `Did you mean "${near}"?`;
    context.addIssue(`is "${name}", and there is no such observable. ${hint}`);
  });
}

function canHavePath(observables: readonly string[], path: string | undefined): boolean {
  if (path === undefined || observables.some((name) => TREE_OBSERVABLES.has(name))) return true;
  return STEP_PATHS.some((each) => globOf(path).test(each));
}

/** A number matches itself alone, in quotes too: as a pattern, an exit status of "1" would excuse 127. */
function patternOf(value: string | number | undefined, observables: string[], fileText: string): string | undefined {
  if (value === undefined) return undefined;
  const isNumeric = observables.every((name) => NUMERIC.includes(name));
  if (typeof value === "string" && !(isNumeric && /^\d+(\|\d+)*$/.test(value))) return value;

  // A mode is shown in octal, with four digits, and a time with nine decimals.
  const octal = typeof value === "number" && observables.includes("mode") ? value.toString(8) : undefined;
  const isOctal = octal !== undefined && new RegExp(`0o0*${octal}\\b`).test(fileText);
  const digits = isOctal ? octal : String(value).replace(".", "\\.");
  if (observables.includes("mode")) return `^0*(${digits})$`;
  if (observables.some((name) => name.endsWith("time")))
    return `^(${digits})${digits.includes(".") ? "0*" : "(\\.0+)?"}$`;
  return digits.includes("|") ? `^(${digits})$` : `^${digits}$`;
}

/** `ownObservables` are those that the suite reads out of stdout. */
export function readAllowlist(path: string, ownObservables: readonly string[] = []): Allowance[] {
  const entry = table({
    reason: TEXT.trim().min(1, "must not be empty"),
    observable: oneOrMore(observableAmong([...OBSERVABLES, ...ownObservables])).refine(
      ({ length }) => length > 0,
      "must not be empty",
    ),
    scenario: TEXT.optional(),
    lane: TEXT.optional(),
    path: PATH.optional(),
    args: oneOrMore(TEXT).optional(),
    a: VALUE.optional(),
    b: VALUE.optional(),
  }).refine(
    (written) => canHavePath(written.observable, written.path),
    'can never match: its observable belongs to a step and to no file, so "path" can only be like "step 2"',
  );

  const { content, text } = readToml(path);
  const { allow } = checkedFile(path, table({ allow: listOf(entry).default([]) }), content);
  return allow.map(({ a, b, ...rest }) => ({
    ...rest,
    a: patternOf(a, rest.observable, text),
    b: patternOf(b, rest.observable, text),
  }));
}
