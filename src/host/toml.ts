import { readFileSync, statSync } from "node:fs";
import { parse, TomlError } from "smol-toml";
import { messageOf, UsageError } from "./errors.js";
import { toBytes } from "./names.js";

export interface TomlFile {
  content: Record<string, unknown>;
  /** For what parsing loses, such as whether a number was written in octal. */
  text: string;
}

/** Reads a user's TOML file. An error names the file, and the line where there is one. */
export function readToml(path: string, mostMebibytes = 1): TomlFile {
  try {
    const stats = statSync(toBytes(path));
    if (stats.size > mostMebibytes * 1024 ** 2 || stats.isCharacterDevice())
      throw new Error(`it may be at most ${mostMebibytes} MiB`);
    // The decoder drops a byte-order mark. The parser would keep the CRs of a string that has several lines.
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(toBytes(path))).replaceAll("\r\n", "\n");
    return { content: parse(text, { integersAsBigInt: "asNeeded" }), text };
  } catch (error) {
    if (!(error instanceof TomlError)) throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
    // The rest of the message quotes the file, which can hold a secret.
    const [reason] = error.message.split("\n", 1);
    throw new UsageError(`${path}, line ${error.line}, column ${error.column}: ${reason}`);
  }
}
