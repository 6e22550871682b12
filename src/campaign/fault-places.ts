// Where a run's fault was, by the names that a report lists it under, and a comparison links to.
import { basename } from "node:path";
import type { StoredRun } from "../schemas/kinds.js";
import { fileAndLine } from "./listings.js";

export interface FaultPlace {
  /** It tells apart the functions of one name in several modules. */
  function: string;
  /** As the program has it. */
  name: string;
  module: string | undefined;
  /** `file:line`, where there is debug info. */
  line: string | undefined;
}

/** For the runs of one campaign, in their order. A run with several faults counts for its first. */
export class FaultPlaces {
  readonly #firstModules = new Map<string, string | undefined>();

  of(run: StoredRun): FaultPlace | undefined {
    if (run.outcome === "ERROR" || run.kind === "diff" || run.kind === "rsync") return undefined;
    if (run.kind === "kernel") {
      const name = run.record.faults.find((fault) => fault.function !== null)?.function;
      return name ? { function: name, name, module: undefined, line: undefined } : undefined;
    }
    const [fault] = run.record.faults;
    if (!fault) return undefined;
    const { function: name, module, source } = fault;
    if (!this.#firstModules.has(name)) this.#firstModules.set(name, module);
    const unique = this.#firstModules.get(name) === module ? name : `${name} (${basename(module ?? "")})`;
    return { function: unique, name, module, line: fileAndLine(source) && source };
  }
}
