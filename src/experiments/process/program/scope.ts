import { basename } from "node:path";
import { UsageError } from "../../../host/errors.js";
import { globOf } from "../../../host/glob.js";
import { nearMatches } from "../../../host/near-matches.js";
import { demangleNames, demangleSignatures, withoutSuffix } from "../symbols/demangle.js";
import { sharedElfFile } from "../symbols/elf.js";
import { startOf } from "../symbols/function-names.js";
import { FRAGMENT } from "../symbols/lookup.js";
import { isFile, type Place, placeKey, placeName } from "../symbols/modules.js";
import type { Facts, ScopeSettings } from "./spec.js";

interface NamedFunction {
  place: Place;
  /** Its plain name first. */
  names: string[];
  isFragment: boolean;
}

/** Where the function around a place starts: by its symbol, or in a stripped file by the unwind tables. */
function functionStart(place: Place): Place {
  const symbol = isFile(place.module) ? sharedElfFile(place.module).functionAt(place.offset) : undefined;
  return symbol ? { module: place.module, offset: symbol.offset } : startOf(place);
}

function functionsIn(module: string, withSignatures: boolean): NamedFunction[] {
  const symbols = sharedElfFile(module).functionsContaining("");
  const mangled = symbols.map(({ name }) => name);
  const names = mangled.some((name) => name.startsWith("_Z")) ? demangleNames(mangled) : mangled.map(withoutSuffix);
  const signatures = withSignatures ? demangleSignatures(mangled) : names;
  return symbols.map(({ name, offset }, index) => ({
    place: { module, offset },
    names: [names[index] ?? name, signatures[index] ?? name, name],
    isFragment: FRAGMENT.test(name),
  }));
}

function isModule(pattern: string, module: string): boolean {
  // A library is known by several names, each longer than the last: libz, libz.so.1, libz.so.1.2.13.
  const [name, wanted] = [basename(module), basename(pattern)];
  return globOf(wanted).test(name) || name.startsWith(`${wanted}.`) || name.startsWith(`${wanted}-`);
}

/** Which of the places that a run executes are wanted, by the user's names. */
export class Scope {
  /** The first instructions of the `--within` functions. */
  readonly within: Place[];
  readonly #modules: ReadonlySet<string> | undefined;
  readonly #functions: ReadonlySet<string> | undefined;
  readonly #executed: readonly Place[];
  readonly #running: ReadonlySet<string> = new Set();
  readonly #known: NamedFunction[] = [];

  /** It throws if a name matches nothing, or nothing that runs. */
  constructor(settings: ScopeSettings, executed: readonly Place[], implementations: Facts["implementations"]) {
    const { functions, within, modules } = settings;
    this.#executed = executed;
    const loaded = [...new Set(executed.map(({ module }) => module))];
    if (modules.length > 0) this.#modules = new Set(modules.flatMap((pattern) => modulesLike(pattern, loaded)));

    const patterns = [...functions, ...within];
    if (patterns.length > 0) {
      const withSignatures = patterns.some((pattern) => pattern.includes("("));
      const starts = new Map(executed.map(functionStart).map((place) => [placeKey(place), place]));
      this.#known = [
        ...loaded.filter(isFile).flatMap((module) => functionsIn(module, withSignatures)),
        ...implementations.map(({ name, place }) => ({ place, names: [name], isFragment: false })),
        ...[...starts.values()].map((place) => ({ place, names: [placeName(place)], isFragment: false })),
      ];
      this.#running = new Set(starts.keys());
    }
    const own = functions.flatMap((pattern) => this.#find("--function", pattern));
    if (functions.length > 0) this.#functions = new Set(own.map(({ place }) => placeKey(place)));
    const called = within.flatMap((pattern) => this.#find("--within", pattern));
    this.within = called.filter(({ isFragment }) => !isFragment).map(({ place }) => place);
  }

  includes(place: Place): boolean {
    if (this.#modules && !this.#modules.has(place.module)) return false;
    return !this.#functions || this.#functions.has(placeKey(functionStart(place)));
  }

  #find(flag: string, pattern: string): NamedFunction[] {
    const glob = globOf(pattern);
    const found = this.#known.filter(({ names }) => names.some((name) => glob.test(name)));
    if (found.some(({ place }) => this.#running.has(placeKey(place)))) return found;
    if (found.length > 0) {
      throw new UsageError(
        `${flag} ${pattern}: a fault-free run never executes it. Its calls may be inlined, or this input may not need it.`,
      );
    }

    const modules = [...new Set(this.#executed.map(({ module }) => module))].filter(isFile);
    const stripped = modules.filter((module) => sharedElfFile(module).isStripped).map((module) => basename(module));
    const near = nearMatches(pattern, new Set(this.#known.map(({ names }) => names[0] ?? "")));
    throw new UsageError(
      [
        `${flag} ${pattern}: the program and its libraries have no such function. It may be misspelt, or inlined everywhere.`,
        ...(near.length > 0 ? [`Near matches: ${near.join(", ")}`] : []),
        ...(stripped.length > 0
          ? [`Only exported names are known in these stripped files: ${stripped.join(", ")}`]
          : []),
      ].join("\n"),
    );
  }
}

function modulesLike(pattern: string, loaded: readonly string[]): string[] {
  const found = loaded.filter((module) => isModule(pattern, module));
  if (found.length > 0) return found;
  const names = loaded.map((module) => basename(module));
  throw new UsageError(`--module ${pattern}: a fault-free run executes no such file, only ${names.join(", ")}`);
}
