import type { Reading, SuiteSettings } from "../../schemas/differential.js";
import type { Entry, Scenario, Step } from "../../schemas/scenario.js";
import { fillScript } from "./script.js";

export interface Suite extends SuiteSettings {
  scenarios: Scenario[];
  /** What it may say by mistake, for the log. */
  warnings?: string[];
}

export const PLAIN_READING: Reading = { replace: [], observables: {}, sortsLines: false, skipIf: [] };

export const ARGS = "{{args}}";
/** For a shell step. The build may have the same name, and comes first on the PATH. */
export const FEEDER = "command -p cat";
export const PLACEHOLDER = /\{\{(root|port)\}\}/g;
export type Places = Record<"root" | "port", string>;

export function expand(text: string, places: Places): string {
  return text.includes("{{") ? text.replace(PLACEHOLDER, (_, name: keyof Places) => places[name]) : text;
}

export function argvOf({ argv, isShell }: Step, { args }: Scenario): string[] {
  if (isShell) return ["sh", "-c", fillScript(argv[0] ?? "", args), "sh", ...args];
  return argv.flatMap((word) => (word === ARGS ? args : word));
}

/** It has a daemon, or it names the port for a server that it starts itself. */
export function needsPort({ steps, args, env = {}, tree }: Scenario): boolean {
  const names = (text: string | undefined): boolean => text?.includes("{{port}}") ?? false;
  return (
    steps.some(({ background, argv }) => background || argv.some(names)) ||
    [...args, ...Object.values(env)].some(names) ||
    tree.some(({ text, target }) => names(text) || names(target))
  );
}

/** 2020-01-01, with the next day for the last read. The kernel then has reason to update that. */
export const DEFAULT_TIMES = { mtime: 1_577_836_800, atime: 1_577_923_200 };
/** Where nothing else sets one. */
export const STEP_LIMIT_MS = 120_000;
export const MOST_STEPS = 100;

export function modeOf({ mode, type }: Entry): number {
  return mode ?? (type === "dir" ? 0o755 : 0o644);
}

/** Each entry after the folders above it, the tree itself first. A later entry replaces an earlier one of its path. */
export function withFolders(tree: readonly Entry[]): Entry[] {
  const entries = new Map<string, Entry>([[".", { path: ".", type: "dir" }]]);
  for (const entry of tree) {
    for (let end = entry.path.indexOf("/"); end > 0; end = entry.path.indexOf("/", end + 1)) {
      const path = entry.path.slice(0, end);
      if (!entries.has(path)) entries.set(path, { path, type: "dir" });
    }
    entries.set(entry.path, entry);
  }
  return [...entries.values()];
}

/** A hard link is made after its file. A folder is described after what is in it, as it may forbid entry. */
export function inOrder(tree: readonly Entry[]): { created: Entry[]; described: Entry[] } {
  const entries = withFolders(tree);
  const named = entries.filter(({ type }) => type !== "hardlink");
  return { created: [...named, ...entries.filter(({ type }) => type === "hardlink")], described: named.toReversed() };
}
