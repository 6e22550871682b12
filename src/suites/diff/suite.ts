import { basename } from "node:path";
import type { Experiment } from "../../campaign/experiment.js";
import { type DiffSuite, differentialExperiment } from "../../experiments/differential/experiment.js";
import type { Suite } from "../../experiments/differential/scenario.js";
import type { DiffShapes } from "../../experiments/differential/spec.js";
import { entriesOfInputs } from "./inputs.js";
import type { DiffSpec } from "./options.js";
import { readSuite, scenariosIn, wordsOf } from "./suite-file.js";
import { SUITE_FILE } from "./suite-schema.js";

async function load({ suite: path, a, scale, inputs, ignore, command }: DiffSpec): Promise<Suite> {
  const written =
    path === undefined
      ? SUITE_FILE.parse({ scenario: [{ name: "command", ...command }] })
      : await readSuite(path, scale);
  const program = written.program ?? basename(a.path);
  const replace = [...written.ignore, ...ignore].map((pattern): [string, string] => [pattern, ""]);
  // Unless a suite says otherwise, its loop mixes the choices of its matrices.
  const choices =
    written.loopArgs.length > 0 ? written.loopArgs : written.scenario.flatMap(({ matrix }) => matrix.flat());
  const loopArgs = new Map(choices.map(wordsOf).map((words) => [JSON.stringify(words), words]));
  return {
    programs: [program],
    scripts: {},
    reading: { replace, observables: {}, sortsLines: written.sortLines, skipIf: written.skipIf },
    scenarios: scenariosIn(written, path ?? ".", program, entriesOfInputs(inputs)),
    loopArgs: [...loopArgs.values()].filter(({ length }) => length > 0).slice(0, 40),
  };
}

export const source: DiffSuite<DiffSpec> = { kind: "diff", module: import.meta.url, load };
export const experiment: Experiment<DiffShapes<DiffSpec>> = differentialExperiment(source);
