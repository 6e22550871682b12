import { expect, test } from "vitest";
import { chooseBaseSeed, pick, pickStably, rngFor } from "../../src/campaign/seeds.ts";

const upTo = (count) => Array.from({ length: count }, (_, number) => number);

test("the first draws of neighbouring seeds are unrelated", () => {
  const draws = upTo(4000).map((seed) => pick(rngFor(seed), upTo(8)));
  const steps = upTo(8).map((step) => draws.filter((draw, seed) => (draws[seed + 1] - draw + 8) % 8 === step).length);
  for (const count of steps) expect(Math.abs(count - 500)).toBeLessThan(4 * Math.sqrt(500));
});

test("a stable pick is uniform, and changes only if its choice is taken away", () => {
  const choices = upTo(40).map((number) => [0x1000 + (number % 4), 1 + (number >> 2)]);
  const picks = (from) => upTo(20_000).map((seed) => pickStably(rngFor(seed), from, (choice) => choice));
  const [all, fewer] = [picks(choices), picks(choices.slice(1))];
  for (const choice of choices) {
    expect(Math.abs(all.filter((picked) => picked === choice).length - 500)).toBeLessThan(4 * Math.sqrt(500));
  }
  expect(all.filter((picked, seed) => picked !== fewer[seed] && picked !== choices[0])).toEqual([]);
});

test("a seed gives the same draws in every release, or resumed campaigns would change", () => {
  const rng = rngFor(0);
  expect(upTo(4).map(() => pick(rng, upTo(1000)))).toMatchInlineSnapshot(`
    [
      412,
      750,
      959,
      247,
    ]
  `);
});

test("every run's seed has to be in range, and 0 is a seed", () => {
  const range = { least: 1, most: 100, name: "the range" };
  expect(chooseBaseSeed(0, 5)).toBe(0);
  expect(chooseBaseSeed(96, 5, range)).toBe(96);
  expect(() => chooseBaseSeed(97, 5, range)).toThrow("1 to 100");
  expect(() => chooseBaseSeed(0, 5, range)).toThrow("1 to 100");
});
