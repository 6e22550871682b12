import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import { Command, CommanderError } from "commander";
import { codeOf, HostError, UsageError } from "../host/errors.js";
import { OPTIMISE_LATE } from "../host/v8-flags.js";
import { addCompareCommand } from "./compare.js";
import { addDiffCommand } from "./diff.js";
import { addDoctorCommand } from "./doctor.js";
import { exactArguments } from "./exact-arguments.js";
import { EXIT } from "./exit-codes.js";
import { addExplainCommand } from "./explain.js";
import { addExportCommand } from "./export.js";
import { keepHeapSmall } from "./heap.js";
import { addInjectCommand } from "./inject.js";
import { isInterruption } from "./interrupts.js";
import { addKernelCommand } from "./kernel.js";
import { log } from "./log.js";
import { addMergeCommand } from "./merge.js";
import { addReplayCommand } from "./replay.js";
import { addReportCommand } from "./report.js";
import { addResumeCommand } from "./resume.js";
import { addRocksdbCommand } from "./rocksdb.js";
import { addRsyncCommand } from "./rsync.js";
import { addRunCommand } from "./run.js";
import { addWorkerCommand } from "./worker.js";

const { version, description } = createRequire(import.meta.url)("../../package.json");
const program = new Command("upset")
  .description(description)
  .version(version)
  .exitOverride()
  .configureOutput({ outputError: (text) => log(text.trimEnd().replace(/^error:/, "upset:")) });
const COMMANDS = [
  ...[addInjectCommand, addRocksdbCommand, addKernelCommand, addDiffCommand, addRsyncCommand, addRunCommand],
  ...[addResumeCommand, addReplayCommand, addExplainCommand, addReportCommand, addExportCommand, addCompareCommand],
  ...[addWorkerCommand, addMergeCommand, addDoctorCommand],
];
for (const add of COMMANDS) add(program);

/** Anything not listed here is a bug in upset, and keeps its stack trace. */
function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.finished : EXIT.usage;
  if (isInterruption(error)) return EXIT.interrupted;
  if (!(error instanceof UsageError || error instanceof HostError)) throw error;
  log(`upset: ${error.message}`);
  return error instanceof UsageError ? EXIT.usage : EXIT.failed;
}

function watchOutput(): void {
  // Losing the terminal, or a reader of the progress, is no reason to lose a campaign.
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error) => {
    if (codeOf(error) === "EPIPE") return; // The reader, such as `head`, has had enough.
    log(`upset: cannot write the output: ${error.message}`);
    process.exitCode = EXIT.failed;
  });
}

/** Does what this process's arguments ask, and sets its exit code. */
export async function runCommand(): Promise<void> {
  keepHeapSmall();
  for (const flag of OPTIMISE_LATE) setFlagsFromString(flag);
  watchOutput();
  try {
    await program.parseAsync(exactArguments(), { from: "user" });
  } catch (error) {
    process.exitCode = exitCodeFor(error);
  }
}
