// What `upset diff` and `upset rsync` share.
import { type Command, InvalidArgumentError } from "commander";
import type { CampaignResult, Hooks } from "../campaign/campaign.js";
import type { CampaignOptions } from "../campaign/options.js";
import type { ComparisonOptions, ListedScenario } from "../library/builds.js";
import { oneLine } from "../report/text.js";
import { commaSeparated, decimal, exactNumber, repeated, withPlaceOptions } from "./arguments.js";
import { follow } from "./follow.js";

export type ComparisonFlags<Options> = Options & ComparisonOptions & CampaignOptions & { list?: boolean };

/** Headings of the help, under which a command adds options of its own. */
export const [SCENARIOS, JUDGING] = ["Scenarios:", "Judging a scenario:"];

/** For a flag of which a second would otherwise drop the scenarios of the first. */
export function once(value: string, earlier?: string): string {
  if (earlier !== undefined && earlier !== value) throw new InvalidArgumentError("It can be given only once.");
  return value;
}

export function withBuildOptions(command: Command): Command {
  return command
    .optionsGroup("The builds:")
    .option("--a <program>", "the build under test")
    .option("--b <program>", "the build that it should behave as")
    .option("--builds <old,...,new>", "in place of those two: name the first bad one", commaSeparated);
}

export function withComparisonOptions(command: Command): Command {
  return withPlaceOptions(
    command
      .optionsGroup(SCENARIOS)
      .option("--only <text>", "only the scenarios whose name or lane holds this", once)
      .option("--list", "print the scenarios, and run none")
      .option("--scale <n>", "how many entries the big fixtures have (default: 2000)", decimal)
      .option("--loop", "go on with combinations of arguments, until --timelimit, --runs or Ctrl-C")
      .option("--fuzz <n>", "run this many random combinations, and nothing else", decimal)
      .optionsGroup(JUDGING)
      .option("--allow <file>", "the differences that are known and meant (repeatable)", repeated)
      .option("--repeat <n>", "runs of each side, before a difference calls for more (default: 2)", decimal)
      .option("--cost", "compare memory, CPU time and wall time too")
      .optionsGroup("The campaign:")
      .option("--runs <n>", "with --loop or --explore: how many scenarios", decimal)
      .option("--timelimit <seconds>", "start no more scenarios after this long", decimal)
      .option("--out <dir>", "a folder for the results (default: a new one here)")
      .option("--seed <n>", "for the random combinations (default: drawn, and printed)", exactNumber)
      .option("--timeout <seconds>", "the limit on each step (default: 120 for B; for A, from B's time)", decimal)
      .option("--keep", "keep what every scenario showed, not only those that differ"),
  );
}

export async function compareOrList<Options extends ComparisonOptions & CampaignOptions>(
  { list, ...options }: Options & { list?: boolean; explore?: boolean },
  listOf: (options: Options) => Promise<ListedScenario[]>,
  run: (options: Options & Hooks) => Promise<CampaignResult>,
): Promise<void> {
  if (!list) return follow((hooks) => run({ ...(options as Options), ...hooks }), options.loop || options.explore);
  const rows = (await listOf(options as Options)).map(({ name, lane, args }) => [name, lane, args.join(" ")]);
  process.stdout.write(rows.map((row) => `${row.map(oneLine).join("\t")}\n`).join(""));
}
