import { type Command, InvalidArgumentError } from "commander";
import { debug, type ReplayOptions, replayStored } from "../library/replay.js";
import { runText } from "../report/run-text.js";
import { isRegression, type StoredRun } from "../schemas/kinds.js";
import { withSandboxOptions } from "./arguments.js";
import { EXIT } from "./exit-codes.js";
import { interruptSignal } from "./interrupts.js";
import { log } from "./log.js";

/** Also takes the name of the run's folder. */
export function runIndex(text: string): number {
  const digits = /^(?:run_)?(\d+)\/?$/.exec(text)?.[1];
  if (digits === undefined) throw new InvalidArgumentError("It must be a run's index, counting from 0.");
  return Number(digits);
}

/** With the exit statuses of `git bisect run`. */
function judgeBuild(index: number, replayed: StoredRun): void {
  process.stdout.write(runText(`run ${index}`, replayed));
  if (isRegression(replayed)) process.exitCode = EXIT.failed;
  else if (["SKIP", "VACUOUS", "ERROR", "FLAKY", "TIMEOUT"].includes(replayed.outcome))
    process.exitCode = EXIT.untestable;
}

async function replayAndCompare(dir: string, index: number, options: ReplayOptions): Promise<void> {
  const hooks = { onLog: log, signal: interruptSignal() };
  const { original, replayed, held, repeatable } = await replayStored(dir, index, { ...options, ...hooks });
  if ((options.a ?? options.b) !== undefined) return judgeBuild(index, replayed);
  if (held) {
    process.stdout.write(`${runText(`run ${index}`, replayed)}The outcome held: ${replayed.outcome}.\n`);
    return;
  }
  process.stdout.write(runText(`run ${index}`, original) + runText("its replay", replayed));
  process.stdout.write(`The outcome differed: ${original.outcome}, then ${replayed.outcome}.\n`);
  if (!repeatable) log("A replay of this campaign is not promised to be exact.");
  process.exitCode = EXIT.failed;
}

export function addReplayCommand(program: Command): void {
  withSandboxOptions(program.command("replay"))
    .description("repeat one run, and say whether its outcome held")
    .argument("<dir>", "the campaign's folder")
    .argument("<n>", "the run's index", runIndex)
    .option("--gdb", "stop just after the fault, in gdb")
    .option("--a <program>", "with this build in place of A: exit 1 if it differs, and 125 if that cannot be told")
    .option("--b <program>", "with this build in place of B")
    .action(async (dir: string, index: number, { gdb, ...options }: ReplayOptions & { gdb?: boolean }) => {
      if (!gdb) return replayAndCompare(dir, index, options);
      process.on("SIGINT", () => {}); // It is meant for gdb.
      return debug(dir, index, { ...options, onLog: log });
    });
}
