// Reads options out of a help text, or out of a manual page that has been set as text.

export interface Spelling {
  name: string;
  /** What stands between it and its value: `=`, a space or nothing. Undefined if it takes none. */
  joint?: string;
}

export interface Option {
  spellings: Spelling[];
  /** As the help names its values, such as `FILE`. Most options have one or none. */
  placeholders: string[];
  isValueOptional: boolean;
  description: string;
}

const ROW = /^(\s*(?:[o*•·]\s+)?)(--?[\w#?@[].*)$/;
/** Some helps have two options in a line. */
const SECOND_COLUMN = /(?<=\S {2,}\S.*\S) +(?=-\w{1,2} {2}\S)/;
const GAP = /\s{2,}(?![\s-])|\t|\s+:\s|:\s|:$|\s-\s/;
/** A level, as in `-9`, has only the dash for a name. */
const NAME = /^(?:-(?=#|NUM\b|<n(?:um)?>)|--?(?:\[no-?\])?[\w?@][\w+-]*(?:\.\w+)*)/;
const BRACKETED = String.raw`<[^>]*>\S*|\{[^}]*\}|\([^)\s]*\)`;
const ATTACHED = new RegExp(String.raw`^(?:\[(=?)(\S+)\](?=[\s,]|$)|(=)(${BRACKETED}|\S*[^\s,])|(#|NUM|<[^>]*>))`);
const SPACED = new RegExp(String.raw`^ (?!or\b)(?:\[=?([^\]\s]+)\]|(${BRACKETED}|[^\s,/|-][^\s,]*))(?: ?\.\.\.)?`);
const SEPARATOR = /^\s*(?:[,/|]|or\b|\.\.\.)?\s*(?=-)/;
const SURELY_A_VALUE = /^([A-Z][A-Z\d_=:.[\]|-]*|#+|[<{].*)$/;
const MOST_VALUES = 2;

interface Row {
  option: Option;
  /** Its description is set off from it. A line of prose can start with an option too. */
  isClear: boolean;
}

function bare(placeholder: string): string {
  return placeholder.replace(/^<([^<>]*)>\.*$/, "$1");
}

/** Takes one spelling with its values off the start of `text`. */
function takeSpelling(text: string, option: Option, isSetOff: boolean): string | undefined {
  const [name] = NAME.exec(text) ?? [];
  if (name === undefined) return undefined;
  let rest = text.slice(name.length);
  let joint: string | undefined;
  const placeholders: string[] = [];

  const attached = ATTACHED.exec(rest);
  if (attached) {
    const [all, optionalJoint, optional, equals, value, direct] = attached;
    joint = optionalJoint ?? equals ?? "";
    placeholders.push(optional ?? value ?? direct ?? "");
    option.isValueOptional ||= optional !== undefined;
    rest = rest.slice(all.length);
  }
  const isShort = isSetOff && (rest.split(/[,/|] ?-/)[0] ?? "").split(" ").length <= MOST_VALUES + 1;
  while (!attached && placeholders.length < MOST_VALUES) {
    const [all, optional, value] = SPACED.exec(rest) ?? [];
    if (all === undefined || !(isShort || SURELY_A_VALUE.test(value ?? optional ?? ""))) break;
    option.isValueOptional ||= optional !== undefined && placeholders.length === 0;
    joint = " ";
    placeholders.push(optional ?? value ?? "");
    rest = rest.slice(all.length);
  }

  const names = name.includes("[") ? [name.replace(/\[.*\]/, ""), name.replace(/[[\]]/g, "")] : [name];
  option.spellings.push(...names.map((each) => ({ name: each, joint })));
  if (placeholders.length > 0) option.placeholders = placeholders.map(bare);
  return rest;
}

function rowOf(text: string): Row | undefined {
  const gap = text.search(GAP);
  const head = (gap < 0 ? text : text.slice(0, gap)).trimEnd();
  const option: Option = { spellings: [], placeholders: [], isValueOptional: false, description: "" };
  let rest = takeSpelling(head, option, true);
  if (rest === undefined) return undefined;
  for (let separator = SEPARATOR.exec(rest); separator; separator = SEPARATOR.exec(rest)) {
    const after = takeSpelling(rest.slice(separator[0].length), option, true);
    if (after === undefined) break;
    rest = after;
  }
  option.description = rest + text.slice(head.length);
  // In `-o, --output=FILE`, the short one takes the value too.
  if (option.placeholders.length > 0 && !option.isValueOptional) {
    for (const spelling of option.spellings) spelling.joint ??= " ";
  }
  return { option, isClear: /^[\s.]*$/.test(rest) && !/\w\.$/.test(head) };
}

function rowsOf(text: string): Row[] {
  const rows: Row[] = [];
  let open: { option: Option; indent: number } | undefined;
  for (const line of text.split("\n")) {
    const [, lead = "", body] = ROW.exec(line) ?? [];
    const found = body?.split(SECOND_COLUMN).flatMap((part) => rowOf(part) ?? []) ?? [];
    rows.push(...found);
    const last = found.at(-1);
    const indent = line.replaceAll("\t", "        ").search(/\S|$/);
    if (last?.isClear || (last && indent <= (open?.indent ?? Infinity) + 4)) {
      open = { option: last.option, indent: Math.min(indent, lead.replaceAll("\t", "        ").length) };
    } else if (open && (line.trim() === "" || indent > open.indent)) open.option.description += `\n${line}`;
    else open = undefined;
  }
  return rows;
}

/** As in `[-abc] [-o FILE] [--all | --none]`. */
function optionsInSynopsis(synopsis: string): Option[] {
  const parts = synopsis.match(/(?<=[[|] ?)--?\w[^[\]|]*(\[[^\]]*\])?/g) ?? [];
  return parts.flatMap((part) => {
    const isBundle = /^-[A-Za-z\d]{2,}$/.test(part.trim());
    const texts = isBundle ? [...part.trim().slice(1)].map((letter) => `-${letter}`) : [part.trim()];
    return texts.flatMap((each) => rowOf(each)?.option ?? []);
  });
}

/** `--[no-]check` is two options. */
function apart(option: Option): Option[] {
  const names = option.spellings.map(({ name }) => name);
  const isNegation = ({ name }: Spelling): boolean => /^--no/.test(name) && names.includes(name.replace(/no-?/, ""));
  const negations = option.spellings.filter(isNegation).map(({ name }) => ({ name }));
  if (negations.length === 0) return [option];
  return [
    { ...option, spellings: option.spellings.filter((each) => !isNegation(each)) },
    { ...option, spellings: negations, placeholders: [] },
  ];
}

/** Each once, in the order of the texts. What a later text says of a known option adds to its description. */
export function optionsIn(texts: readonly string[], synopsis = ""): Option[] {
  const rows = texts.flatMap(rowsOf);
  const mentions = [
    ...rows.filter(({ isClear }) => isClear).map(({ option }) => option),
    ...rows.filter(({ isClear }) => !isClear).map(({ option }) => option),
    ...optionsInSynopsis(synopsis),
  ];
  const byName = new Map<string, Option>();
  for (const option of mentions.flatMap(apart)) {
    const known = option.spellings.map(({ name }) => byName.get(name)).find(Boolean);
    const fresh = option.spellings.filter(({ name }) => !byName.has(name));
    // A row can name one value of an option, as in `--format=json`.
    const values = option.placeholders.filter((each) => /^[a-z]/.test(each)).map((each) => ` '${each}'`);
    if (known) known.description += `\n${values.join("")} ${option.description}`;
    if (known?.placeholders.length === option.placeholders.length) known.spellings.push(...fresh);
    for (const { name } of fresh) byName.set(name, known ?? option);
  }
  return [...new Set(byName.values())];
}

/** The long one, as findings read better with it. */
export function usualSpelling({ spellings }: Option): Spelling {
  return spellings.find(({ name }) => name.startsWith("--")) ?? (spellings[0] as Spelling);
}

export function spelt({ name, joint }: Spelling, values: readonly string[]): string[] {
  const [first, ...others] = values;
  if (first === undefined || joint === undefined) return [name];
  return joint === " " ? [name, ...values] : [name + joint + first, ...others];
}
