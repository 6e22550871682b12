import { setTimeout } from "node:timers/promises";
import type { WorkerNeeds } from "../../campaign/executor.js";
import type { Experiment, FinishContext, PrepareContext, Prepared, RecordedRun } from "../../campaign/experiment.js";
import type { Sharing } from "../../campaign/manifest.js";
import type { OtherBuilds } from "../../campaign/other-builds.js";
import { UsageError } from "../../host/errors.js";
import { nearMatches } from "../../host/near-matches.js";
import { plural } from "../../host/plural.js";
import type { Finding } from "../../schemas/campaign.js";
import type { Build, DiffSettings } from "../../schemas/differential.js";
import { packScenarios, unpackScenarios } from "../../schemas/packed-scenarios.js";
import type { Scenario } from "../../schemas/scenario.js";
import { idleEntries } from "./allowlist.js";
import { findCauses } from "./causes.js";
import { random, systematic } from "./combinations.js";
import { findingsOf } from "./findings.js";
import { DiffRecordBuilder } from "./record-builder.js";
import { DiffRunner } from "./runner.js";
import type { Suite } from "./scenario.js";
import { takenBySuite } from "./secrets.js";
import { type DiffShapes, type Explorer, OUTCOMES } from "./spec.js";

/** Small jobs spend most of their time asleep. In a short campaign, more workers would not repay their start. */
const WORKERS_PER_CORE = { short: 3, long: 8 };
/** An input that is newer than this would pass for one that a run has just touched. */
const SETTLING_MS = 2100;
const MOST_WARNINGS = 10;

export type Preflight = PrepareContext<DiffShapes<unknown>>;

/** Knowledge of what two builds of one program should do alike. */
export interface DiffSuite<Spec extends DiffSettings> {
  kind: string;
  module: string;
  /** There is no preflight where the scenarios are only listed. */
  load(spec: Spec, preflight?: Preflight): Suite | Promise<Suite>;
  explorer?: Explorer;
  /** Writes the scenarios to the baseline's `saveSuite`. */
  save?(
    runs: Iterable<RecordedRun<DiffShapes<unknown>>>,
    context: FinishContext<DiffShapes<unknown>>,
    findings: readonly Finding[],
  ): void;
  /** The scripts that ship with a build. */
  scriptsBeside?(path: string): Build["scripts"];
  /** Whether it will run for minutes. */
  isLong?(spec: Spec): boolean;
}

/** The suite, with only the scenarios that `--only` finds by their name and lane. */
export async function selected<Spec extends DiffSettings>(
  { load }: DiffSuite<Spec>,
  spec: Spec,
  preflight?: Preflight,
): Promise<Suite> {
  const suite = await load(spec, preflight);
  const { only = "" } = spec;
  const scenarios = suite.scenarios.filter(({ name, lane }) => `${name} ${lane}`.includes(only));
  const isEndless = spec.loop !== undefined || suite.exploration !== undefined;
  const warnings = [...(suite.warnings ?? []), ...(isEndless ? [] : idleEntries(spec.allow, suite.scenarios))];
  if (scenarios.length > 0) return { ...suite, scenarios, warnings };
  const near = nearMatches(only, new Set(suite.scenarios.flatMap(({ name, lane }) => [lane, ...name.split(/[: ]/)])));
  const hint = near.length > 0 ? `Near matches: ${near.join(", ")}` : "--list shows them.";
  throw new UsageError(`--only ${only} matches none of the ${suite.scenarios.length} scenarios. ${hint}`);
}

