import { Store } from "../../dist/campaign/store.js";
import { subjectOf, withFinders } from "../../dist/library/explainers.js";

/** One pair of workers follows them all. */
export async function routesIn(dir, indexes, options = {}) {
  using store = Store.openToRead(dir);
  return await withFinders(store, 1, options, async ([finder]) => {
    const routes = [];
    for (const index of indexes) routes.push((await finder.explain(subjectOf(store, index))).route);
    return routes;
  });
}
