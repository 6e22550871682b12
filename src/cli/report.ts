import type { Command } from "commander";
import { report } from "../library/stored.js";
import { oneLine } from "../report/text.js";

export function addReportCommand(program: Command): void {
  program
    .command("report")
    .description("write a campaign's report.html anew, finished or not, and print its path")
    .argument("<dir>", "the campaign's folder")
    .option("--out <file>", "write it there instead")
    .action(async (dir: string, { out }: { out?: string }) => {
      process.stdout.write(`${oneLine(await report(dir, out))}\n`);
    });
}