async function prepare<Spec extends DiffSettings>(
  source: DiffSuite<Spec>,
  spec: Spec,
  preflight: Preflight,
): Promise<Prepared<DiffShapes<Spec>>> {
  const { log, signal, secrets: asked } = preflight;
  const { scenarios, warnings = [], ...suite } = await selected(source, spec, preflight);
  for (const warning of [...new Set(warnings)].slice(0, MOST_WARNINGS)) log(`warning: ${warning}`);
  const { a, b, builds, env, repeat, cost, scale, allow, loop, keep } = spec;
  const packed = packScenarios(scenarios);
  const secrets = { ...takenBySuite(scenarios, process.env), ...asked };
  const settings = { a, b, builds, env, repeat, cost, scale, allow, loop, keep };
  const baseline = { ...suite, ...settings, secrets, scenarios: packed, plainFindings: true };
  log(`A is ${a.path}, and B is ${b.path}${suite.exploration ? "" : `; ${plural(scenarios.length, "scenario")}`}`);

  const copied = scenarios.flatMap(({ tree }) =>
    tree.filter(({ from, mtime }) => from !== undefined || typeof mtime === "string"),
  );
  const ages = copied
    .map(({ mtime = 0 }) => Date.now() - 1000 * Number(mtime))
    .filter((age) => Math.abs(age) < SETTLING_MS);
  if (ages.length > 0) await setTimeout(SETTLING_MS, undefined, { signal });

  const inputs = copied.flatMap(({ from }) => from ?? []);
  const binaries = [...new Set([...[a, b, ...builds].map(({ path }) => path), ...inputs])];
  return { baseline, binaries, repeatable: true, size: loop || suite.exploration ? undefined : scenarios.length };
}

/** The experiment that does each of a suite's jobs with two builds. */
export function differentialExperiment<Spec extends DiffSettings>(
  source: DiffSuite<Spec>,
): Experiment<DiffShapes<Spec>> {
  return {
    kind: source.kind,
    module: source.module,
    outcomes: OUTCOMES,
    // A sweep is no sample, so it has no rates.
    unrated: OUTCOMES,
    batchSize: () => 1,

    requirements: () => [],
    prepare: (spec, context) => prepare(source, spec, context),
    plan: (baseline, index, rng) => {
      if (baseline.exploration && source.explorer) return source.explorer.plan(baseline.exploration, index, rng);
      const [scenarios, { loop, loopArgs }] = [unpackScenarios(baseline.scenarios), baseline];
      if (!loop) return { scenario: scenarios[index] as Scenario };
      const isRandom = loop === "random" || index % 2 === 1;
      return { scenario: isRandom ? random(scenarios, loopArgs, rng) : systematic(scenarios, loopArgs, index / 2) };
    },

    createRunner: (context) => new DiffRunner(context, source.explorer),
    createRecordBuilder: (_spec, baseline) => new DiffRecordBuilder(baseline),
    finish: async (runs, context) => {
      const findings = findingsOf(await findCauses(runs, context), context);
      if (context.baseline.saveSuite !== undefined) source.save?.(runs, context, findings);
      return findings;
    },
  };
}

export const sharing: Sharing<DiffShapes<DiffSettings>> = {
  fingerprint: (baseline) => {
    // An input's time and owner are those of the checkout, and its content is among the binaries.
    const scenarios = unpackScenarios(baseline.scenarios).map(({ tree, ...scenario }) => ({
      ...scenario,
      tree: tree.map((entry) => (typeof entry.mtime === "string" ? entry.path : entry)),
    }));
    const exploration = baseline.exploration && { ...baseline.exploration, inputs: undefined };
    return { ...baseline, secrets: undefined, plainFindings: undefined, scenarios, exploration };
  },
};

export function workersFor<Spec extends DiffSettings>({ isLong }: DiffSuite<Spec>): WorkerNeeds<DiffShapes<Spec>> {
  return {
    perCore: (spec) => (spec.cost ? 1 : WORKERS_PER_CORE[isLong?.(spec) ? "long" : "short"]),
    keepsRoot: true,
  };
}

export function otherBuildsFor<Spec extends DiffSettings>(source: DiffSuite<Spec>): OtherBuilds<DiffShapes<Spec>> {
  const swap = (old: Build, path: string | undefined): Build =>
    path === undefined ? old : { path, scripts: { ...old.scripts, ...source.scriptsBeside?.(path) } };
  return {
    replace: (baseline, { a, b }) => {
      const replaced = [...(a === undefined ? [] : [baseline.a]), ...(b === undefined ? [] : [baseline.b])];
      return {
        baseline: { ...baseline, a: swap(baseline.a, a), b: swap(baseline.b, b) },
        unused: [...replaced, ...baseline.builds].map(({ path }) => path),
      };
    },
  };
}
