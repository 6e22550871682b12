import { hash, randomUUID } from "node:crypto";
import { accessSync, constants, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, UsageError } from "./errors.js";

/**
 * The path of a file built once for each distinct set of `inputs`.
 * It appears only when complete, so campaigns that start together are safe.
 */
export async function cachedBuild(
  name: string,
  inputs: readonly string[],
  build: (output: string) => Promise<void>,
): Promise<string> {
  const key = hash("sha256", JSON.stringify(inputs)).slice(0, 16);
  const folder = resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "upset", key);
  const path = join(folder, name);
  if (existsSync(path)) return path;

  try {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw new UsageError(`cannot write to the build cache: ${messageOf(error)}. Set XDG_CACHE_HOME to move it.`);
  }
  const draft = join(folder, randomUUID());
  try {
    await build(draft);
    renameSync(draft, path);
    return path;
  } finally {
    rmSync(draft, { force: true });
  }
}
