import { randomUUID } from "node:crypto";
import { createWriteStream, renameSync, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { codeOf, messageOf, UsageError } from "./errors.js";

/** Writes text that may be larger than memory, so that the file is never seen half written. */
export async function replaceFile(path: string, pieces: Iterable<string>): Promise<void> {
  const draft = `${path}.${randomUUID()}.new`;
  try {
    await pipeline(pieces, createWriteStream(draft, { highWaterMark: 1024 ** 2 }));
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** A place that cannot be written to is the user's to mend. */
export function writing<R>(path: string, work: Promise<R>): Promise<R> {
  return work.catch((error: unknown) => {
    if (!/^E[A-Z]+$/.test(codeOf(error) ?? "")) throw error;
    throw new UsageError(`cannot write to ${path}: ${messageOf(error).split(",", 1)[0]}`);
  });
}
