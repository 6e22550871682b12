// Writes explored or recorded scenarios as a suite file, with the files that it needs in a folder beside it.
import { hash } from "node:crypto";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { FinishContext, RecordedRun } from "../../campaign/experiment.js";
import { writeFile } from "../../experiments/differential/fixture.js";
import { ARGS } from "../../experiments/differential/scenario.js";
import { secretsIn } from "../../experiments/differential/secrets.js";
import type { DiffShapes } from "../../experiments/differential/spec.js";
import { Literal, tomlLines } from "../../experiments/differential/toml-text.js";
import { toBytes } from "../../host/names.js";
import { plural } from "../../host/plural.js";
import type { Secrets } from "../../host/secrets.js";
import type { Finding } from "../../schemas/campaign.js";
import type { Entry, Scenario, Step } from "../../schemas/scenario.js";
import { BUILDS_FOLDER } from "./suite-file.js";
import { MOST_WRITTEN_SCENARIOS, SUITE_FILE } from "./suite-schema.js";

/** Besides the examples of its findings. An exploration starts with the plainest. */
const MOST_EXPLORED = 500;
/** A longer text goes into a file. */
const MOST_TEXT = 80;
const MOST_NAME = 40;

type Run = RecordedRun<DiffShapes<unknown>>;
type Context = FinishContext<DiffShapes<unknown>>;

/** The folder beside the suite. It holds each content once, under the name of the first entry that has it. */
class SuiteFiles {
  holdsSecrets = false;
  readonly #folder: string;
  readonly #secrets: Secrets;
  readonly #names = new Map<string, string>();

  constructor(suite: string, secrets: Secrets) {
    this.#folder = suite.replace(/\.toml$/, ".files");
    this.#secrets = secrets;
  }

  /** Gives its path from the suite's folder. */
  add(entry: Entry): string {
    const key = entry.from ?? hash("sha1", toBytes(entry.text ?? ""));
    const name = this.#names.get(key) ?? this.#write(entry);
    this.#names.set(key, name);
    return `${basename(this.#folder)}/${name}`;
  }

