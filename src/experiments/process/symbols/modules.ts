import { basename } from "node:path";
import { hex } from "../../../host/hex.js";
import { mapsText, parseMaps } from "../tracer/maps.js";

/** An address that means the same in every run. */
export interface Place {
  /** The path of the program or library; for code outside any file, a name in brackets. */
  module: string;
  offset: number;
}

export interface Module {
  path: string;
  base: number;
  end: number;
}

export const NO_MODULE = "[memory]";

export function isFile(module: string): boolean {
  return module.startsWith("/");
}

export function placeKey({ module, offset }: Place): string {
  return `${offset} ${module}`;
}

export function placeName({ module, offset }: Place): string {
  return `${basename(module)}+${hex(offset)}`;
}

/** The mapped files that hold code, from the text of /proc/PID/maps. */
export function parseModules(maps: string): Module[] {
  const modules = new Map<string, Module>();
  for (const { end, permissions, path, base } of parseMaps(maps)) {
    if (base === undefined || !permissions.includes("x") || path === "" || path === "[vsyscall]") continue;
    modules.set(`${base} ${path}`, { path, base, end });
  }
  return [...modules.values()];
}

/** Where a live process has its code. It looks again for what it does not know, as libraries can come later. */
export class ModuleMap {
  readonly #pid: number;
  #modules: Module[] = [];

  constructor(pid: number) {
    this.#pid = pid;
    this.#read();
  }

  get files(): Module[] {
    return this.#modules.filter(({ path }) => isFile(path));
  }

  placeOf(address: number): Place {
    const module = this.#find(({ base, end }) => address >= base && address < end);
    return module ? { module: module.path, offset: address - module.base } : { module: NO_MODULE, offset: address };
  }

  addressOf(place: Place): number {
    const module = this.#find(({ path }) => path === place.module);
    if (!module) throw new Error(`the target has not loaded ${place.module}`);
    return module.base + place.offset;
  }

  #find(wanted: (module: Module) => boolean): Module | undefined {
    return this.#modules.find(wanted) ?? this.#read().find(wanted);
  }

  #read(): Module[] {
    this.#modules = parseModules(mapsText(this.#pid));
    return this.#modules;
  }
}
