import { bytePattern, type OracleSettings } from "./settings.js";

/** By name: `stdout`, `stderr`, and `./` before the path of each file. */
export type Outputs = ReadonlyMap<string, Buffer>;
export const STREAMS = ["stdout", "stderr"] as const;

export interface Difference {
  name: string;
  /** In a line. */
  summary: string;
  /** The first lines that differ, where both sides are text. */
  lines?: { number: number; expected: string; found: string };
  /** Whether they differ in nothing but numbers. */
  isNumeric?: boolean;
}

const NUMBER = /((?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)/;
const SHOWN_CHARACTERS = 120;
const SNIFFED_BYTES = 4096;

type Tolerance = NonNullable<OracleSettings["tolerance"]>;

function isWithin(expected: string, found: string, { relative, absolute }: Tolerance): boolean {
  const [left, right] = [expected.split(NUMBER), found.split(NUMBER)];
  const isClose = (text: string, index: number): boolean => {
    if (text === right[index]) return true;
    if (index % 2 === 0) return false;
    return Math.abs(Number(text) - Number(right[index])) <= Math.max(absolute, relative * Math.abs(Number(text)));
  };
  return left.length === right.length && left.every(isClose);
}

/** The part of a line around the first character that differs from the other. */
function excerpt(line: string, other: string): string {
  let at = 0;
  while (at < line.length && line[at] === other[at]) at++;
  const start = Math.max(0, at - SHOWN_CHARACTERS / 2);
  const shown = Buffer.from(line.slice(start, start + SHOWN_CHARACTERS), "latin1").toString();
  return `${start > 0 ? "..." : ""}${shown}${start + SHOWN_CHARACTERS < line.length ? "..." : ""}`;
}

function byteDifference(name: string, expected: Buffer, found: Buffer): Difference {
  const CHUNK = 4096;
  let at = 0;
  while (at + CHUNK < expected.length && expected.subarray(at, at + CHUNK).equals(found.subarray(at, at + CHUNK))) {
    at += CHUNK;
  }
  while (at < expected.length && expected[at] === found[at]) at++;
  return { name, summary: `${name} differs from byte ${at} on` };
}

/** Compares outputs under the user's `--ignore` and `--tolerance`. */
export class Comparison {
  readonly #ignored: RegExp[];
  readonly #tolerance: Tolerance | undefined;
  readonly #skipsStreams: boolean;

  constructor({ ignore, tolerance, check }: OracleSettings) {
    this.#ignored = ignore.map(bytePattern);
    this.#tolerance = tolerance;
    this.#skipsStreams = check !== undefined;
  }

  /** Without what is ignored. */
  normalised(bytes: Buffer): Buffer {
    if (this.#ignored.length === 0) return bytes;
    const text = this.#ignored.reduce((rest, pattern) => rest.replace(pattern, ""), bytes.toString("latin1"));
    return Buffer.from(text, "latin1");
  }

  isCompared(name: string): boolean {
    return !(this.#skipsStreams && STREAMS.some((stream) => stream === name));
  }

  differences(expected: Outputs, found: Outputs): Difference[] {
    const names = [...new Set([...expected.keys(), ...found.keys()])].filter((name) => this.isCompared(name));
    return names.flatMap((name) => {
      const [left, right] = [expected.get(name), found.get(name)];
      if (!left || !right) return { name, summary: `${name} ${left ? "is missing" : "should not be there"}` };
      if (left.equals(right)) return [];
      return this.#differenceIn(name, this.normalised(left), this.normalised(right)) ?? [];
    });
  }

  #differenceIn(name: string, expected: Buffer, found: Buffer): Difference | undefined {
    if (expected.equals(found)) return undefined;
    if (expected.subarray(0, SNIFFED_BYTES).includes(0)) return byteDifference(name, expected, found);

    const [left, right] = [expected.toString("latin1"), found.toString("latin1")];
    const lineAt = (text: string, start: number): string =>
      text.slice(start, text.indexOf("\n", start) + 1 || undefined);
    for (let number = 1, i = 0, j = 0; i < left.length || j < right.length; number++) {
      const [a, b] = [lineAt(left, i), lineAt(right, j)];
      [i, j] = [i + a.length, j + b.length];
      if (a === b || (this.#tolerance && isWithin(a, b, this.#tolerance))) continue;
      const lines = { number, expected: excerpt(a, b), found: excerpt(b, a) };
      const summary = `${name}, line ${number}: ${JSON.stringify(lines.found)} for ${JSON.stringify(lines.expected)}`;
      return { name, summary, lines, isNumeric: isWithin(a, b, { relative: 0, absolute: Infinity }) };
    }
    return undefined;
  }
}
