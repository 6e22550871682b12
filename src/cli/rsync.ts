import { appendFileSync, mkdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { type CampaignOptions, LONGEST_TIMEOUT } from "../campaign/options.js";
import { messageOf, UsageError } from "../host/errors.js";
import { listRsync, runRsync } from "../library/builds.js";
import { defaultFolder } from "../library/campaigns.js";
import { findingsText } from "../report/tables.js";
import type { RsyncOptions } from "../suites/rsync/options.js";
import { decimal } from "./arguments.js";
import { type ComparisonFlags, compareOrList, SCENARIOS, withBuildOptions, withComparisonOptions } from "./builds.js";

/** What abdiff compares, in rsync's source tree, where no flag names a build. */
const ABDIFF_BUILDS = { a: "./rsync", b: "old_versions/rsync_3.4.1" };

const SPELLINGS_HELP = `
The flags of rsync's own abdiff work too: --rsync-a, --rsync-b, --cmd-timeout,
--log-dir and --findings.`;

interface AbdiffFlags {
  rsyncA?: string;
  rsyncB?: string;
  cmdTimeout?: number;
  logDir?: string;
  findings?: string;
}

type Flags = ComparisonFlags<RsyncOptions> & AbdiffFlags;

/** To abdiff a bare name is a file of the working folder, never a program on the PATH. */
function abdiffBuild(name: string | undefined, usual: string | undefined): string | undefined {
  const path = name ?? usual;
  return path !== undefined && statSync(path, { throwIfNoEntry: false })?.isFile() ? resolve(path) : name;
}

/** Takes each value as abdiff does. To it, a limit of 0 is none, and the sign of a seed makes no difference. */
function optionsOf({ rsyncA, rsyncB, cmdTimeout, logDir, ...flags }: Flags): ComparisonFlags<RsyncOptions> {
  const { seed, repeat, scale, timelimit } = flags;
  const usual = flags.builds === undefined ? ABDIFF_BUILDS : undefined;
  const stepLimit = cmdTimeout === undefined ? undefined : Math.min(cmdTimeout || Infinity, LONGEST_TIMEOUT);
  return {
    ...flags,
    a: flags.a ?? abdiffBuild(rsyncA, usual?.a),
    b: flags.b ?? abdiffBuild(rsyncB, usual?.b),
    out: flags.out ?? (logDir === undefined ? undefined : join(logDir, defaultFolder("rsync"))),
    timeout: flags.timeout ?? stepLimit,
    timelimit: timelimit || undefined,
    seed: seed !== undefined && seed < 0 ? -seed : seed,
    repeat: repeat === 0 ? 1 : repeat,
    scale: scale === 0 ? 1 : scale,
  };
}

function joined(text: string, earlier?: string): string {
  return earlier === undefined ? text : `${earlier},${text}`;
}

function append(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, text);
  } catch (error) {
    throw new UsageError(`--findings: ${messageOf(error)}`);
  }
}

export function addRsyncCommand(program: Command): void {
  const command = program
    .command("rsync")
    .description("do thousands of transfers with two builds of rsync, and report what differs")
    .usage("--a <program> --b <program> [options]");
  withBuildOptions(command)
    .option("--rrsync-a <script>", "A's rrsync (default: the one beside its rsync)")
    .option("--rrsync-b <script>", "B's rrsync")
    .optionsGroup(SCENARIOS)
    .option("--sweep <name>", "one sweep, several with commas, or all (default: all)", joined)
    .option("--matrix", "mix the builds between client and server, in every way")
    .option("--root-extra", "insist on the sweeps that need root (default: as root)");

  withComparisonOptions(command).addHelpText("after", SPELLINGS_HELP);
  command.addOption(new Option("--cmd-timeout <seconds>").argParser(decimal).hideHelp());
  for (const flag of ["--rsync-a <path>", "--rsync-b <path>", "--log-dir <dir>", "--findings <file>"]) {
    command.addOption(new Option(flag).hideHelp());
  }

  command.action(({ findings, ...flags }: Flags) =>
    compareOrList<RsyncOptions & CampaignOptions>(optionsOf(flags), listRsync, async (options) => {
      if (findings !== undefined) append(findings, "");
      const result = await runRsync(options);
      if (findings !== undefined) append(findings, findingsText(result.summary));
      return result;
    }),
  );
}
