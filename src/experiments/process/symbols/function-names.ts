import type { Memory } from "../tracer/memory.js";
import { demangleNames } from "./demangle.js";
import { sharedElfFile } from "./elf.js";
import { isFile, type ModuleMap, type Place, placeName } from "./modules.js";

function startOf(place: Place): Place {
  const start = isFile(place.module) ? sharedElfFile(place.module).functionStart(place.offset) : undefined;
  return { module: place.module, offset: start ?? place.offset };
}

/**
 * Names the function around a place from the binaries alone, so that what a campaign samples does not depend on
 * which debug packages are installed.
 */
export class FunctionNames {
  /** A stripped libc has no symbol for the memcpy that really runs, but its callers' import slots point to it. */
  readonly #implementations = new Map<string, string>();

  /** The process must have bound its imports already, as with LD_BIND_NOW. */
  constructor(modules: ModuleMap, memory: Memory) {
    const files = modules.files.map(({ path, base }) => ({ elf: sharedElfFile(path), base }));
    const indirect = new Set(files.flatMap(({ elf }) => elf.indirectFunctions().map(({ name }) => name)));
    for (const { elf, base } of files) {
      for (const { name, slot } of elf.imports().filter((entry) => indirect.has(entry.name))) {
        const key = placeName(startOf(modules.placeOf(memory.readAddress(base + slot))));
        const known = this.#implementations.get(key);
        if (known === undefined || name.length < known.length) this.#implementations.set(key, name);
      }
    }
  }

  /** A function with no symbol is named by its module and start, as in `libz.so.1+0x4a20`. */
  of(places: readonly Place[]): string[] {
    const symbols = places.map(({ module, offset }) =>
      isFile(module) ? sharedElfFile(module).functionAt(offset)?.name : undefined,
    );
    const demangled = demangleNames(symbols.map((symbol) => symbol ?? ""));
    return places.map((place, index) => demangled[index] || this.#withoutSymbol(place));
  }

  #withoutSymbol(place: Place): string {
    const start = placeName(startOf(place));
    return this.#implementations.get(start) ?? start;
  }
}
