import type { Command } from "commander";
import type { MergeResult } from "../campaign/merge.js";
import { merge } from "../library/stored.js";
import { counted } from "../report/text.js";
import { EXIT } from "./exit-codes.js";
import { announce } from "./follow.js";
import { log } from "./log.js";

const NAMED_RUNS = 50;

function missingText({ count, first, shards }: MergeResult["missing"]): string {
  const named = `${first.slice(0, NAMED_RUNS).join(", ")}${count > NAMED_RUNS ? ", ..." : ""}`;
  const whose = shards.length > 0 ? ` They are of shard ${shards.slice(0, NAMED_RUNS).join(", ")}.` : "";
  return `${counted(count, "run")} missing: ${named}.${whose}`;
}

export function addMergeCommand(program: Command): void {
  program
    .command("merge")
    .description("join the shards of a campaign in a new folder")
    .argument("<dir...>", "the shards' folders")
    .requiredOption("--out <dir>", "a folder for the whole campaign")
    .action(async (dirs: string[], { out }: { out: string }) => {
      const result = await merge(dirs, out);
      announce(result);
      if (result.isComplete) return;
      log(
        result.missing.count > 0
          ? missingText(result.missing)
          : "the shards overlap, or one was stopped before it had grouped its findings",
      );
      log("upset resume DIR completes the merged campaign");
      process.exitCode = EXIT.failed;
    });
}
