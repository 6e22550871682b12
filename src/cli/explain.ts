import { type Command, Option } from "commander";
import { UsageError } from "../host/errors.js";
import { explainCampaign, explainRun, type RankingOptions, USUAL_SAMPLE } from "../library/explain.js";
import { rankingText, routeText } from "../report/explanation.js";
import { ProgressDisplay } from "../report/progress.js";
import { decimal, withSandboxOptions } from "./arguments.js";
import { interruptSignal, isInterruption } from "./interrupts.js";
import { log } from "./log.js";
import { runIndex } from "./replay.js";

type Flags = RankingOptions & { format: "text" | "json" };

function print<T>(value: T, format: Flags["format"], textOf: (value: T) => string): void {
  process.stdout.write(format === "json" ? `${JSON.stringify(value, null, 2)}\n` : textOf(value));
}

async function explain(dir: string, index: number | undefined, { format, ...flags }: Flags): Promise<void> {
  const display = new ProgressDisplay(process.stderr);
  const options = { ...flags, onLog: log, signal: interruptSignal() };
  if (index !== undefined) {
    if (flags.sample !== undefined)
      throw new UsageError("--sample is for a whole campaign, so leave out the run's number");
    return print(await explainRun(dir, index, options), format, routeText);
  }
  const ranking = await explainCampaign(dir, { ...options, onProgress: (progress) => display.update(progress) })
    .finally(() => display.stop())
    .catch((error: unknown) => {
      if (isInterruption(error)) log("interrupted; the same command goes on from the routes that are kept");
      throw error;
    });
  print(ranking, format, rankingText);
}

export function addExplainCommand(program: Command): void {
  withSandboxOptions(program.command("explain"))
    .description("follow one run's fault to its outcome, or find where a check would catch the most SDCs")
    .argument("<dir>", "the campaign's folder")
    .argument("[n]", "the run's index; without it, all SDCs are ranked", runIndex)
    .addOption(new Option("--format <format>", "of what is printed").choices(["text", "json"]).default("text"))
    .option("--sample <n>", `follow at most this many SDCs, drawn at random (default: ${USUAL_SAMPLE})`, decimal)
    .option("-j, --jobs <n>", "follow this many at once; each keeps up to three cores busy (default: 1)", decimal)
    .option("--no-shortcuts", "follow every instruction in full")
    .action(explain);
}
