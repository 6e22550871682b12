// What a run has left in its folder, for its story.
import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { isRunFolder, runFolder } from "../../campaign/folder.js";
import { codeOf } from "../../host/errors.js";
import { readPart } from "../../host/read-part.js";
import type { Secrets } from "../../host/secrets.js";
import type { StoryPart } from "./common/story.js";

/** A run's folder has no more than this of what was printed. */
const KEPT_BYTES = 256 * 1024;
/** In characters. The first oops on a console is the one that tells the cause. */
const SHOWN = { ofConsoleStart: 10_000, ofEnd: 3000, ofEndOfData: 600 };
/** Of a log. A server can print a long account of itself after the assertion that has failed. */
const READ_BYTES = 64 * 1024;
/** For all of a page. The first runs of each group of failures can take as much again. */
const BUDGET = { characters: 24e6, folders: 10_000 };
const CONSOLE = "console.txt";
const LOG = /(^|\.)(stderr|stdout|log)$/;
const FAILED_CHECK =
  /\bassert(ion)?\b.{0,600}\bfail|\bfailed assert|' is not true$|panicked at|^panic: |terminate called|^ +what\(\): |kernel BUG at|stack smashing detected|^(free|malloc|realloc)\(\): |^double free/gim;
const MOST_FAILED_CHECKS = 3;
const MOST_CHECK_CHARACTERS = 600;

function isData(name: string): boolean {
  return name.endsWith("stdout");
}

/** Those that tell why a run failed come first. */
function rankOf(name: string): number {
  if (name === "server.log") return 0;
  return name.endsWith("stderr") ? 1 : isData(name) ? 3 : 2;
}

function failedChecks(text: string): string[] {
  const lines = new Set<string>();
  for (const { index } of text.matchAll(FAILED_CHECK)) {
    const start = Math.max(text.lastIndexOf("\n", index) + 1, index - MOST_CHECK_CHARACTERS / 2);
    const [line = ""] = text.slice(start, start + MOST_CHECK_CHARACTERS).split("\n", 1);
    if (lines.add(line.trim()).size === MOST_FAILED_CHECKS) break;
  }
  return [...lines];
}

function isText(text: string): boolean {
  const end = text.slice(-SHOWN.ofEnd);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is sought
  return (end.match(/[\0-\x08\ufffd]/g)?.length ?? 0) < end.length / 10;
}

/** It starts with a whole line, unless lines are very long. */
function endOf(text: string, length: number): string {
  const end = text.slice(-length);
  return end.slice(end.slice(0, length / 2).indexOf("\n") + 1);
}

function excerpt(name: string, text: string, isCut: boolean): StoryPart {
  if (name !== CONSOLE) {
    const length = isData(name) ? SHOWN.ofEndOfData : SHOWN.ofEnd;
    const whole = isCut ? `the first ${KEPT_BYTES / 1024} KiB of ${name}` : name;
    return text.length > length ? ["log", `The end of ${whole}`, endOf(text, length)] : ["log", name, text];
  }
  if (text.length <= SHOWN.ofConsoleStart + SHOWN.ofEnd) return ["log", "The console", text];
  const start = text.slice(0, SHOWN.ofConsoleStart).replace(/\n.*$/, "");
  return ["log", "The start and the end of the console", `${start}\n[...]\n${endOf(text, SHOWN.ofEnd)}`];
}

/** A folder that is gone, or is another user's, has nothing to show. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    return undefined;
  }
}

export class RunFiles {
  readonly #folders: Set<string>;
  readonly #spent = { characters: 0, folders: 0 };

  constructor(
    readonly dir: string,
    readonly secrets: Secrets,
  ) {
    this.#folders = new Set(readdirSync(dir).filter(isRunFolder));
  }

  /** `isExample` is for one of the first runs of its group. */
  partsOf(index: number, isExample: boolean): StoryPart[] {
    if (this.#folders.size === 0) return [];
    const folder = runFolder(this.dir, index);
    if (!this.#folders.has(basename(folder))) return [];
    const allowance = isExample ? 2 : 1;
    if (this.#spent.characters > allowance * BUDGET.characters || this.#spent.folders > allowance * BUDGET.folders) {
      return [["note", "This page has no room for what the run printed. Its folder has that."], ["files"]];
    }
    this.#spent.folders++;
    const entries = ifReadable(() => readdirSync(folder, { withFileTypes: true })) ?? [];
    const logs = entries
      .filter((entry) => entry.isFile() && (entry.name === CONSOLE || LOG.test(entry.name)))
      .map(({ name }) => name)
      .sort((a, b) => rankOf(a) - rankOf(b));
    const names = entries.map((entry) => this.secrets.hide(entry.name) + (entry.isDirectory() ? "/" : ""));
    return [...logs.flatMap((name) => this.#log(folder, name)), ["files", ...names]];
  }

  #log(folder: string, name: string): StoryPart[] {
    const path = join(folder, name);
    // More than is shown, so that a secret at the cut is still known for one.
    const length = name === CONSOLE ? KEPT_BYTES : isData(name) ? 2 * SHOWN.ofEnd : READ_BYTES;
    const file = ifReadable(() => ({ end: readPart(path, -length, length), size: statSync(path).size }));
    if (!file) return [];
    const text = this.secrets.hide(file.end.toString().replaceAll("\r\n", "\n")).trimEnd();
    if (!isText(text)) return [];
    const shown = excerpt(name, text, file.size === KEPT_BYTES);
    this.#spent.characters += shown.join().length;
    return [...failedChecks(text).map((line): StoryPart => ["alarm", line]), shown];
  }
}
