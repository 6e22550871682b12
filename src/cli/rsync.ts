import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { type CampaignOptions, LONGEST_TIMEOUT } from "../campaign/options.js";
import { messageOf, UsageError } from "../host/errors.js";
import { listRsync, runRsync } from "../library/builds.js";
import { defaultFolder } from "../library/campaigns.js";
import { findingsText } from "../report/tables.js";
import type { RsyncOptions } from "../suites/rsync/options.js";
import { addSpelling, decimal } from "./arguments.js";
import { type ComparisonFlags, compareOrList, withComparisonOptions } from "./builds.js";

const ABDIFF_SPELLINGS = { "--rsync-a": "--a", "--rsync-b": "--b" };

const SPELLINGS_HELP = `
The flags of rsync's own abdiff work too: --rsync-a, --rsync-b, --cmd-timeout,
--log-dir and --findings.`;

interface AbdiffFlags {
  cmdTimeout?: number;
  logDir?: string;
  findings?: string;
}

function append(path: string, text: string): void {
  try {
    appendFileSync(path, text);
  } catch (error) {
    throw new UsageError(`--findings: ${messageOf(error)}`);
  }
}

export function addRsyncCommand(program: Command): void {
  const command = program
    .command("rsync")
    .description("do thousands of transfers with two builds of rsync, and report what differs")
    .option("--sweep <name>", "one sweep, several with commas, or all (default: all)")
    .option("--rrsync-a <script>", "A's rrsync (default: the one beside its rsync)")
    .option("--rrsync-b <script>", "B's rrsync")
    .option("--matrix", "mix the builds between client and server, in every way")
    .option("--root-extra", "insist on the sweeps that need root (default: as root)");

  withComparisonOptions(command).addHelpText("after", SPELLINGS_HELP);
  for (const [spelling, long] of Object.entries(ABDIFF_SPELLINGS)) addSpelling(command, spelling, long);
  command.addOption(new Option("--cmd-timeout <seconds>").argParser(decimal).hideHelp());
  for (const flag of ["--log-dir <dir>", "--findings <file>"]) command.addOption(new Option(flag).hideHelp());

  command.action(({ cmdTimeout, logDir, findings, ...options }: ComparisonFlags<RsyncOptions> & AbdiffFlags) => {
    // To abdiff, a limit of 0 is none.
    const timeout = options.timeout ?? (cmdTimeout === 0 ? LONGEST_TIMEOUT : cmdTimeout);
    const out = options.out ?? (logDir && join(logDir, defaultFolder("rsync")));
    const timelimit = options.timelimit || undefined;
    return compareOrList<RsyncOptions & CampaignOptions>(
      { ...options, timeout, timelimit, out },
      listRsync,
      async (all) => {
        if (findings !== undefined) append(findings, "");
        const result = await runRsync(all);
        if (findings !== undefined) append(findings, findingsText(result.summary));
        return result;
      },
    );
  });
}
