import type { SharedRange } from "../log-format.js";
import type { Shadow } from "./shadow.js";

/**
 * The shadow of each process. One runs at a time, so the tags of memory that several share are kept by whichever ran
 * last. That works for what they have at one address, as a parent and its children do.
 */
export class Memories {
  readonly #byProcess = new Map<number, Shadow>();
  readonly #shared = new Map<string, { range: SharedRange; users: Set<Shadow>; keeper: Shadow }>();
  #current: Shadow | undefined;

  of(process: number): Shadow | undefined {
    return this.#byProcess.get(process);
  }

  /** A child has what it shares from its `parent`. */
  add(process: number, shadow: Shadow, ranges: readonly SharedRange[] = [], parent?: Shadow): Shadow {
    this.#byProcess.set(process, shadow);
    for (const range of ranges) {
      const key = `${range.start} ${range.end}`;
      const shared = this.#shared.get(key) ?? { range, users: new Set(), keeper: parent ?? shadow };
      shared.users.add(shadow).add(parent ?? shadow);
      this.#shared.set(key, shared);
    }
    this.#current = undefined;
    return shadow;
  }

  /** Before anything is done with it. */
  use(shadow: Shadow): void {
    if (shadow === this.#current) return;
    this.#current = shadow;
    for (const shared of this.#shared.values()) {
      if (shared.keeper === shadow || !shared.users.has(shadow)) continue;
      shared.keeper.moveTo(shadow, shared.range.start, shared.range.end);
      shared.keeper = shadow;
    }
  }
}
