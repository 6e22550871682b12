// The ways in which an option could be written on a command line.
import type { Choice } from "../../../schemas/exploration.js";
import { type Option, spelt, usualSpelling } from "./help-options.js";
import { edgesFor, operandGuesses, valuesFor, wordsIn } from "./values.js";

/** No help names it as a value, so an option that takes it takes anything. */
const ARBITRARY = "qz";
const MOST_OFFERED = 10;
const ABOUT_ITSELF = /^-*(\w+-)?(help|usage|version|licen[cs]e|copyright)(-\w+)?$|^-\?$/;
const SHOWS_ITSELF = /^\W*(\w+ )?(display|print|show|output|give)s? (\S+ ){0,3}?(help|usage|version|licen[cs]e)\b/i;

export interface Texts {
  /** B's help. */
  help: string;
  /** All that A's documentation says. What it does not name, A may not know. */
  documentedByA: string;
}

export interface Candidate {
  words: string[];
  /** A's documentation names it too. */
  isShared: boolean;
  /** The value is a word of the option's description. */
  isNamed: boolean;
  isArbitrary: boolean;
}

/** What these print differs between any two versions. */
export function isAboutItself({ spellings, description, placeholders }: Option): boolean {
  const isNamedSo = spellings.some(({ name }) => ABOUT_ITSELF.test(name) && !/-(sort|control)$/.test(name));
  return isNamedSo || (placeholders.length === 0 && SHOWS_ITSELF.test(description.trim()));
}

function names(text: string, word: string): boolean {
  const escaped = word.replaceAll(/[^\w-]/g, "\\$&").replace(/^--(no-)?/, "--(\\[no-\\]|$1)");
  return new RegExp(`(?<![\\w-])${escaped}(?![\\w-])`).test(text);
}

export function candidatesOf(option: Option, texts: Texts): Candidate[] {
  const { help, documentedByA } = texts;
  const spelling = usualSpelling(option);
  const isShared = names(documentedByA, spelling.name);
  const alone = { words: [spelling.name], isShared, isNamed: false, isArbitrary: false };
  if (spelling.joint === undefined) return [alone];

  const { named, guessed } = valuesFor(option, help);
  const more = option.placeholders
    .slice(1)
    .map((name) => (/^f/i.test(name) ? "{other}" : (operandGuesses(name)[1] ?? "")));
  const values = [...new Set([...guessed.slice(0, 2), ARBITRARY, ...named, ...guessed.slice(2)])];
  const withValues = values.map((value) => {
    const isNamed = !guessed.includes(value) && value !== ARBITRARY;
    return {
      words: spelt(spelling, [value, ...more]),
      isShared: isShared && (!isNamed || names(documentedByA, value)),
      ...{ isNamed, isArbitrary: value === ARBITRARY },
    };
  });
  return [...(option.isValueOptional ? [alone] : []), ...withValues];
}

/** A program that refuses a value often lists those that it takes. */
export function offeredIn(complaint: string, option: Option, documentedByA: string): Candidate[] {
  const spelling = usualSpelling(option);
  const values = [...new Set(wordsIn(complaint))].filter((word) => word !== ARBITRARY && !spelling.name.endsWith(word));
  return values.slice(0, option.placeholders.length === 1 ? MOST_OFFERED : 0).map((value) => ({
    words: spelt(spelling, [value]),
    isShared: names(documentedByA, spelling.name) && names(documentedByA, value),
    ...{ isNamed: true, isArbitrary: false },
  }));
}

/** With the call's own input as its value, if it takes a path. */
export function withInput({ words }: Choice): string[] | undefined {
  const changed = words.map((word) => word.replace(/\{(out|other|list)\}/, "{in}"));
  return changed.join() === words.join() ? undefined : changed;
}

/** For an option that B has accepted: its other spellings, and the edges of its numbers. */
export function untriedOf(
  option: Option,
  accepted: readonly Choice[],
  documentedByA: string,
  takesText: boolean,
): Choice[] {
  const usual = usualSpelling(option);
  const valuesIn = ({ words: [first = "", ...rest] }: Choice): string[] =>
    first === usual.name ? rest : [first.slice(usual.name.length + (usual.joint?.length ?? 0)), ...rest];
  const first = accepted[0] as Choice;
  const respelt = option.spellings
    .filter((spelling) => spelling !== usual && names(documentedByA, spelling.name))
    .map((spelling) => ({ ...first, words: spelt(spelling, valuesIn(first)) }));

  const isNumber = (choice: Choice): boolean => /^\d+$/.test(valuesIn(choice)[0] ?? "");
  const numeric = takesText ? undefined : accepted.find(isNumber);
  const tried = accepted.map((choice) => valuesIn(choice)[0]);
  // After a bare dash, a minus would start a long option.
  const edges = edgesFor(option).filter((edge) => !tried.includes(edge) && (usual.name !== "-" || edge !== "-1"));
  const atEdges = numeric
    ? edges.map((edge) => ({ ...numeric, words: spelt(usual, valuesIn(numeric).with(0, edge)) }))
    : [];
  return [...respelt, ...atEdges];
}
