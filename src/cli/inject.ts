import { fstatSync } from "node:fs";
import type { Command } from "commander";
import type { CampaignOptions } from "../campaign/options.js";
import { runInject } from "../library/campaigns.js";
import { DEFAULT_MODEL, type InjectOptions } from "../suites/inject/options.js";
import { decimal, repeated, repeatedNumber, scientific, withCampaignOptions } from "./arguments.js";
import { withFaultOptions } from "./fault-options.js";
import { follow } from "./follow.js";
import { log } from "./log.js";

export function addInjectCommand(program: Command): void {
  const command = program
    .command("inject")
    .description("make a fault in each of many runs of any program, and count the outcomes")
    .usage("[options] -- <program> [argument...]")
    .argument("<program...>", "the program and its arguments")
    .showHelpAfterError("(the program's own options go after --)");

  command
    .optionsGroup("The program:")
    .option("--stdin <file>", "a file for it to read")
    .option("--input <path>", "copy this file or folder into each run's folder (repeatable)", repeated)
    .option("--large-inputs", "let the inputs hold more than 1 GiB or 10,000 files")
    .option("--env <name[=value]>", "set a variable, or pass one on (repeatable)", repeated)
    .option("--user <name>", "run it, and every command, as this user");
  command
    .optionsGroup("A server (these are shell commands, in which {{port}} and {{port2}} are ports):")
    .option("--drive <command>", "its client; sites are what the server executes while this runs")
    .option("--setup <command>", "runs once, and what it leaves in the folder starts every run")
    .option("--beside <command>", "runs beside it and takes no faults, as a replica does (repeatable)", repeated)
    .option("--ready <command>", "succeeds once it is ready (default: it listens on {{port}})")
    .option("--stop <command>", "stops it (default: SIGTERM)")
    .option("--verify <command>", "prints its data, after a fault-free restart")
    .option("--verify-replica <command>", "prints the data of what runs beside it");
  command
    .optionsGroup("Sites:")
    .option("--function <name>", "only this function's own instructions; * and ? are wild (repeatable)", repeated)
    .option("--within <name>", "only what runs under a call of this function (repeatable)", repeated)
    .option("--module <name>", "only this program or library (repeatable)", repeated)
    .option("--process <title>", "only a server's processes with this in their title (repeatable)", repeated);
  command.optionsGroup("Faults:");
  withFaultOptions(command, DEFAULT_MODEL).option("--faults <n>", "make this many faults in each run", decimal);
  command
    .optionsGroup("Threads and time:")
    .option("--schedules <n>", "how many orders of turns the runs draw from (default: 4)", decimal)
    .option("--real-time", "leave threads and clocks to the kernel, at the cost of exact replay");
  command
    .optionsGroup("Judging a run:")
    .option("--output <path>", "compare this file or folder too (repeatable)", repeated)
    .option("--ignore <regex>", "cut what this matches out of the output (repeatable)", repeated)
    .option("--tolerance <fraction>", "how far a number may be off, relative to its value", scientific)
    .option("--absolute-tolerance <x>", "how far any number may be off", scientific)
    .option("--expect-exit <code>", "what a fault-free run exits with (default: 0)", decimal)
    .option("--detected-exit <code>", "the program has caught an error (repeatable)", repeatedNumber)
    .option("--detected-pattern <regex>", "the same, by its stdout or stderr (repeatable)", repeated)
    .option("--check <command>", "fails if the output is wrong; it reads the program's stdout")
    .option("--oracle <module>", "a JavaScript module that judges each run")
    .option("--judge-timeout <seconds>", "the limit on the oracle, the check and the patterns", decimal);

  withCampaignOptions(command.optionsGroup("The campaign:"))
    .option("--exhaustive", "make every possible fault once")
    .option("--no-shortcuts", "run everything from start to end")
    .action((words: string[], options: Omit<InjectOptions, "command"> & CampaignOptions) => {
      const ownInput = fstatSync(0);
      if (options.stdin === undefined && (ownInput.isFile() || ownInput.isFIFO())) {
        log("warning: the program does not get upset's own stdin. To give it a file, pass --stdin.");
      }
      return follow((hooks) => runInject({ ...options, command: words, ...hooks }));
    });
}
