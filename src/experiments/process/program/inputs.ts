import { lstatSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../../../host/errors.js";
import { isFile } from "../../../host/existing-file.js";
import type { ProgramSpec } from "./spec.js";

/** Each worker holds the inputs twice, in memory, and compares them after every run. */
const MOST_BYTES = 1024 ** 3;
const MOST_ENTRIES = 10_000;

/** The files whose content the runs depend on. It throws as soon as the inputs prove too large. */
export function filesOfInputs({ inputs, stdin, oracle }: ProgramSpec): string[] {
  const files = [stdin, oracle.module].filter((path) => path !== undefined);
  // A check with a relative path is among the inputs.
  const [checker = ""] = oracle.check?.trim().split(/\s/, 1) ?? [];
  if (checker.startsWith("/") && isFile(checker)) files.push(checker);
  let [bytes, entries] = [0, 0];
  for (const { from } of inputs) {
    const paths = [from];
    try {
      for (const path of paths) {
        const stats = path === from ? statSync(path) : lstatSync(path);
        if (stats.isDirectory()) paths.push(...readdirSync(path).map((name) => join(path, name)));
        if (stats.isFile()) files.push(path);
        bytes += stats.isFile() ? stats.size : 0;
        if (bytes > MOST_BYTES || entries + paths.length > MOST_ENTRIES) {
          throw new Error(`inputs may hold at most 1 GiB in ${MOST_ENTRIES} files. Name large ones by absolute path.`);
        }
      }
    } catch (error) {
      throw new UsageError(`--input ${from}: ${messageOf(error)}`);
    }
    entries += paths.length;
  }
  return files;
}
