// What the runs of each target cost, for the time that is left. One target's can cost a thousand times another's.
import type { Stage } from "../../campaign/experiment.js";
import { rngFor } from "../../campaign/seeds.js";
import type { KernelSpec } from "../../schemas/kernel.js";
import { sum } from "../../stats/sum.js";
import { isSettled, planRun } from "./plan.js";
import type { Profile } from "./spec.js";

const MOST_SAMPLED = 3000;
/** In the time of one emulated instruction, as measured by bench/kernel.ts. */
const COST = { settled: 40_000, restore: 1_000_000 };

/** Empty where the targets take turns, and so every part of the campaign is like every other. */
export function stagesOf(spec: KernelSpec, profile: Profile): Stage[] {
  const executed = COST.restore + sum(profile.norm.times);
  const rng = rngFor(0);
  let first = 0;
  return spec.targets.flatMap(({ runs }) => {
    if (runs === undefined) return [];
    const plans = Array.from({ length: Math.min(runs, MOST_SAMPLED) }, (_, i) =>
      planRun(spec, profile, first + i, rng),
    );
    first += runs;
    return { runs, cost: sum(plans.map((plan) => (isSettled(spec, plan) ? COST.settled : executed))) / plans.length };
  });
}
