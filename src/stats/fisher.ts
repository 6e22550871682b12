function logChoose(n: number, k: number): number {
  let sum = 0;
  for (let i = 1; i <= k; i++) sum += Math.log((n - k + i) / i);
  return sum;
}

/** Fisher's exact test, one-sided: the chance of at least `hitsA` in A, were the two samples alike. */
export function fisherGreater(hitsA: number, trialsA: number, hitsB: number, trialsB: number): number {
  const hits = hitsA + hitsB;
  let p = 0;
  for (let inA = hitsA; inA <= Math.min(hits, trialsA); inA++) {
    p += Math.exp(logChoose(trialsA, inA) + logChoose(trialsB, hits - inA) - logChoose(trialsA + trialsB, hits));
  }
  return Math.min(1, p);
}
