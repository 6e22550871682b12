import { Z_95 } from "./wilson.js";

/** How many runs put every rate within `margin` of the truth, at 95%. The worst case is a rate of one half. */
export function runsForMargin(margin: number): number {
  return Math.ceil((Z_95 / (2 * margin)) ** 2);
}
