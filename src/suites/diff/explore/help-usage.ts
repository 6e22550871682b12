// Reads the synopsis and the subcommands out of a help text.

const USAGE = /^\s*usage\b\s*:?/i;
const OPTIONS = /opt|flag|^<?args?>?$|switch/i;
const FILE = /file|path|dir|folder|source|src|dest|target|input|output|archive/i;
const MOST_SUBCOMMANDS = 40;
const WORD = "[a-z][a-z\\d_-]+";
/** A name, perhaps with other names or operands, and then a description. */
const DESCRIBED = new RegExp(`^\\s+(${WORD})(?:[,|] ?[\\w-]+)*(?: [<[A-Z]\\S*)*(?::? {2,}|\\t|:? - |: )\\S`);
const ONLY_NAMES = new RegExp(`^\\s*${WORD}(?:(?:, *| {2,})${WORD}){2,},?\\s*$|^\\s+${WORD}$`);

export function hasUsage(text: string): boolean {
  return text.split("\n").some((line) => USAGE.test(line));
}

/** The lines that show how the program is called. */
export function synopsisIn(text: string): string {
  const lines = text.split("\n");
  const start = lines.findIndex((line) => USAGE.test(line) || /^SYNOPSIS/.test(line));
  if (start < 0) return "";
  const end = lines.findIndex((line, at) => at > start && !/^\s+[^\s-]/.test(line));
  return lines.slice(start, end < 0 ? undefined : end).join("\n");
}

function listedCommands(text: string): string[] {
  const names: string[] = [];
  let isInList = false;
  for (const line of text.split("\n")) {
    const isHeading = /^\S/.test(line) || /:\s*$/.test(line);
    if (isHeading && /commands\b|^\W*(sub)?commands?\W*$/i.test(line) && !USAGE.test(line)) isInList = true;
    else if (isHeading && /^\W*(\w+ )?(options|flags|arguments|examples?|environment)\b/i.test(line)) isInList = false;
    else if (isInList && ONLY_NAMES.test(line)) names.push(...line.split(/[\s,]+/).filter(Boolean));
    else if (isInList) names.push(...(DESCRIBED.exec(line)?.slice(1) ?? []));
  }
  return names;
}

/** As in `tool {add,list}`, or in a line of its own for each. */
function commandsInSynopsis(synopsis: string): string[] {
  const withoutOptions = synopsis.replaceAll(/\[-[^\]]*\]|\[options?\]\.*/gi, " ");
  const [, set] = new RegExp(`\\s[{(<]?(${WORD}(?:[,|]${WORD})+)[})>]?(?=\\s|$)`).exec(withoutOptions) ?? [];
  if (set !== undefined) return set.split(/[,|]/);
  const seconds = withoutOptions.split("\n").map((line) => {
    const words = line.replace(/^\s*(usage|or)\b\s*:?/i, "").trim();
    return words.split(/\s+/)[1] ?? "";
  });
  const names = [...new Set(seconds.filter((word) => new RegExp(`^${WORD}$`).test(word)))];
  return names.length > 1 ? names : [];
}

export function subcommandsIn(text: string): string[] {
  const names = new Set([...listedCommands(text), ...commandsInSynopsis(synopsisIn(text))]);
  return [...names].filter((name) => !["help", "version"].includes(name)).slice(0, MOST_SUBCOMMANDS);
}

function operandsIn(synopsis: string): string[] {
  const [line = ""] = synopsis.replace(/^\s*(usage|synopsis)\b\s*:?\s*/i, "").split("\n");
  const operands = line
    .replace(/^\S+/, "")
    .replaceAll(/\[-[^\]]*\]|(?<=\s)-\S+/g, " ")
    .match(/<[^>]+>|[A-Za-z][\w-]+/g);
  return (operands ?? []).filter((name) => !OPTIONS.test(name));
}

/** The names of the operands that are no files, such as `PATTERN`. */
export function wordOperandsIn(synopsis: string): string[] {
  return operandsIn(synopsis).filter((name) => !FILE.test(name));
}

/** As in `tool FILE QUERY`. */
export function endsInWord(synopsis: string): boolean {
  const areFiles = operandsIn(synopsis).map((name) => FILE.test(name));
  return areFiles.includes(true) && areFiles.at(-1) === false;
}
