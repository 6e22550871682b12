import type { Command } from "commander";
import { UsageError } from "../host/errors.js";
import { type WorkerOptions, workOnQueue, workOnShard } from "../library/workers.js";
import { counted } from "../report/text.js";
import { withHostOptions } from "./arguments.js";
import { EXIT } from "./exit-codes.js";
import { follow } from "./follow.js";
import { interruptSignal } from "./interrupts.js";
import { log } from "./log.js";

type Flags = WorkerOptions & { queue?: string; shard?: string; out?: string };

async function work({ queue, shard, out, ...options }: Flags): Promise<void> {
  if (queue === undefined && shard !== undefined)
    return follow((hooks) => workOnShard({ ...options, shard, out, ...hooks }));
  if (queue === undefined || shard !== undefined) throw new UsageError("give either --queue or --shard");
  if (out !== undefined) throw new UsageError("--out is for --shard. With a queue, the coordinator stores the runs.");
  const signal = interruptSignal();
  const made = await workOnQueue({ ...options, queue, signal, onLog: log });
  log(`${signal.aborted ? "leaving" : "the campaign has all its runs"}; this worker made ${counted(made, "run")}`);
  if (signal.aborted) process.exitCode = EXIT.interrupted;
}

export function addWorkerCommand(program: Command): void {
  const command = program
    .command("worker")
    .description("make runs of a campaign that another machine has prepared")
    .requiredOption("--campaign <file>", "that campaign's manifest: the handout.db in its folder")
    .option("--queue <url>", "take runs from this Redis or Valkey, until the campaign has them all")
    .option("--shard <i/n>", "or make that share of them, counting from 1")
    .option("--out <dir>", "a folder for the shard (default: a new one here)");
  withHostOptions(command).action(work);
}
