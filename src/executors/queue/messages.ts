// All that travels through a queue: lists of run numbers one way, and the other way their results, and who is there.
import * as z from "zod";
import { campaignId } from "../../campaign/manifest.js";
import type { MadeRun } from "../../campaign/scheduler.js";
import type { Header } from "../../schemas/campaign.js";

const MOST_IN_BATCH = 1024;

export function queueName(header: Header): string {
  return `upset-${campaignId(header)}`;
}

/** It exists once every run is stored. */
export function endKey(header: Header): string {
  return `${queueName(header)}:ended`;
}

/** A hash with a `Heartbeat` for each worker. */
export function heartbeatsKey(header: Header): string {
  return `${queueName(header)}:workers`;
}

/** Text that a worker sends for the log, where it must stay on its line. */
const REMARK = z.string().transform((text) => text.replaceAll(/[\s\p{Cc}]+/gu, " ").trim());
const HEARTBEAT = z.object({ name: REMARK, beat: z.number(), left: REMARK.optional() });

/** `beat` counts up for as long as the worker lives, and `left` is why it has gone. */
export type Heartbeat = z.infer<typeof HEARTBEAT>;

export function heartbeatOf(text: string): Heartbeat | undefined {
  try {
    return HEARTBEAT.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export interface SentRun extends MadeRun {
  /** Why the machine that made it cannot repeat it exactly. */
  whyInexact?: string;
}

function runIndex({ runs }: Header): z.ZodNumber {
  return z.number().int().min(0).lt(runs);
}

export function batchType(header: Header): z.ZodType<number[]> {
  return z.array(runIndex(header)).max(MOST_IN_BATCH);
}

function staysInFolder(path: string): boolean {
  return path.split("/").every((part) => part !== "" && part !== ".." && !part.includes("\0"));
}

export function encodeRun({ files, ...run }: SentRun): unknown {
  return { ...run, files: files.map((file) => ({ ...file, data: Buffer.from(file.data).toString("base64") })) };
}

/** Decodes a batch of `encodeRun`'s. */
export function resultsType(header: Header): z.ZodType<SentRun[]> {
  const file = z.object({
    path: z.string().refine(staysInFolder, "a file's path leaves its run's folder"),
    data: z.string().transform((text) => Buffer.from(text, "base64")),
    isExecutable: z.boolean().optional(),
  });
  const run = z.object({
    index: runIndex(header),
    outcome: z.enum(header.outcomes),
    plan: z.unknown(),
    record: z.record(z.string(), z.unknown()),
    facets: z.record(z.string(), z.string()),
    files: z.array(file),
    remark: z.string().optional(),
    finding: z.string().optional(),
    whyInexact: REMARK.optional(),
  });
  return z.array(run).max(MOST_IN_BATCH) as z.ZodType<SentRun[]>;
}
