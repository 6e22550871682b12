// What real regressions hang on, besides options: how data comes and goes, the starting state, and the forms of paths.
import { DEFAULT_TIMES } from "../../../experiments/differential/scenario.js";
import type { Entry } from "../../../schemas/scenario.js";

/** How a scenario departs from its plain use. The subject is the file or folder that the program is to work on. */
export interface Setting {
  content?(text: string): Partial<Entry>;
  metadata?: Partial<Entry>;
  /** Of the subject, without its extension. */
  stem?: string;
  link?: "symlink" | "hardlink";
  /** More in the folder. */
  members?: Entry[];
  /** The subject lies in this folder. */
  parent?: string;
  spell?(path: string, isFolder: boolean): string;
  /** What that takes. */
  scaffold?: Entry[];
  /** What stands for `{in}`, whose data then comes on stdin, or for `{out}`. */
  inWord?: string;
  outWord?: string;
  isRedirected?: boolean;
  isRepeated?: boolean;
  isProductDoubled?: boolean;
  /** Makes what is already there, where the program is going to write. */
  existing?(path: string, input: Entry): Entry[];
  stdout?: "pipe" | "file" | "end of a file";
  umask?: string;
  env?: Record<string, string>;
  areOptionsLast?: boolean;
}

/** What a use has, and a variation needs. With `own` paths, no earlier step has fixed their names. */
export type Feature =
  "data" | "text" | "own" | "named" | "piped" | "folder" | "output" | "out" | "operands" | "product";

export interface Variation {
  /** A scenario has at most one of each. */
  aspect: string;
  /** It is also its name. */
  condition: string;
  needs: Feature[];
  setting: Setting;
}

const YEAR = 31_536_000;
const OLD = { text: "old\n", mtime: DEFAULT_TIMES.mtime - YEAR };
const isRoot = process.getuid?.() === 0;

function aspect(name: string, needs: Feature[], rows: [string, Setting, Feature?][]): Variation[] {
  return rows.map(([condition, setting, more]) => ({
    ...{ aspect: name, condition, setting },
    needs: more === undefined ? needs : [...needs, more],
  }));
}

function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export const OUTPUT_EXISTS = "the output exists";

