// TOML for people to read and edit. A library would give each entry of a tree a table of its own.
import { flagCase } from "../../campaign/option-types.js";

/** Written as it is, as a mode in octal has to be. */
export class Literal {
  constructor(readonly text: string) {}
}

const LINE = 118;

/** In single quotes a backslash stands for itself, which suits patterns. */
function stringText(text: string): string {
  if (/["\\]/.test(text) && !/['\p{Cc}]/u.test(text)) return `'${text}'`;
  return JSON.stringify(text).replaceAll("\x7f", "\\u007f");
}

function valueText(value: unknown): string {
  if (typeof value === "string") return stringText(value);
  if (value instanceof Literal) return value.text;
  if (Array.isArray(value)) return `[${value.map(valueText).join(", ")}]`;
  if (typeof value !== "object" || value === null) return String(value);
  const pairs = Object.entries(value).filter(([, each]) => each !== undefined);
  const keyText = (key: string): string => (/^[\w-]+$/.test(key) ? key : stringText(key));
  return `{ ${pairs.map(([key, each]) => `${keyText(key)} = ${valueText(each)}`).join(", ")} }`;
}

function isEmpty(value: unknown): boolean {
  return value === undefined || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}

/** A line for each key that has a value, and for each item of a long list. */
export function tomlLines(table: object): string {
  const lineOf = ([key, value]: [string, unknown]): string => {
    const line = `${flagCase(key)} = ${valueText(value)}\n`;
    if (line.length <= LINE || !Array.isArray(value)) return line;
    return `${flagCase(key)} = [\n${value.map((item) => `  ${valueText(item)},\n`).join("")}]\n`;
  };
  return Object.entries(table)
    .filter(([, value]) => !isEmpty(value))
    .map(lineOf)
    .join("");
}
