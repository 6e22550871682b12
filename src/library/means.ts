import type { Means } from "../campaign/campaign.js";
import { localLoop } from "../campaign/loop.js";
import type { HostOptions, QueueOptions } from "../campaign/options.js";
import { writeReport } from "../report/html/campaign-page.js";
import { localExecutor } from "./local-executor.js";

/** BullMQ is loaded only for a campaign that has a queue. */
export async function meansOf(options: HostOptions & QueueOptions): Promise<Means> {
  const { queue } = options;
  const means = { createExecutor: localExecutor(options), publish: writeReport };
  if (queue === undefined) return { ...means, loop: localLoop };
  const { assertReachable, queueLoop } = await import("../executors/queue/coordinator.js");
  await assertReachable(queue);
  return { ...means, loop: (parts) => queueLoop(queue, parts) };
}