// biome-ignore format: a table
export const VARIATIONS: readonly Variation[] = [
  ...aspect("output", ["output"], [
    [OUTPUT_EXISTS, { existing: (path) => [{ path, ...OLD }] }],
    ["the output exists and is newer", { existing: (path) => [{ path, size: 5000, mtime: OLD.mtime + 2 * YEAR }] }],
    ["the output exists and is read-only", { existing: (path) => [{ path, ...OLD, mode: 0o444 }] }],
    ["the output is a copy of the input", { existing: (path, input) => [{ ...input, path }] }],
    ["the output is a symbolic link", { existing: (path) => [
      { path: `${path}.real`, ...OLD }, { path, type: "symlink", target: `${baseName(path)}.real` }] }],
    ["the output is a dangling link", { existing: (path) => [{ path, type: "symlink", target: "nowhere" }] }],
    ["the output has a second name", { existing: (path) => [
      { path, ...OLD }, { path: `${path}.twin`, type: "hardlink", target: path }] }],
    ["the output is the input", { outWord: "{in}" }, "out"],
    ["the output is -", { outWord: "-" }, "out"],
    ["the output is /dev/stdout", { outWord: "/dev/stdout" }, "out"],
  ]),
  ...aspect("channel", [], [
    ["the input is - and comes from a pipe", { inWord: "-" }, "named"],
    ["the input is - and comes from a file", { inWord: "-", isRedirected: true }, "named"],
    ["the input is /dev/stdin", { inWord: "/dev/stdin" }, "named"],
    ["the input is named twice", { isRepeated: true }, "named"],
    ["stdin is a file", { isRedirected: true }, "piped"],
  ]),
  ...aspect("product", ["product"], [["the input is two outputs in a row", { isProductDoubled: true }]]),
  ...aspect("data", ["data"], [
    ["the input is empty", { content: () => ({}) }],
    ["the input is large", { content: () => ({ size: 300_000, text: "\n" }) }],
    ["the input has exactly 64 KiB", { content: () => ({ size: 65_536 }) }],
    ["the input is one byte", { content: () => ({ text: "1" }) }],
    ["the input has a hole", { content: () => ({ hole: 262_144, text: "end\n" }) }],
    ["the input lacks its last newline", { content: (text) => ({ text: text.trimEnd() }) }, "text"],
    ["the input has CRLF", { content: (text) => ({ text: text.replaceAll("\n", "\r\n") }) }, "text"],
    ["the input has a byte-order mark", { content: (text) => ({ text: `\ufeff${text}` }) }, "text"],
    ["the input has wide characters", { content: (text) => ({ text: text.replaceAll("a", "a世ß😀") }) }, "text"],
    ["the input is not UTF-8", { content: (text) => ({ text: text.replaceAll("a", "a\udce9") }) }, "text"],
    ["the input has NUL bytes", { content: (text) => ({ text: text.replaceAll("\n", "\0") }) }, "text"],
    ["the input has a long line", { content: (text) => ({ text: text.replace("a", "a".repeat(9000)) }) }, "text"],
  ]),
  ...aspect("path", ["own"], [
    ["the paths are absolute", { spell: (path) => `{{root}}/${path}` }],
    ["the input lies in a subfolder", { parent: "deep/down" }],
    ["the paths start with ./", { spell: (path) => `./${path}` }],
    ["the paths pass through ..", { spell: (path) => `side/../${path}`, scaffold: [{ path: "side", type: "dir" }] }],
    ["the paths pass through a link", {
      spell: (path) => `via/${path}`, scaffold: [{ path: "via", type: "symlink", target: "." }] }],
    ["folders end in a slash", { spell: (path, isFolder) => (isFolder ? `${path}/` : path) }, "folder"],
  ]),
  ...aspect("metadata", [], [
    ["the input has the mode 600", { metadata: { mode: 0o600 } }],
    ["the input has the mode 777", { metadata: { mode: 0o777 } }],
    ["the input is read-only", { metadata: { mode: 0o555 } }],
    ["the input is setuid and setgid", { metadata: { mode: 0o6755 } }],
    ["the input's time has nanoseconds", { metadata: { mtime: `${DEFAULT_TIMES.mtime}.123456789` } }],
    ["the input is from 1970", { metadata: { mtime: 0 } }],
    ["the input is from 2100", { metadata: { mtime: 4_102_444_800 } }],
    ["the input has an extended attribute", { metadata: { xattrs: { "user.tag": "1" } } }],
    ...(isRoot ? [["the input is another user's", { metadata: { owner: 1234, group: 1234 } }] as [string, Setting]] : []),
  ]),
  ...aspect("name", ["own"], [
    ["the input's name has a space", { stem: "two words" }],
    ["the input's name is not ASCII", { stem: "é世界" }],
    ["the input's name is not UTF-8", { stem: "caf\udce9" }],
    ["the input's name starts with a dash", { stem: "-dash" }],
    ["the input's name starts with a dot", { stem: ".hidden" }],
    ["the input's name has several dots", { stem: "v1..2.x" }],
    ["the input's name has quotes and wildcards", { stem: `it's "a" [*]\\%s` }],
    ["the input's name has a newline", { stem: "new\nline" }],
    ["the input's name is long", { stem: "x".repeat(240) }],
  ]),
  ...aspect("link", ["own"], [
    ["the input is a symbolic link", { link: "symlink" }],
    ["the input has a second name", { link: "hardlink" }, "data"],
    ["the folder holds links", { members: [
      { path: "to-sub", type: "symlink", target: "sub" }, { path: "dangling", type: "symlink", target: "nowhere" },
      { path: "first", text: "linked\n" }, { path: "second", type: "hardlink", target: "first" }] }, "folder"],
    ["the folder holds empty and hidden things", { members: [
      { path: "empty" }, { path: "hollow", type: "dir" }, { path: ".hidden", text: "a\n" }] }, "folder"],
  ]),
  ...aspect("stdout", [], [
    ["stdout is a pipe", { stdout: "pipe" }],
    ["stdout is a new file", { stdout: "file" }],
    ["stdout is added to a file", { stdout: "end of a file" }],
  ]),
  ...aspect("surroundings", [], [
    ["the umask is 077", { umask: "077" }],
    ["the locale is C", { env: { LC_ALL: "C" } }],
    ["the options follow the operands", { areOptionsLast: true }, "operands"],
  ]),
];

export function variationNamed(condition: string): Variation | undefined {
  return VARIATIONS.find((each) => each.condition === condition);
}
