import type { Command } from "commander";
import { listDiff, runDiff } from "../library/builds.js";
import type { DiffOptions } from "../suites/diff/options.js";
import { repeated, repeatedNumber } from "./arguments.js";
import {
  type ComparisonFlags,
  compareOrList,
  JUDGING,
  once,
  SCENARIOS,
  withBuildOptions,
  withComparisonOptions,
} from "./builds.js";

export function addDiffCommand(program: Command): void {
  const command = program
    .command("diff")
    .description("do the same jobs with two builds of any program, and report what differs")
    .usage("--a <program> --b <program> [options] (--explore | --record <command> | --suite <file> | -- [argument...])")
    .argument("[argument...]", "for the one scenario; with --explore, the start of every call")
    .showHelpAfterError("(the program's own options go after --)");
  withBuildOptions(command)
    .optionsGroup(SCENARIOS)
    .option("--explore", "make scenarios from the program's help and manual page")
    .option("--record <command>", "run this shell command once, and make a scenario of each call of B", once)
    .option("--save-suite <file>", "write the explored or recorded scenarios to this new TOML file", once)
    .option("--suite <file>", "scenarios, in TOML or TypeScript", once)
    .option("--input <path>", "copy this file or folder into the tree (repeatable)", repeated)
    .option("--stdin <file>", "a file for the program to read")
    .option("--env <name[=value]>", "set a variable, or pass one on (repeatable)", repeated)
    .optionsGroup(JUDGING)
    .option("--ignore <regex>", "cut what this matches out of stdout and stderr (repeatable)", repeated)
    .option("--expect-exit <code>", "a status besides 0 with which it has done its job (repeatable)", repeatedNumber)
    .option("--atime", "compare access times too");
  withComparisonOptions(command).action((args: string[], options: ComparisonFlags<DiffOptions>) =>
    compareOrList({ ...options, args }, listDiff, runDiff),
  );
}
