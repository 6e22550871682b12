import type { Architecture } from "./arch/architecture.js";
import { CAUSE } from "./arch/causes.js";

const PANIC = /^Kernel panic - not syncing/;
/** The title of any other oops, with its number. */
const OOPS = / \[#\d+\]/;
const WARNING = /^(WARNING:|BUG:|.*\bcorruption\b|rcu: INFO:|INFO: task .* blocked|Out of memory:|EXT4-fs error)/;
/** The time and the sender, where the kernel is set to print them. */
const PREFIX = /^(\[ *(\d+\.\d+|[TC]\d+)\])+ ?/;
/** `RIP: 0010:vfs_read+0x1c/0x2f0`, `EIP: vfs_read+0x1c/0x2f0`, `NIP [c0012345] vfs_read+0x1c/0x2f0` and `pc : vfs_read+0x1c/0x2f0`. */
const PC = /^(?:[RE]IP: (?:\w{4}:)?|NIP \[\w+\] |pc : )([\w.]+\+0x\w+)\//;
/** x86 puts a question mark before a frame that it only guesses, and PowerPC "(unreliable)" after it. A module's name can follow. */
const FRAME = /^(?: +|\[\w+\] \[\w+\] )([\w.]+\+0x\w+)\/0x\w+(?: \[.+\])?$/;

export interface Obituary {
  cause: string;
  /** The line that says most of why. */
  headline: string;
  /** Where it died, then the callers, as far as they were printed. */
  frames: string[];
}

export interface ConsoleReading {
  death?: Obituary;
  /** The first complaint of a kernel that went on. */
  warning?: string;
}

function framesIn(lines: readonly string[]): string[] {
  const pc = lines.map((line) => PC.exec(line)?.[1]).find(Boolean);
  const trace = lines.slice(lines.findIndex((line) => /^Call [Tt]race:/.test(line)) + 1 || lines.length);
  const end = trace.findIndex((line) => /^(Modules linked in|---\[ end|Instruction dump)/.test(line));
  const callers = trace.slice(0, end < 0 ? undefined : end).flatMap((line) => FRAME.exec(line)?.[1] ?? []);
  return pc === undefined ? callers : [pc, ...callers.slice(callers.indexOf(pc) + 1)];
}

/** The first death that a console announces. What follows it is often only its consequence. */
export function readConsole(text: string, { causesByConsole }: Pick<Architecture, "causesByConsole">): ConsoleReading {
  const lines = text.split(/\r?\n/).map((line) => line.replace(PREFIX, "").trimEnd());
  const patterns: [RegExp, string][] = [[PANIC, CAUSE.panic], ...causesByConsole, [OOPS, CAUSE.badTrap]];
  for (const [index, line] of lines.entries()) {
    const cause = patterns.find(([pattern]) => pattern.test(line))?.[1];
    if (cause) return { death: { cause, headline: line, frames: framesIn(lines.slice(index)) } };
  }
  const warning = lines.find((line) => WARNING.test(line));
  return warning === undefined ? {} : { warning };
}
