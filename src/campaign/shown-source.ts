import { SOURCE_LISTING } from "../schemas/listings.js";
import { sourceName } from "./listings.js";
import { secretsOf, shown } from "./secrets.js";
import type { Store } from "./store.js";

export interface ShownSource {
  lines: string[];
  /** The file has changed since the binary was built, so its lines may have moved. */
  isNewer: boolean;
}

/** A file that the store has kept. Secrets are hidden line by line, so that one of several does not shift the rest. */
export function shownSource(store: Store, path: string): ShownSource | undefined {
  const source = store.attachedJson(sourceName(path), SOURCE_LISTING);
  return source && { lines: shown(source.text.split(/\r?\n/), secretsOf(store.header)), isNewer: source.isNewer };
}
