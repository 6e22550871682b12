import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { checkedFile } from "../../campaign/user-file.js";
import { ARGS, type Entry, type Scenario, type Step, withFolders } from "../../experiments/differential/scenario.js";
import { messageOf, UsageError } from "../../host/errors.js";
import { readToml } from "../../host/toml.js";
import { entriesOfInputs } from "./inputs.js";
import { type CheckedSuite, SUITE_FILE } from "./suite-schema.js";

const MOST_SCENARIOS = 100_000;

type Written = CheckedSuite["scenario"][number];

async function importSuite(path: string, scale: number): Promise<unknown> {
  if (!existsSync(path)) throw new UsageError(`there is no suite ${path}`);
  try {
    const { tsImport } = await import("tsx/esm/api");
    const { default: exported } = await tsImport(pathToFileURL(path).href, import.meta.url);
    // Outside a package of modules, a default export arrives inside another.
    const suite = exported?.default ?? exported;
    return typeof suite === "function" ? await suite({ scale }) : suite;
  } catch (error) {
    throw new UsageError(`cannot load the suite ${path}: ${messageOf(error)}`);
  }
}

export async function readSuite(path: string, scale: number): Promise<CheckedSuite> {
  const content = /\.[cm]?[jt]s$/.test(path) ? await importSuite(path, scale) : readToml(path);
  const suite = checkedFile(path, SUITE_FILE, content);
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

/** In a shell command, what a placeholder stands for must not be read as shell again. */
function stepOf({ run, ...rest }: NonNullable<Written["steps"]>[number]): Step {
  if (Array.isArray(run)) return { argv: run, ...rest };
  const script = run.replaceAll(ARGS, () => '"$@"').replaceAll("{{root}}", () => '"$UPSET_ROOT"');
  return { argv: ["sh", "-c", script, "sh", ARGS], ...rest };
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

/** One for each combination of a scenario's matrix. `inputs` go into every tree. */
export function scenariosIn(suite: CheckedSuite, path: string, program: string, inputs: readonly Entry[]): Scenario[] {
  const copied = [...inputs, ...entriesOfInputs(suite.input.map((input) => resolve(dirname(path), input)))];
  return suite.scenario.flatMap((written) => {
    const tree = [...copied, ...suite.tree, ...written.tree];
    const problem = treeProblem(tree);
    if (problem !== undefined) throw new UsageError(`${path}, scenario "${written.name}": ${problem}`);
    const steps = (written.steps ?? [{ run: [program, ARGS] }]).map(stepOf);
    const first = steps.find(({ background }) => !background);
    if (first) first.stdin ??= written.stdin;

    const picks = written.matrix.reduce<string[][]>(
      (all, axis) => all.flatMap((before) => axis.map((choice) => [...before, ...wordsOf(choice)])),
      [[]],
    );
    return picks.map((picked) => ({
      ...{ name: [written.name, ...picked].join(" "), sweep: written.name, lane: "local", tree, steps },
      ...{ args: [...picked, ...written.args], env: { ...suite.env, ...written.env } },
      ...{ expectExit: written.expectExit, comparesAtime: written.atime, opaque: written.opaque },
      skip: process.getuid?.() !== 0 && tree.some(needsRoot) ? "its owners or devices need root" : undefined,
    }));
  });
}
