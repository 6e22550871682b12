import { basename } from "node:path";
import type { Experiment } from "../../campaign/experiment.js";
import { type DiffSuite, differentialExperiment, type Preflight } from "../../experiments/differential/experiment.js";
import type { Suite } from "../../experiments/differential/scenario.js";
import type { DiffShapes } from "../../experiments/differential/spec.js";
import type { DiffSpec } from "../../schemas/differential.js";
import { explorer } from "./explore/plan.js";
import { exploredSuite } from "./explore/survey.js";
import { recordedSuite } from "./record/recorded-suite.js";
import { saveSuite } from "./saved-suite.js";
import { readSuite, scenariosIn, wordsOf } from "./suite-file.js";
import { type CheckedSuite, MOST_LOOP_ARGS, SUITE_FILE } from "./suite-schema.js";
import { warningsOf } from "./warnings.js";

/** What the command line gives reaches the program as it is, but for the exact spellings of placeholders. */
function suiteOf({ command }: DiffSpec): CheckedSuite {
  const suite = SUITE_FILE.parse({ scenario: [{ name: "command" }] });
  return { ...suite, scenario: suite.scenario.map((blank) => ({ ...blank, ...command })) };
}

async function writtenSuite(spec: DiffSpec): Promise<Suite> {
  const { suite: path, a, scale, ignore, loop } = spec;
  const written = path === undefined ? suiteOf(spec) : await readSuite(path, scale);
  const program = written.program ?? basename(a.path);
  const replace = [...written.ignore, ...ignore].map((pattern): [string, string] => [pattern, ""]);
  // Unless a suite says otherwise, its loop mixes the choices of its matrices.
  const choices =
    written.loopArgs.length > 0 ? written.loopArgs : written.scenario.flatMap(({ matrix }) => matrix.flat());
  const distinct = new Map(choices.map(wordsOf).map((words) => [JSON.stringify(words), words]));
  const loopArgs = [...distinct.values()].filter(({ length }) => length > 0);
  const warnings = path === undefined ? [] : warningsOf(written, loop !== undefined).map((each) => `${path}, ${each}`);
  if (loop && loopArgs.length === 0)
    warnings.push('there are no arguments to combine. A suite names them in "loop-args".');
  if (loop && loopArgs.length > MOST_LOOP_ARGS) {
    warnings.push(`only the matrices' first ${MOST_LOOP_ARGS} choices are combined. "loop-args" can name others.`);
  }
  return {
    programs: [program],
    scripts: {},
    reading: { replace, observables: {}, sortsLines: written.sortLines, skipIf: written.skipIf },
    scenarios: scenariosIn(written, program, spec),
    loopArgs: loopArgs.slice(0, MOST_LOOP_ARGS),
    warnings,
  };
}

async function load(spec: DiffSpec, preflight?: Preflight): Promise<Suite> {
  const { explore, record } = spec;
  if (!preflight || !(explore ?? record)) return writtenSuite(spec);
  const suite = await (record ? recordedSuite(spec, record, preflight) : exploredSuite(spec, preflight));
  return { ...suite, saveSuite: spec.saveSuite };
}

export const source: DiffSuite<DiffSpec> = { kind: "diff", module: import.meta.url, load, explorer, save: saveSuite };
export const experiment: Experiment<DiffShapes<DiffSpec>> = differentialExperiment(source);
