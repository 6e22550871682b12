import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { checkedFile } from "../../campaign/user-file.js";
import { ARGS, withFolders } from "../../experiments/differential/scenario.js";
import { messageOf, UsageError } from "../../host/errors.js";
import { readToml } from "../../host/toml.js";
import type { DiffSpec } from "../../schemas/differential.js";
import type { Entry, Scenario, Step } from "../../schemas/scenario.js";
import { entriesOfInputs } from "./inputs.js";
import { numberProblem } from "./numbers.js";
import { type CheckedSuite, SUITE_FILE } from "./suite-schema.js";

const MOST_SCENARIOS = 100_000;
const MOST_SUITE_MEBIBYTES = 64;

/** Where a run, and a reproducer, offer the build. */
export const BUILDS_FOLDER = "{{root}}/../../bin";

type Written = CheckedSuite["scenario"][number];

async function importSuite(path: string, scale: number): Promise<{ content: unknown; text: string }> {
  if (!existsSync(path)) throw new UsageError(`there is no suite ${path}`);
  try {
    const { tsImport } = await import("tsx/esm/api");
    const { default: exported } = await tsImport(pathToFileURL(path).href, import.meta.url);
    // Outside a package of modules, a default export arrives inside another.
    const suite = exported?.default ?? exported;
    return { content: typeof suite === "function" ? await suite({ scale }) : suite, text: readFileSync(path, "utf8") };
  } catch (error) {
    throw new UsageError(`cannot load the suite ${path}: ${messageOf(error)}`);
  }
}

export async function readSuite(path: string, scale: number): Promise<CheckedSuite> {
  const { content, text } = /\.[cm]?[jt]s$/.test(path)
    ? await importSuite(path, scale)
    : readToml(path, MOST_SUITE_MEBIBYTES);
  const suite = checkedFile(path, SUITE_FILE, content);
  const problem = numberProblem(
    [suite, ...suite.scenario].flatMap(({ tree }) => tree),
    text,
  );
  if (problem !== undefined) throw new UsageError(`${path}, ${problem}`);
  const count = suite.scenario.reduce(
    (sum, { matrix }) => sum + matrix.reduce((ways, axis) => ways * axis.length, 1),
    0,
  );
  if (count > MOST_SCENARIOS)
    throw new UsageError(`${path} makes ${count} scenarios, and the most is ${MOST_SCENARIOS}`);
  return suite;
}

export function wordsOf(choice: string | string[]): string[] {
  return choice === "" ? [] : [choice].flat();
}

function stepOf({ run, ...rest }: NonNullable<Written["steps"]>[number]): Step {
  return Array.isArray(run) ? { argv: run, ...rest } : { argv: [run], isShell: true, ...rest };
}

/** The builds' folder stays first on a suite's own PATH, or both sides would run the same program of the host's. */
export function keepingBuilds(env: Record<string, string>, usualPath: string): Record<string, string> {
  if (env.PATH === undefined) return env;
  const own = env.PATH.replaceAll(/\$PATH\b|\$\{PATH\}/g, () => usualPath);
  return { ...env, PATH: `${BUILDS_FOLDER}:${own}`, UPSET_PATH: `${own}:${BUILDS_FOLDER}` };
}

function treeProblem(tree: readonly Entry[]): string | undefined {
  const entries = new Map(withFolders(tree).map((entry) => [entry.path, entry]));
  for (const { path, type, target = "" } of entries.values()) {
    if (entries.get(dirname(path))?.type !== "dir") return `${path} lies under something that is not a folder`;
    const linked = entries.get(target);
    if (type === "hardlink" && (!linked || linked.type === "dir" || linked.type === "hardlink")) {
      return `the hard link ${path} must name a file of the tree`;
    }
  }
  return undefined;
}

/** An ordinary user's sandbox knows no other user or group. */
function needsRoot({ type, owner, group, acl = "", defaultAcl = "" }: Entry): boolean {
  const own = { u: process.getuid?.(), g: process.getgid?.() };
  const named = [...`${acl},${defaultAcl},u:${owner},g:${group}`.matchAll(/([ug]):(\d+)/g)];
  return type === "char" || type === "block" || named.some(([, kind, id]) => Number(id) !== own[kind as "u" | "g"]);
}

/** A suite names the host's files from its own folder. */
function located(tree: readonly Entry[], suitePath: string): Entry[] {
  return tree.map((entry) => {
    if (entry.from === undefined) return entry;
    const from = resolve(dirname(suitePath), entry.from);
    if (statSync(from, { throwIfNoEntry: false })?.isFile()) return { ...entry, from };
    throw new UsageError(`${suitePath}: the entry "${entry.path}" is "from" ${from}, and there is no such file`);
  });
}

/** One for each combination of a scenario's matrix. */
export function scenariosIn(suite: CheckedSuite, program: string, spec: DiffSpec): Scenario[] {
  const { suite: path = ".", inputs, env } = spec;
  const copied = entriesOfInputs([...inputs, ...suite.input.map((input) => resolve(dirname(path), input))]);
  const common = [...copied, ...located(suite.tree, path)];
  return suite.scenario.flatMap((written) => {
    const tree = [...common, ...located(written.tree, path)];
    const problem = treeProblem(tree);
    if (problem !== undefined) throw new UsageError(`${path}, scenario "${written.name}": ${problem}`);
    const steps = (written.steps ?? [{ run: [program, ARGS] }]).map(stepOf);
    const first = steps.find(({ background }) => !background);
    if (written.stdin !== undefined && (!first || first.stdin !== undefined)) {
      throw new UsageError(`${path}, scenario "${written.name}": "stdin" needs a first step that has none of its own`);
    }
    if (first) first.stdin ??= written.stdin;

    const picks = written.matrix.reduce<string[][]>(
      (all, axis) => all.flatMap((before) => axis.map((choice) => [...before, ...wordsOf(choice)])),
      [[]],
    );
    return picks.map((picked) => ({
      ...{ name: [written.name, ...picked].join(" "), sweep: written.name, lane: "local", tree, steps },
      ...{ args: [...picked, ...written.args], env: keepingBuilds({ ...suite.env, ...written.env }, env.PATH ?? "") },
      ...{ expectExit: written.expectExit, comparesAtime: written.atime, opaque: written.opaque },
      skip: process.getuid?.() !== 0 && tree.some(needsRoot) ? "its owners or devices need root" : undefined,
    }));
  });
}
