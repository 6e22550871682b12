// What a scenario has that a cause can hang on: its options, its subcommand, or the state that it starts from.
import type { Scenario } from "../../schemas/scenario.js";
import { withFolders } from "./scenario.js";

/** The one name of each option, by each of its spellings. */
export type Synonyms = Readonly<Record<string, string>>;

const WHEN = "when ";
const SUBCOMMAND = /^[a-z][a-z-]+$/;

/** An option without its value, which often only names a place. */
export function optionOf(arg: string, synonyms: Synonyms = {}): string {
  if (!arg.startsWith("-")) return arg;
  const name = arg.replace(/=.*/s, "");
  return synonyms[name] ?? synonyms[arg.slice(0, 2)] ?? name;
}

function conditionsOf({ conditions = {} }: Scenario): string[] {
  return Object.keys(conditions).map((aspect) => WHEN + aspect);
}

export function isCondition(trait: string): boolean {
  return trait.startsWith(WHEN);
}

export function traitsOf(scenario: Scenario, synonyms?: Synonyms): string[] {
  return [...scenario.args.map((arg) => optionOf(arg, synonyms)), ...conditionsOf(scenario)];
}

/** Those traits of a shrunk scenario that others have to share, to share its cause. The names of files are none. */
export function needsOf(scenario: Scenario, synonyms?: Synonyms): string[] {
  const { args, tree } = scenario;
  const names = new Set(withFolders(tree).map(({ path }) => path.split("/").at(-1)));
  const options = args.filter((arg) => /^-[^-]|^--./.test(arg)).map((arg) => optionOf(arg, synonyms));
  const words = args.filter((arg) => !/^-|\//.test(arg) && !names.has(arg));
  const subcommand = words.filter((word) => word === args[0] && SUBCOMMAND.test(word));
  const needs = [...subcommand, ...options, ...conditionsOf(scenario)];
  return [...new Set(needs.length > 0 ? needs : words.slice(0, 1))].sort();
}
