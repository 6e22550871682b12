import type { Command } from "commander";
import type { HostOptions } from "../campaign/options.js";
import { resume } from "../library/campaigns.js";
import { withHostOptions } from "./arguments.js";
import { follow } from "./follow.js";

export function addResumeCommand(program: Command): void {
  withHostOptions(program.command("resume"))
    .description("make the runs that an interrupted campaign lacks")
    .argument("<dir>", "the campaign's folder")
    .option("--workdir <dir>", "run on this folder's file system, not in memory")
    .action((dir: string, options: HostOptions) => follow((hooks) => resume(dir, { ...options, ...hooks })));
}
