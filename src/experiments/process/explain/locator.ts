import { basename } from "node:path";
import { fileAndLine } from "../../../campaign/listings.js";
import { RUNTIME_FUNCTION, RUNTIME_MODULE } from "../../../host/c-runtime.js";
import type { Place } from "../../../schemas/program.js";
import type { RecordLayout } from "../record/builder.js";
import type { ProcessShapes } from "../run/result.js";
import { Symbolizer } from "../symbols/symbolizer.js";

/** What starts a program or a thread is no caller worth naming. */
const STARTER = /^(__libc_start_\w+|start_thread)$/;

export type Names = Pick<RecordLayout<ProcessShapes>, "nameOf" | "sourceOf">;

export interface Level {
  place: Place;
  /** The function that holds the place, and the innermost line there. */
  function: string;
  source: string;
  hasLine: boolean;
  /** Each is `function @ source`: any functions inlined at the place, then the one that holds it. */
  frames: string[];
}

export interface Located {
  /** The place, and then its callers. */
  levels: [Level, ...Level[]];
  /** How many of the first of those are in the C runtime. */
  inRuntime: number;
}

/** Nobody is going to put a check there. */
export function isRuntime({ module }: Place): boolean {
  return RUNTIME_MODULE.test(basename(module));
}

function isOfRuntime({ place, hasLine, function: name }: Level): boolean {
  return isRuntime(place) || (!hasLine && RUNTIME_FUNCTION.test(name));
}

function depthInRuntime(levels: readonly Level[]): number {
  // In a static program, it is also what has no lines below something that has, or below `exit`.
  const own = levels.findIndex(({ hasLine }) => hasLine);
  const isStatic = own > 0 && levels.slice(0, own).every(({ place }) => place.module === levels[own]?.place.module);
  if (isStatic && !isRuntime((levels[own] as Level).place)) return own;
  const outside = levels.findIndex((level) => !isOfRuntime(level));
  return outside < 0 || (own < 0 && levels.at(-1)?.function === "exit") ? levels.length : outside;
}

/** Names places as records do. */
export class Locator implements Disposable {
  readonly #symbolizer = new Symbolizer();
  readonly #names: Names;
  readonly #levels = new WeakMap<Place, Promise<Level>>();

  constructor(names: Names) {
    this.#names = names;
  }

  async locate(place: Place, callers: readonly Place[]): Promise<Located> {
    const all = await Promise.all([place, ...callers].map((each) => this.levelOf(each)));
    const start = all.findIndex((level, depth) => depth > 0 && STARTER.test(level.function));
    const levels = (start < 0 ? all : all.slice(0, start)) as Located["levels"];
    return { levels, inRuntime: depthInRuntime(levels) };
  }

  levelOf(place: Place): Promise<Level> {
    const level = this.#levels.get(place) ?? this.#resolve(place);
    this.#levels.set(place, level);
    return level;
  }

  async #resolve(place: Place): Promise<Level> {
    const known = this.#names.sourceOf?.(place);
    const frames = (await this.#symbolizer.frames(place)).map((frame) => ({
      name: frame.function ?? this.#names.nameOf(place),
      source: known ?? frame.source,
    }));
    const source = frames[0]?.source ?? "";
    return {
      ...{ place, function: frames.at(-1)?.name ?? "", source, hasLine: fileAndLine(source) !== undefined },
      frames: frames.map((frame) => `${frame.name} @ ${frame.source}`),
    };
  }

  [Symbol.dispose](): void {
    this.#symbolizer[Symbol.dispose]();
  }
}
