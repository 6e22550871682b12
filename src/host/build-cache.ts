import { hash, randomUUID } from "node:crypto";
import { accessSync, constants, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { messageOf, UsageError } from "./errors.js";

export function cachedPath(name: string, inputs: readonly string[]): string {
  const key = hash("sha256", JSON.stringify(inputs)).slice(0, 16);
  return resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "upset", key, name);
}

/**
 * The path of a file or folder built once for each distinct set of `inputs`.
 * It appears only when complete, so campaigns that start together are safe.
 */
export async function cachedBuild(
  name: string,
  inputs: readonly string[],
  build: (output: string) => Promise<void>,
): Promise<string> {
  const path = cachedPath(name, inputs);
  const folder = dirname(path);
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
    if (!existsSync(path)) renameSync(draft, path);
    return path;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
