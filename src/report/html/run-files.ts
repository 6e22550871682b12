// What a run has left in its folder, for its story.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { isRunFolder, runFolder } from "../../campaign/folder.js";
import { codeOf } from "../../host/errors.js";
import { readPart } from "../../host/read-part.js";
import type { Secrets } from "../../host/secrets.js";
import type { StoryPart } from "./common/story.js";

/** A run's folder has no more than this of what was printed. */
const KEPT_BYTES = 256 * 1024;
/** In characters. The first oops on a console is the one that tells the cause. */
const SHOWN = { ofConsoleStart: 10_000, ofEnd: 3000 };
/** For all of a page. The first runs of each group of failures can take as much again. */
const BUDGET = { characters: 24e6, folders: 10_000 };
const CONSOLE = "console.txt";
const LOG = /(^|\.)(stderr|stdout|log)$/;
const FAILED_CHECK =
  /^.*(\bassert(ion)?\b.*\bfail|\bfailed assert|panicked at|^panic: |terminate called|^ +what\(\): |kernel BUG at|stack smashing detected|^(free|malloc|realloc)\(\): |^double free).*$/gim;
const MOST_FAILED_CHECKS = 3;
const MOST_CHECK_CHARACTERS = 600;

/** Those that tell why a run failed come first. */
function rankOf(name: string): number {
  return name.endsWith("stdout") ? 1 : 0;
}

function isText(text: string): boolean {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is sought
  return (text.match(/[\0-\x08\ufffd]/g)?.length ?? 0) < text.length / 10;
}

function endOf(text: string): string {
  const end = text.slice(-SHOWN.ofEnd);
  return end.slice(end.slice(0, SHOWN.ofEnd / 2).indexOf("\n") + 1);
}

function excerpt(name: string, text: string, isCut: boolean): StoryPart {
  const whole = isCut ? `the first ${KEPT_BYTES / 1024} KiB of ${name}` : name;
  if (name !== CONSOLE) {
    return text.length > SHOWN.ofEnd ? ["log", `The end of ${whole}`, endOf(text)] : ["log", name, text];
  }
  if (text.length <= SHOWN.ofConsoleStart + SHOWN.ofEnd) return ["log", "The console", text];
  const start = text.slice(0, SHOWN.ofConsoleStart).replace(/\n.*$/, "");
  return ["log", "The start and the end of the console", `${start}\n[...]\n${endOf(text)}`];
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
    const bytes = ifReadable(() => readPart(join(folder, name), -KEPT_BYTES, KEPT_BYTES));
    if (!bytes?.length) return [];
    // Twice what is shown, so that a secret at the cut is still known for one.
    const window = name === CONSOLE ? bytes : bytes.subarray(-2 * SHOWN.ofEnd);
    const text = this.secrets.hide(window.toString().replaceAll("\r\n", "\n")).trimEnd();
    if (!isText(text)) return [];
    const shown = excerpt(name, text, bytes.length === KEPT_BYTES);
    this.#spent.characters += shown.join().length;
    const checks = /assert|panic|terminate|BUG|smashing|free|alloc/i.test(text) ? text.match(FAILED_CHECK) : undefined;
    const alarms = [...new Set(checks)].slice(0, MOST_FAILED_CHECKS);
    return [...alarms.map((line): StoryPart => ["alarm", line.trim().slice(0, MOST_CHECK_CHARACTERS)]), shown];
  }
}
