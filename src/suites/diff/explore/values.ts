// Guesses what an option or an operand takes, from what the help calls it. Trying the guesses sorts them out.
import { escapedPattern } from "../../../host/glob.js";
import { type Option, usualSpelling } from "./help-options.js";

const MOST_NAMED = 14;
const NUMBER =
  /^(#+|[nkm]\d?|no|int\w*|u?int\d*|float)$|num|count|size|bytes|level|sec|time(out)?$|width|col(umn)?s|depth|len|lines|max|min|limit|offset|threads|jobs|indent|digits|bits|percent/;
const SIZE = /size|bytes|memory|limit|len/;
/** Where integers of each usual width end. */
const EDGES = ["-1", "255", "256", "65536", "2147483647", "4294967296", "9223372036854775807", "18446744073709551616"];
const SUFFIXED = ["1K", "1k", "1KiB", "1M", "1G"];

/** By what the help calls the value. The first row that fits comes first. */
const GUESSES: [name: RegExp, values: string[]][] = [
  [/dir|folder/, ["{outdir}", "{dir}"]],
  [/file|path|archive|dict|^f$|^(in|out)(put)?$/, ["{other}", "{list}", "{out}"]],
  [/glob|wildcard|clude/, ["*.txt", "*", "sub"]],
  [/pat|regex|^re$|search/, ["a", "[0-9]+", "^", "e.*a", "\\w+", "Pear|fig", "é", "*.txt"]],
  [/expr|script|filter|program|query|code|sql/, [".", "p", "s/a/b/", "{print}", "1", "select 1;"]],
  [/command|cmd|prog/, ["cat", "true"]],
  [/char|sep|delim/, [" ", ",", "\t", "a"]],
  [/form|fmt|templ/, ["%s", "%n", "%d", "%f", "{}", "+%Y"]],
  [/mode|perm|mask/, ["600", "u+x"]],
  [/date|time|stamp/, ["2021-02-03 04:05:06", "@1000000000", "202102030405"]],
  [/suf|ext/, [".bak", "x"]],
  [/key|field|list|range/, ["1", "2", "1,2", "2-"]],
  [/user|owner|group|[ug]id/, ["0", "1"]],
  [/encoding|charset|^from$|^to$/, ["UTF-8", "UTF-16LE", "ISO-8859-1"]],
  [/set\d?$|string\d/, ["a-z", "A-Z"]],
  [NUMBER, ["2", "1", "0", "10", "1024"]],
];
const ANYTHING = ["1", "a", "{other}", "{out}"];
const WRITES = /\b(out(put)?|write|written|log|save|stored?|dest\w*|result|create)\b/i;

function guessesFor(name: string): string[] {
  return GUESSES.filter(([pattern]) => pattern.test(name.toLowerCase())).flatMap(([, values]) => values);
}

export function operandGuesses(name: string): string[] {
  return [...new Set([...guessesFor(name), "a", "2", "."])].filter((value) => !/^\{(?!print)/.test(value));
}

/** Those that look like the values of an option. */
export function wordsIn(text: string): string[] {
  const lists = [
    ...text.matchAll(/(?<!\w)['"`‘“]([\w.+-]+)['"`’”]/g),
    ...text.matchAll(/^[ \t]+(?:- )?([a-z][\w-]*(?:, [a-z][\w-]*)*)(?: {2,}\S|: |$)/gm),
    ...text.matchAll(/([\w-]+(?: \([^)]*\))?(?:(?:,\s+(?:or\s+|and\s+)?|\s+or\s+|\|)[\w-]+(?: \([^)]*\))?)+)/g),
    ...text.matchAll(/default(?:s to| is|:|=) *([\w.-]*\w)/gi),
  ];
  const words = lists.flatMap(([, list = ""]) => list.replaceAll(/\([^)]*\)/g, "").split(/[\s,|]+/));
  return words.filter((word) => /^[a-z][\w.+-]*$/.test(word) && !["or", "and", "the"].includes(word));
}

/** A help often lists an option's values in a paragraph of their own. */
function paragraphsOn(option: Option, help: string): string {
  const [placeholder = ""] = option.placeholders;
  const names = [usualSpelling(option).name, ...(/^[A-Z_]{3,}$/.test(placeholder) ? [placeholder] : [])];
  const paragraphs = help.split(/\n\s*\n/);
  const isOn = (text = ""): boolean =>
    !/^\s*-/m.test(text) && text.split(/[^\w-]+/).some((word) => names.includes(word));
  return paragraphs
    .filter((text, at) => isOn(text) || (isOn(paragraphs[at - 1]) && /:\s*$/.test(paragraphs[at - 1] ?? "")))
    .join("\n");
}

function numbersIn({ description }: Option): string[] {
  return [...new Set(description.match(/(?<![\w.])\d{1,10}(?!\w|\.\d)/g))].slice(0, 4);
}

export interface Values {
  /** Those that the help names. Another build may not know them. */
  named: string[];
  guessed: string[];
}

/** For the option's first value. */
export function valuesFor(option: Option, help: string): Values {
  const [placeholder = ""] = option.placeholders;
  const { name } = usualSpelling(option);
  const byPlaceholder = guessesFor(placeholder);
  const guessed = byPlaceholder.length > 0 ? byPlaceholder : guessesFor(name.replace(/^-+/, ""));
  const isPath = guessed[0]?.startsWith("{") ?? false;
  const [summary = ""] = option.description.trim().split(/\n\s*\n/);
  if (isPath && guessed.includes("{out}") && WRITES.test(`${name} ${summary.slice(0, 80)}`)) guessed.unshift("{out}");

  const inPlaceholder = /^[{(]|\|/.test(placeholder) ? (placeholder.match(/[\w.+-]+/g) ?? []) : [];
  const isLiteral = /^[a-z][a-z\d-]+$/.test(placeholder) && byPlaceholder.length === 0;
  const inProse = isPath ? [] : wordsIn(`${option.description}\n${paragraphsOn(option, help)}`);
  const isNumber = guessed.includes("1024");
  const inExamples = help.match(new RegExp(`(?<=${escapedPattern(name)}=)[a-z][\\w-]*`, "g")) ?? [];
  const words = [
    ...new Set([...inPlaceholder, ...(isPath ? [] : inExamples), ...(isLiteral ? [placeholder] : []), ...inProse]),
  ];
  return {
    named: words.slice(0, NUMBER.test(placeholder.toLowerCase()) ? 2 : MOST_NAMED),
    guessed: [
      ...new Set([...guessed, ...(isNumber ? numbersIn(option) : []), ...(guessed.length > 0 ? [] : ANYTHING)]),
    ],
  };
}

/** For an option that takes a number: the ends of integers, the neighbours of the numbers that its help names, and units. */
export function edgesFor(option: Option): string[] {
  const neighbours = numbersIn(option).flatMap((number) => [-1, 0, 1].map((step) => String(Number(number) + step)));
  const isSize = SIZE.test(`${option.placeholders[0]} ${usualSpelling(option).name}`.toLowerCase());
  return [...new Set(["0", "1", ...neighbours, ...(isSize ? SUFFIXED : []), ...EDGES])];
}
