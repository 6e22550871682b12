import type { Difference } from "../../schemas/differential.js";
import { median } from "../../stats/median.js";
import type { Cost } from "./observation.js";

/** A is costlier if its best run is beyond B's typical one by both of these. */
const MARGINS: Record<keyof Cost, { factor: number; amount: number }> = {
  memory: { factor: 2, amount: 32 },
  cpu: { factor: 2, amount: 250 },
  wall: { factor: 1.25, amount: 500 },
};
/** A scenario that is too short for that is repeated, until what A has lost in all its runs is no noise. */
const RATIO = { factor: 2, totalMs: 250, mostRuns: 100 };

interface Excess {
  difference: Difference;
  /** How many runs of each side it has to last through. */
  runs: number;
}

function rounded(value: number): number {
  return value < 10 ? Number(value.toFixed(1)) : Math.round(value);
}

function excessesOf(a: readonly Cost[], b: readonly Cost[]): Excess[] {
  return (Object.keys(MARGINS) as (keyof Cost)[]).flatMap((observable) => {
    const { factor, amount } = MARGINS[observable];
    const [best, typical] = [Math.min(...a.map((cost) => cost[observable])), median(b.map((cost) => cost[observable]))];
    const difference = { observable, path: null, a: rounded(best), b: rounded(typical) };
    if (best > factor * typical && best > typical + amount) return [{ difference, runs: 1 }];
    const runs = Math.ceil(RATIO.totalMs / (best - typical));
    const isSlower = observable !== "memory" && best > RATIO.factor * typical && runs <= RATIO.mostRuns;
    return isSlower ? [{ difference, runs }] : [];
  });
}

/** What these runs suggest, however few they are. */
export function suspectedCosts(a: readonly Cost[], b: readonly Cost[]): Difference[] {
  return excessesOf(a, b).map(({ difference }) => difference);
}

/** How many runs of each side would confirm all of that. 0 if there is nothing to confirm. */
export function runsToConfirm(a: readonly Cost[], b: readonly Cost[]): number {
  return Math.max(0, ...excessesOf(a, b).map(({ runs }) => runs));
}
