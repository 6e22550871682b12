import { randomUUID } from "node:crypto";
import { createWriteStream, renameSync, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";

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
