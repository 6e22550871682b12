// The types that options and users' files are checked against, with messages that can follow a key's name.
import * as z from "zod";
import { messageOf } from "../host/errors.js";

/** Adds to a rule where a value would keep it, but for its quotes. */
function unquoted(rule: string, spelling: RegExp): (issue: { input: unknown }) => string {
  return ({ input }) => (typeof input === "string" && spelling.test(input) ? `${rule}, without quotes` : rule);
}

export const WORD = z.string("must be text").refine((value) => !value.includes("\0"), "must not hold a NUL character");
export const TEXT = WORD.min(1, "must not be empty");
export const FLAG = z.boolean({ error: unquoted("must be true or false", /^(true|false)$/i) });

/** What other dialects of regular expressions have, and JavaScript's would take for plain letters. */
const FOREIGN_SYNTAX: [syntax: RegExp, cure: string][] = [
  [/\[:(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit):\]/, "a class such as [0-9]"],
  [/\\[AZz]/, "^ or $"],
  [/\\e/, "\\x1b"],
  [/\\[pP]\{\w*\}?|\\x\{\w*\}?|\\u\{\w*\}?|\\[aEGhHKNQRVX]/, "the characters that it stands for"],
  [/(?<!\\)\{,\d+\}/, "{0,N}"],
];
/** In TOML's double quotes, `\b` is a backspace. */
const LOST_WORD_BOUNDARY = /^[\b].|[a-z\d)+][\b]$/i;

function misreading(pattern: string): string | undefined {
  if (LOST_WORD_BOUNDARY.test(pattern)) return "holds a backspace. For \\b, put the pattern in single quotes.";
  const unescaped = pattern.replaceAll("\\\\", "/");
  for (const [syntax, cure] of FOREIGN_SYNTAX) {
    const [found] = syntax.exec(unescaped) ?? [];
    if (found !== undefined) return `has ${found}, which JavaScript's regular expressions lack. Write ${cure}.`;
  }
  return undefined;
}

export const PATTERN = TEXT.superRefine((value, context) => {
  const problem = misreading(value);
  if (problem !== undefined) context.addIssue({ code: "custom", message: problem });
  try {
    new RegExp(value);
  } catch (error) {
    context.addIssue({ code: "custom", message: `must be a regular expression: ${messageOf(error)}` });
  }
});

export function wholeNumber(least: number, most: number): z.ZodNumber {
  const error = `must be a whole number from ${least} to ${most}`;
  return z
    .number({ error: unquoted(error, /^\d+$/) })
    .int({ error })
    .min(least, { error })
    .max(most, { error });
}

export function listOf<T extends z.ZodType>(item: T, most = 1000): z.ZodArray<T> {
  return z.array(item, "must be a list").max(most, `may have at most ${most} entries`);
}

/** In a file, one value needs no brackets. */
export function oneOrMore<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z.preprocess((value) => (Array.isArray(value) ? value : [value]), listOf(item));
}

export function flagCase(key: string): string {
  return key.replaceAll(/[A-Z]/g, "-$&").toLowerCase();
}

export function camelCase(key: string): string {
  return key.replaceAll(/[-_](\w)/g, (_, letter: string) => letter.toUpperCase());
}
