import { readFileSync, statSync } from "node:fs";
import { parse, TomlError } from "smol-toml";
import { messageOf, UsageError } from "./errors.js";

const MOST_BYTES = 1024 ** 2;

/** Reads a user's TOML file. An error names the file, and the line where there is one. */
export function readToml(path: string): Record<string, unknown> {
  try {
    const stats = statSync(path);
    if (stats.size > MOST_BYTES || stats.isCharacterDevice()) throw new Error("it may be at most 1 MiB");
    // The decoder drops a byte-order mark. The parser would keep the CRs of a string that has several lines.
    return parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)).replaceAll("\r\n", "\n"));
  } catch (error) {
    if (error instanceof TomlError) throw new UsageError(`${path}, line ${error.line}: ${error.message.trimEnd()}`);
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
  }
}
