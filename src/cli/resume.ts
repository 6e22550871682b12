import type { Command } from "commander";
import type { HostOptions, QueueOptions } from "../campaign/options.js";
import { resume } from "../library/campaigns.js";
import { withQueueOption } from "./arguments.js";
import { follow } from "./follow.js";

export function addResumeCommand(program: Command): void {
  withQueueOption(program.command("resume"))
    .description("make the runs that an interrupted campaign lacks")
    .argument("<dir>", "the campaign's folder")
    .action((dir: string, options: HostOptions & QueueOptions) =>
      follow((hooks) => resume(dir, { ...options, ...hooks })),
    );
}
