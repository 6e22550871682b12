import { type Command, InvalidArgumentError } from "commander";
import { debug, replay } from "../library/replay.js";
import { runText } from "../report/run-text.js";
import { withSandboxOption } from "./arguments.js";
import { EXIT } from "./exit-codes.js";
import { log } from "./follow.js";
import { interruptSignal } from "./interrupts.js";

/** Also takes the name of the run's folder. */
function runIndex(text: string): number {
  const digits = /^(?:run_)?(\d+)\/?$/.exec(text)?.[1];
  if (digits === undefined) throw new InvalidArgumentError("It must be a run's index, counting from 0.");
  return Number(digits);
}

async function replayAndCompare(dir: string, index: number, sandbox: boolean): Promise<void> {
  const { original, replayed, held, repeatable } = await replay(dir, index, {
    sandbox,
    onLog: log,
    signal: interruptSignal(),
  });
  if (held) {
    process.stdout.write(`${runText(`run ${index}`, replayed)}The outcome held: ${replayed.outcome}.\n`);
    return;
  }
  process.stdout.write(runText(`run ${index}`, original) + runText("its replay", replayed));
  process.stdout.write(`The outcome differed: ${original.outcome}, then ${replayed.outcome}.\n`);
  if (!repeatable) log("This campaign's fault-free runs already differed, so its replays are not exact.");
  process.exitCode = EXIT.failed;
}

export function addReplayCommand(program: Command): void {
  withSandboxOption(program.command("replay"))
    .description("repeat one run, and say whether its outcome held")
    .argument("<dir>", "the campaign's folder")
    .argument("<n>", "the run's index", runIndex)
    .option("--gdb", "stop just after the flip, in gdb")
    .action(async (dir: string, index: number, { gdb, sandbox }: { gdb?: boolean; sandbox: boolean }) => {
      if (!gdb) return replayAndCompare(dir, index, sandbox);
      process.on("SIGINT", () => {}); // It is meant for gdb.
      return debug(dir, index, { sandbox, onLog: log });
    });
}
