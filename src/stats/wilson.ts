export interface Interval {
  low: number;
  high: number;
}

export const Z_95 = 1.959963984540054;

/** The Wilson score interval of a proportion, by default at 95%. With no trials, anything is possible. */
export function wilsonInterval(successes: number, trials: number, z = Z_95): Interval {
  if (trials === 0) return { low: 0, high: 1 };
  const zSquared = z ** 2;
  const centre = (successes + zSquared / 2) / (trials + zSquared);
  const spread = Math.sqrt((successes * (trials - successes)) / trials + zSquared / 4);
  const halfWidth = (z * spread) / (trials + zSquared);
  return {
    low: successes === 0 ? 0 : centre - halfWidth,
    high: successes === trials ? 1 : centre + halfWidth,
  };
}
