import type { Command } from "commander";
import type { CampaignOptions } from "../campaign/options.js";
import { runFile } from "../library/campaign-file.js";
import { withCampaignOptions } from "./arguments.js";
import { follow } from "./follow.js";

export function addRunCommand(program: Command): void {
  withCampaignOptions(program.command("run"))
    .description("run the campaign that a TOML file describes; flags override the file")
    .argument("<file>", "the campaign file")
    .action((file: string, { sandbox, ...options }: CampaignOptions) =>
      // Commander says true where the flag is absent, and that must not override the file.
      follow((hooks) => runFile(file, { ...options, ...(sandbox === false && { sandbox }), ...hooks })),
    );
}
