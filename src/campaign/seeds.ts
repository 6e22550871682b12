import { hash, randomInt } from "node:crypto";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plusFromState } from "pure-rand/generator/xoroshiro128plus";
import type { RandomGenerator } from "pure-rand/types/RandomGenerator";
import { UsageError } from "../host/errors.js";

export type Rng = RandomGenerator;

export interface SeedRange {
  least: number;
  most: number;
  /** Whose limit it is, as in "db_stress's range". */
  name: string;
}

const ANY_SEED: SeedRange = { least: 0, most: Number.MAX_SAFE_INTEGER, name: "the range of seeds" };

/** The seed is hashed first: given neighbouring seeds directly, the generator starts with neighbouring draws. */
export function rngFor(seed: number | string): Rng {
  const digest = hash("sha256", String(seed), "buffer");
  return xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => digest.readInt32LE(offset)));
}

export function pick<T>(rng: Rng, choices: readonly T[]): T {
  if (choices.length === 0) throw new RangeError("nothing to pick from");
  return choices[uniformInt(rng, 0, choices.length - 1)] as T;
}

/** The finalizer of MurmurHash3: a bijection on 32 bits, in which each input bit reaches each output bit. */
function mix(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

/**
 * As uniform as `pick`, but the choice stays the same when a few others are added or taken away. Each choice is
 * ranked by a salted hash of the integers that identify it, and the lowest wins.
 */
export function pickStably<T>(rng: Rng, choices: readonly T[], identify: (choice: T) => number[]): T {
  const salt = uniformInt(rng, 0, 2 ** 32 - 1);
  const ranks = choices.map((choice) => identify(choice).reduce((rank, part) => mix(rank ^ mix(part)), salt));
  return choices[ranks.indexOf(ranks.reduce((lowest, rank) => Math.min(lowest, rank)))] as T;
}

/** Checks that every run's seed is in range, or draws a base seed for which that holds in any range. */
export function chooseBaseSeed(given: number | undefined, runs: number, range: SeedRange = ANY_SEED): number {
  if (given === undefined) return randomInt(1, 2 ** 32 - runs);
  if (given < range.least || given > range.most - (runs - 1)) {
    throw new UsageError(
      `--seed ${given} with ${runs} runs leaves ${range.name}, ${range.least} to ${range.most}. ` +
        "Run i uses the seed plus i.",
    );
  }
  return given;
}
