import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { expect, test } from "vitest";
import { rngFor } from "../../src/campaign/seeds.ts";
import { Contraster } from "../../src/stats/contrast.ts";
import { runsToTell, zFor } from "../../src/stats/difference.ts";

const [HIT, MISS] = [true, false].map((isHit) => ({ isHit, weight: 1 }));

function intervalOf(groups) {
  const contraster = new Contraster();
  for (const [count, a, b] of groups) for (let i = 0; i < count; i++) contraster.add(a, b);
  const { low, high } = contraster.contrast(zFor(1)).difference;
  return [low, high].map((end) => Number(end.toFixed(4)));
}

// Newcombe, Statistics in Medicine 17 (1998), 873-890, method 10.
test.each([
  [56, 70, 48, 80, [0.0524, 0.3339]],
  [9, 10, 3, 10, [0.1705, 0.809]],
])("%i/%i less %i/%i has the published interval", (hitsB, ofB, hitsA, ofA, expected) => {
  const ofSideA = [hitsA, ofA - hitsA].map((count, i) => [count, i === 0 ? HIT : MISS, undefined]);
  const ofSideB = [hitsB, ofB - hitsB].map((count, i) => [count, undefined, i === 0 ? HIT : MISS]);
  expect(intervalOf([...ofSideA, ...ofSideB])).toEqual(expected);
});

// Newcombe, Statistics in Medicine 17 (1998), 2635-2650, method 10.
test.each([
  [36, 12, 2, 0, [0.0569, 0.3404]],
  [20, 12, 2, 16, [0.0562, 0.3292]],
  [35, 14, 0, 1, [0.1461, 0.4175]],
  [30, 0, 0, 24, [-0.0358, 0.0358]],
  [54, 0, 0, 0, [-0.0664, 0.0664]],
])("the pairs %i, %i, %i, %i have the published interval", (both, onlyB, onlyA, neither, expected) => {
  const groups = [
    [both, HIT, HIT],
    [onlyB, MISS, HIT],
    [onlyA, HIT, MISS],
    [neither, MISS, MISS],
  ];
  expect(intervalOf(groups)).toEqual(expected);
});

test("critical values are those of the normal table", () => {
  expect([1, 5, 10].map((comparisons) => zFor(comparisons).toFixed(4))).toEqual(["1.9600", "2.5758", "2.8070"]);
});

// Chow, Shao and Wang, Sample Size Calculations in Clinical Research, section 4.2.
test("telling 65% from 85% takes the published 70 runs", () => {
  expect(runsToTell(0.2, 0.65 * 0.35, 0.85 * 0.15, zFor(1))).toBe(70);
});

/** The share of 1,000 comparisons, of five rates and four weighted counts, in which any shows a difference. */
function alarms({ runs, alike, shift = 0 }) {
  const rng = rngFor(`${runs} ${alike}`);
  const draw = (shifted) => {
    const luck = uniformFloat64(rng);
    const outcome = [0.06 + shifted, 0.2, 0.4, 0.41, 1].findIndex((bound) => luck < bound);
    return { outcome, weight: [6, 32, 64, 256][Math.floor(4 * uniformFloat64(rng) ** 2)] };
  };
  let count = 0;
  for (let trial = 0; trial < 1000; trial++) {
    const lines = Array.from({ length: 9 }, () => new Contraster());
    for (let run = 0; run < runs; run++) {
      const a = draw(0);
      const b = uniformFloat64(rng) < (alike ?? 0) ? a : draw(shift);
      for (const [number, line] of lines.entries()) {
        const seen = ({ outcome, weight }) => ({ isHit: outcome === number % 5, weight: number < 5 ? 1 : weight });
        if (alike === undefined) line.add(undefined, seen(b));
        line.add(seen(a), alike === undefined ? undefined : seen(b));
      }
    }
    count += lines.some((line) => line.contrast(zFor(9)).verdict !== "undecided");
  }
  return count / 1000;
}

test.each([
  [30, undefined],
  [300, undefined],
  [300, 0],
  [100, 0.5],
  [300, 0.9],
])(
  "with equal rates, %i runs and a share %s of pairs alike, false alarms stay within the stated chance",
  (runs, alike) => {
    expect(alarms({ runs, alike })).toBeLessThanOrEqual(0.05);
  },
);

test("the same simulation does find a real difference", () => {
  expect(alarms({ runs: 300, shift: 0.1 })).toBeGreaterThan(0.8);
});
