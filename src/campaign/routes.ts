// The routes of faults, and their ranking, as a store keeps them.
import { hash } from "node:crypto";
import { RANKING, type Ranking, STORED_ROUTE, type StoredRoute } from "../schemas/route.js";
import type { Store } from "./store.js";

const RANKING_NAME = "ranking";

function routeName(index: number): string {
  return `route:${index}`;
}

export function storedRoute(store: Store, index: number): StoredRoute | undefined {
  return store.attachedJson(routeName(index), STORED_ROUTE);
}

export function keepRoute(store: Store, stored: StoredRoute): void {
  store.attach(routeName(stored.route.run), JSON.stringify(stored));
}

/** The runs that have one. */
export function explainedRuns(store: Store): Set<number> {
  const prefix = routeName(0).slice(0, -1);
  return new Set(store.attachmentNames(prefix).map((name) => Number(name.slice(prefix.length))));
}

export function storedRanking(store: Store): Ranking | undefined {
  return store.attachedJson(RANKING_NAME, RANKING);
}

export function keepRanking(store: Store, ranking: Ranking): void {
  store.attach(RANKING_NAME, JSON.stringify(ranking));
}

/**
 * The counted SDCs, or the first `most`, in a random order that follows from their seeds. So a larger sample holds every
 * smaller one.
 */
export function shuffledSdcs(store: Store, most = Infinity): number[] {
  const ranks = new Map<number, string>();
  for (const { index, seed, outcome } of store.records(store.firstMissing())) {
    if (outcome === "SDC" && ranks.size < most) ranks.set(index, hash("sha256", `route ${seed}`));
  }
  return [...ranks].sort(([, a], [, b]) => (a < b ? -1 : 1)).map(([index]) => index);
}
