import type { CampaignResult, Hooks } from "../campaign/campaign.js";
import { HostError } from "../host/errors.js";
import { ProgressDisplay } from "../report/progress.js";
import { closingText } from "../report/tables.js";
import { printable } from "../report/text.js";
import { EXIT } from "./exit-codes.js";
import { interruptSignal } from "./interrupts.js";

export function log(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

/** Runs a campaign in the terminal: progress, the closing tables, and the exit code. Ctrl-C is the usual end of an endless one. */
export async function follow(campaign: (hooks: Hooks) => Promise<CampaignResult>, isEndless = false): Promise<void> {
  const finishing = isEndless ? new AbortController() : undefined;
  const display = new ProgressDisplay(process.stderr);
  const onLog = (message: string): void => {
    display.stop();
    log(message);
  };
  let hasBegun = false;
  const onProgress: Hooks["onProgress"] = (progress) => {
    hasBegun = true;
    display.update(progress);
  };

  const { dir, summary, isComplete } = await campaign({
    signal: interruptSignal(finishing),
    finish: finishing?.signal,
    onLog,
    onProgress,
  })
    .catch((error: unknown) => {
      if (!(error instanceof HostError && hasBegun)) throw error;
      throw new HostError(`${error.message}\nFinished runs are kept. Once that is mended, upset resume goes on.`);
    })
    .finally(() => display.stop());

  process.stdout.write(closingText(summary));
  const errors = summary.outcome_counts.ERROR ?? 0;
  if (errors > 0) log(`${errors} runs ended in ERROR, a failure of the harness; runner.log gives each cause`);
  log(`results are in ${dir}`);

  if (!isComplete) {
    log("interrupted; upset resume DIR completes the campaign");
    process.exitCode = EXIT.interrupted;
  } else if (errors === summary.runs_planned || summary.findings.some(({ regression }) => regression)) {
    process.exitCode = EXIT.failed;
  }
}
