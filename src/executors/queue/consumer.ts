import { setTimeout } from "node:timers/promises";
import { type Job, Worker } from "bullmq";
import type { RunPipeline } from "../../campaign/pipeline.js";
import type { Header } from "../../schemas/campaign.js";
import { addressOf, connect, explainedRefusal, orAborted } from "./connection.js";
import { batchType, encodeRun, endKey, queueName } from "./messages.js";

/** A batch whose worker has been silent for about this long goes to another. */
const LOCK_MS = 8000;
const STALLED_EVERY_MS = 2000;
const END_POLL_MS = 500;
const GOODBYE_MS = 2000;

export interface ConsumerParts {
  url: string;
  header: Header;
  pipeline: RunPipeline;
  /** How many batches run at once. */
  width: number;
  /** Why this machine's runs cannot be repeated exactly, if so. */
  whyInexact?: string;
  /** Ends the runs that are under way. */
  stop(): Promise<void>;
  signal: AbortSignal | undefined;
  log(message: string): void;
}

/** Makes the runs that the queue names until the campaign has ended, or the signal is aborted. Gives their number. */
export async function consume(parts: ConsumerParts): Promise<number> {
  const { url, header, pipeline, width, whyInexact, stop, signal, log } = parts;
  const batches = batchType(header);
  const failure = new AbortController();
  const leaving = AbortSignal.any([failure.signal, ...(signal ? [signal] : [])]);
  let made = 0;
  const serve = async ({ data }: Job): Promise<unknown[]> => {
    const indexes = batches.safeParse(data).data;
    if (!indexes) throw new Error("the job is not a list of this campaign's runs");
    const results: unknown[] = [];
    await pipeline
      .make(indexes, (run) => results.push(encodeRun({ ...run, whyInexact })))
      .catch((error: unknown) => {
        // This machine is unfit, so it leaves, and its batch goes to another.
        failure.abort(error);
        throw error;
      });
    made += results.length;
    return results;
  };

  const connection = await connect(url, log);
  const worker = new Worker(queueName(header), serve, {
    connection,
    // One more, so that the next batch is here while the last is being sent.
    concurrency: width + 1,
    lockDuration: LOCK_MS,
    stalledInterval: STALLED_EVERY_MS,
    // So that the coordinator learns of each loss.
    maxStalledCount: 0,
    runRetryDelay: END_POLL_MS,
  });
  // The connection reports its own troubles, and a lost lock costs only a repeat. A lack of rights will not pass.
  worker.on("error", (error) => /^(NOPERM|WRONGPASS|NOAUTH)/.test(error.message) && failure.abort(error));
  log(`taking runs from the queue at ${addressOf(url)}, with -j ${width}`);
  let hasEnded = false;
  try {
    while (!(await orAborted(connection.exists(endKey(header)), leaving))) {
      await setTimeout(END_POLL_MS, undefined, { signal: leaving });
    }
    hasEnded = true;
  } catch (error) {
    if (!signal?.aborted) throw explainedRefusal(url, failure.signal.reason ?? error);
  } finally {
    const closed = worker.close();
    await stop();
    await orAborted(closed, AbortSignal.timeout(GOODBYE_MS)).catch(() => void worker.disconnect().catch(() => {}));
    // A look for stalled batches makes these anew, if it comes after the coordinator has removed the queue.
    const leftovers = ["meta", "stalled-check"].map((name) => worker.toKey(name));
    if (hasEnded) await orAborted(connection.del(leftovers), AbortSignal.timeout(GOODBYE_MS)).catch(() => {});
    connection.disconnect();
  }
  return made;
}
