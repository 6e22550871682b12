import { globOf } from "../../host/glob.js";
import type { Allowance, Difference, Value } from "../../schemas/differential.js";
import type { Scenario } from "../../schemas/scenario.js";
import { isText } from "./observation.js";

/** What a loop puts before the name of the scenario that it starts from. */
const LOOP_PREFIX = /^(systematic|random):/;

export function withoutLoopPrefix(name: string): string {
  return name.replace(LOOP_PREFIX, "");
}

function fits(glob: string | undefined, text: string | null): boolean {
  return glob === undefined || globOf(glob).test(text ?? "");
}

function isFor(entry: Allowance, { name, lane, args }: Scenario): boolean {
  return (
    [name, withoutLoopPrefix(name)].some((each) => fits(entry.scenario, each)) &&
    fits(entry.lane, lane) &&
    (entry.args ?? []).every((arg) => args.includes(arg))
  );
}

/** For the log. One allowlist can serve several suites, so an entry that fits no scenario is no error. */
export function idleEntries(allow: readonly Allowance[], scenarios: readonly Scenario[]): string[] {
  return allow
    .filter((entry) => !scenarios.some((scenario) => isFor(entry, scenario)))
    .map(
      ({ reason }) =>
        `the allowlist's entry "${reason}" fits no scenario's name, lane and arguments, as --list has them`,
    );
}

function linesOf(value: Value | null): string[] {
  return value === null || value === "" ? [] : String(value).replace(/\n$/, "").split("\n");
}

/** Why a difference is excused, if it is. The lines of a text can be excused by several entries between them. */
export function excuseFor(difference: Difference, scenario: Scenario, allow: readonly Allowance[]): string | undefined {
  const candidates = allow.filter(
    (entry) =>
      entry.observable.includes(difference.observable) && fits(entry.path, difference.path) && isFor(entry, scenario),
  );
  const matches = (pattern: string | undefined, line: string): boolean =>
    pattern === undefined || new RegExp(pattern).test(line);
  if (!isText(difference.observable)) {
    const [a, b] = [String(difference.a ?? ""), String(difference.b ?? "")];
    return candidates.find((entry) => matches(entry.a, a) && matches(entry.b, b))?.reason;
  }

  // An entry that names lines of one side excuses none of the other's.
  const excuses = (["a", "b"] as const).flatMap((side) =>
    linesOf(difference[side]).map((line) =>
      candidates.find((entry) =>
        entry[side] === undefined ? (entry.a ?? entry.b) === undefined : matches(entry[side], line),
      ),
    ),
  );
  if (excuses.length === 0 || excuses.includes(undefined)) return undefined;
  return [...new Set(excuses.map((entry) => entry?.reason))].join("; ");
}
