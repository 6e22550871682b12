// Where a value in one log differs from the same value in the other. Each starts at a word.

/** One bit for each byte, of at most 32. */
export function wrongBytes(mine: Int32Array, from: number, theirs: Int32Array, to: number, bytes: number): number {
  let wrong = 0;
  for (let word = 0; word << 2 < bytes; word++) {
    const bits = (mine[from + word] as number) ^ (theirs[to + word] as number);
    // Sets the top bit of each byte that is not 0, and then gathers the four.
    const tops = (((bits & 0x7f7f7f7f) + 0x7f7f7f7f) | bits) & 0x80808080;
    wrong |= (Math.imul(tops, 0x00204081) >>> 28) << (word << 2);
  }
  return wrong;
}

/** One bit for each of at most 31 words. */
export function differencesIn(mine: Int32Array, from: number, theirs: Int32Array, to: number, words: number): number {
  let wrong = 0;
  for (let word = words - 1; word >= 0; word--) {
    const bits = (mine[from + word] as number) ^ (theirs[to + word] as number);
    wrong = (wrong << 1) | ((bits | (0 - bits)) >>> 31);
  }
  return wrong;
}

/**
 * Sets both bits of each pair that has one. Whether the error in a double has reached its upper half is a matter of
 * chance, and the shortcut would have to learn every combination.
 */
export function inPairs(words: number): number {
  return 3 * ((words | (words >> 1)) & 0x5555);
}