  #write({ path, from, text = "" }: Entry): string {
    const plainName = basename(path).replaceAll(/[^\w.-]/g, "_");
    const name = `${this.#names.size + 1}-${plainName.slice(-MOST_NAME)}`;
    const stats = from === undefined ? undefined : statSync(toBytes(from));
    const bytes = from === undefined ? toBytes(text) : readFileSync(toBytes(from));
    const shown = Buffer.from(this.#secrets.hideInBytes(bytes));
    this.holdsSecrets ||= !shown.equals(bytes);
    mkdirSync(this.#folder, { recursive: true });
    writeFile(join(this.#folder, name), shown, stats !== undefined && stats.blocks * 512 < stats.size);
    return name;
  }
}

/** The user's own ids are left out, so that another user can run the suite. */
function writtenEntry(entry: Entry, files: SuiteFiles): Entry {
  const { path, type, text, hole, size, owner, group, mode } = entry;
  const isOnlyText = text !== undefined && (hole ?? size) === undefined && !text.includes("{{root}}");
  const isApart = entry.from !== undefined || (isOnlyText && (text.length > MOST_TEXT || /[\0\p{Cs}]/u.test(text)));
  return {
    ...{ ...entry, path, type: type === "file" ? undefined : type, mode: type === "symlink" ? undefined : mode },
    ...{
      owner: owner === process.getuid?.() ? undefined : owner,
      group: group === process.getgid?.() ? undefined : group,
    },
    ...(isApart && { text: undefined, from: files.add(entry) }),
  };
}

function writtenStep({ argv, isShell, cwd, stdin }: Step): unknown {
  const run = isShell ? argv[0] : argv;
  return (cwd ?? stdin) === undefined ? run : { run, cwd, stdin };
}

/** As a suite file has it. */
function writtenScenario(scenario: Scenario, program: string, files: SuiteFiles): { tree: Entry[] } {
  const { name, args, steps, expectExit, opaque, env: { UPSET_PATH: _, PATH, ...env } = {} } = scenario;
  const written = steps.map(writtenStep);
  const isUsual = JSON.stringify(written) === JSON.stringify([[program, ARGS]]);
  return {
    ...{ name, args, steps: isUsual ? undefined : written, expectExit, opaque },
    ...{ env: PATH === undefined ? env : { ...env, PATH: PATH.replace(`${BUILDS_FOLDER}:`, "") } },
    tree: scenario.tree.map((entry) => writtenEntry(entry, files)),
  };
}

/** TOML has no way to spell bytes that are not UTF-8, and a suite takes some braces for typing errors. */
function isWritable(scenario: object): boolean {
  const json = JSON.stringify({ scenario: [scenario] });
  return !/(?<!\\)(\\\\)*\\ud[c-f]/.test(json) && SUITE_FILE.safeParse(JSON.parse(json)).success;
}

/** A build that agrees with B passes all of these. */
function chosen(runs: Iterable<Run>, { baseline }: Context, findings: readonly Finding[]): number[] {
  const examples = new Set(findings.flatMap(({ examples }) => examples));
  const names = new Set<string>();
  const indexes: number[] = [];
  for (const { index, outcome, record } of runs) {
    const isSteady = ["OK", "DIFF", "ALLOW"].includes(outcome) && names.size < MOST_EXPLORED;
    const isWanted = baseline.origin === "recorded" ? outcome !== "SKIP" : isSteady || examples.has(index);
    if (!isWanted || names.has(record.scenario)) continue;
    names.add(record.scenario);
    indexes.push(index);
  }
  return indexes;
}

function inOctal({ mode, ...entry }: Entry): object {
  return { ...entry, mode: mode === undefined ? undefined : new Literal(`0o${mode.toString(8)}`) };
}

export function saveSuite(runs: Iterable<Run>, context: Context, findings: readonly Finding[]): void {
  const {
    saveSuite: path = "",
    programs: [program = ""],
    reading,
    origin,
  } = context.baseline;
  const secrets = secretsIn(context.baseline);
  mkdirSync(dirname(path), { recursive: true });
  const files = new SuiteFiles(path, secrets);
  const all = chosen(runs, context, findings).map((index) =>
    writtenScenario(context.run(index).plan.scenario, program, files),
  );
  const scenarios = all.filter(isWritable).slice(0, MOST_WRITTEN_SCENARIOS);
  if (scenarios.length === 0) {
    context.log(`warning: there is no scenario to save in ${path}`);
    return;
  }

  // What every scenario starts from is written once.
  const trees = scenarios.map(({ tree }) => new Set(tree.map((entry) => JSON.stringify(entry))));
  const isCommon = (entry: Entry): boolean => trees.every((tree) => tree.has(JSON.stringify(entry)));
  const common = new Map(scenarios[0]?.tree.filter(isCommon).map((entry) => [JSON.stringify(entry), entry]));
  const head = {
    program,
    ignore: reading.replace.map(([pattern]) => pattern),
    tree: [...common.values()].map(inOctal),
  };
  const tables = scenarios.map(({ tree, ...scenario }) => {
    const own = tree.filter((entry) => !common.has(JSON.stringify(entry)));
    return `[[scenario]]\n${tomlLines({ ...scenario, tree: own.map(inOctal) })}`;
  });
  const usage = `# Scenarios that upset ${origin}. Run them with: upset diff --a NEW --b OLD --suite THIS-FILE\n`;
  const text = [usage + tomlLines(head), ...tables].join("\n");
  writeFileSync(path, secrets.hide(text));

  const left = all.length - scenarios.length;
  context.log(`saved ${plural(scenarios.length, "scenario")} in ${path}`);
  if (left > 0) context.log(`warning: ${left} more cannot be written in TOML, as with names that are not UTF-8`);
  if (files.holdsSecrets || secrets.hide(text) !== text)
    context.log(`warning: the values of --env are hidden in ${path} or its files, so edit those places`);
}
