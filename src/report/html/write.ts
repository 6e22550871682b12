import { statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { codeOf, messageOf, UsageError } from "../../host/errors.js";
import { readPart } from "../../host/read-part.js";
import { replaceFile } from "../../host/replace-file.js";
import type { Markup } from "../markup.js";

const SQLITE = "SQLite format 3";

export function writePage(path: string, pieces: readonly Markup[]): Promise<void> {
  return replaceFile(
    path,
    pieces.map(({ source }) => source),
  );
}

/** Where a user has said. That can be a pipe or a device, and by a slip a campaign's store. */
export async function writePageAsAsked(path: string, pieces: readonly Markup[]): Promise<void> {
  try {
    const isFile = statSync(path, { throwIfNoEntry: false })?.isFile();
    if (isFile && String(readPart(path, 0, SQLITE.length)) === SQLITE) throw new UsageError(`${path} is a database`);
    await writeFile(
      path,
      pieces.map(({ source }) => source),
    );
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    throw new UsageError(`cannot write to ${path}: ${messageOf(error).split(",", 1)[0]}`);
  }
}
