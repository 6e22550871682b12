export interface Interval {
  low: number;
  high: number;
}

export const Z_95 = 1.959963984540054;

/** The 95% Wilson score interval of a proportion. With no trials, anything is possible. */
export function wilsonInterval(successes: number, trials: number): Interval {
  if (trials === 0) return { low: 0, high: 1 };
  const zSquared = Z_95 ** 2;
  const centre = (successes + zSquared / 2) / (trials + zSquared);
  const spread = Math.sqrt((successes * (trials - successes)) / trials + zSquared / 4);
  const halfWidth = (Z_95 * spread) / (trials + zSquared);
  return {
    low: successes === 0 ? 0 : centre - halfWidth,
    high: successes === trials ? 1 : centre + halfWidth,
  };
}
