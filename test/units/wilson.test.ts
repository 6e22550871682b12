import fc from "fast-check";
import { expect, test } from "vitest";
import { wilsonInterval } from "../../src/stats/wilson.ts";

// Newcombe, "Two-sided confidence intervals for the single proportion", Statistics in Medicine 17 (1998).
test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
])("%i of %i is %f to %f", (successes, trials, low, high) => {
  expect(wilsonInterval(successes, trials)).toEqual({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) });
});

test("an interval holds its rate, stays within 0 to 1, and is never a point", () => {
  const property = fc.property(fc.nat(1e7), fc.nat(1e7), (successes, failures) => {
    const { low, high } = wilsonInterval(successes, successes + failures);
    const rate = successes / (successes + failures) || 0;
    return 0 <= low && low <= rate && rate <= high && high <= 1 && low < high;
  });
  fc.assert(property, { seed: 1 });
});
