import { hash } from "node:crypto";
import type { Executor } from "./executor.js";
import type { Profiled, Shapes } from "./experiment.js";
import type { Store } from "./store.js";

const KEPT_IN_MEMORY = 8;

export function profileKey(variant: unknown): string {
  return hash("sha256", JSON.stringify(variant));
}

/** Profiles each variant once for the whole campaign, however many workers and resumes it takes. */
export class Profiles<T extends Shapes> {
  readonly #store: Store;
  readonly #executor: Executor<T>;
  readonly #recent = new Map<string, Profiled<T>>();
  /** A failure stays here, so that it is not tried again for every run. */
  readonly #unstored = new Map<string, Promise<Profiled<T>>>();

  constructor(store: Store, executor: Executor<T>) {
    this.#store = store;
    this.#executor = executor;
  }

  async of(variant: T["variant"]): Promise<Profiled<T>> {
    const key = profileKey(variant);
    const profiled = this.#recent.get(key) ?? this.#store.profile<T>(key) ?? (await this.#make(key, variant));
    this.#recent.set(key, profiled);
    const [oldest = key] = this.#recent.keys();
    if (this.#recent.size > KEPT_IN_MEMORY) this.#recent.delete(oldest);
    return profiled;
  }

  #make(key: string, variant: T["variant"]): Promise<Profiled<T>> {
    const making =
      this.#unstored.get(key) ??
      this.#executor.profile(variant).then((profiled) => {
        this.#store.addProfile(key, profiled);
        this.#unstored.delete(key);
        return profiled;
      });
    this.#unstored.set(key, making);
    return making;
  }
}
