import type { RecordedRun } from "../../campaign/experiment.js";
import { fileAndLine } from "../../campaign/listings.js";
import { Tally } from "../tally.js";

/** The fields of a program's fault that the report uses. Older campaigns lack `module` and `offset`. */
export interface Site {
  function: string;
  source: string;
  module?: string;
  offset?: string;
  instruction: string;
  corruption_type: string;
  register?: string;
  bit?: number;
}

const WORD_BITS = 64;

/** The outcomes of a program's runs by where the fault was. A run with several faults counts for its first. */
export class Sites {
  readonly functions = new Tally<Site>();
  readonly lines = new Tally<Site>();
  readonly instructions = new Tally<Site>();
  readonly types = new Tally();
  readonly registers = new Tally();
  readonly bits = new Tally();

  add(run: RecordedRun): void {
    const [site] = (run.record.faults ?? []) as Site[];
    if (!site || run.outcome === "ERROR") return;
    const { source, module, offset, instruction, corruption_type, register, bit } = site;
    this.functions.add(`${module} ${site.function}`, site, run);
    if (fileAndLine(source)) this.lines.add(source, site, run);
    this.instructions.add(offset ? `${module} ${offset}` : `${source} ${instruction}`, site, run);
    this.types.add(corruption_type, corruption_type, run);
    if (register !== undefined) this.registers.add(register, register, run);
    if (bit === undefined) return;
    const low = bit - (bit % (bit < WORD_BITS ? 4 : WORD_BITS));
    const range = `${low} to ${low + (bit < WORD_BITS ? 4 : WORD_BITS) - 1}`;
    this.bits.add(range, range, run);
  }
}
