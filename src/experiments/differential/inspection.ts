// What a suite can ask of a worker before the campaign has a baseline.
import type { RunnerContext } from "../../campaign/experiment.js";
import type { DiffBaseline } from "../../schemas/differential.js";
import type { Entry, Scenario } from "../../schemas/scenario.js";
import type { Sample } from "./observation.js";
import type { Recording } from "./recording/recorder.js";
import { Testbed } from "./testbed.js";

/** What a testbed needs of a baseline. */
export type Setup = Pick<DiffBaseline, "a" | "b" | "env" | "cost" | "programs" | "scripts" | "reading" | "limitMs">;

export type Inspection = { setup: Setup } & (
  | { kind: "run"; side: "a" | "b"; scenario: Scenario; limitMs: number }
  | { kind: "record"; command: string; tree: Entry[] }
);

export function inspect(inspection: Inspection, context: RunnerContext): Sample | Recording {
  const { setup } = inspection;
  const testbed = new Testbed(setup, context);
  if (inspection.kind === "record") return testbed.record(inspection.command, inspection.tree);
  return testbed.perform(inspection.scenario, setup[inspection.side], inspection.limitMs);
}
