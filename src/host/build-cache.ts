import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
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
  const key = createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 16);
  const folder = resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "upset", key);
  const path = join(folder, name);
  if (existsSync(path)) return path;

  const workspace = makeWorkspace(folder);
  try {
    await build(join(workspace, name));
    renameSync(join(workspace, name), path);
    return path;
  } finally {
    rmSync(workspace, { recursive: true, force: true });
  }
}

function makeWorkspace(folder: string): string {
  try {
    mkdirSync(folder, { recursive: true });
    return mkdtempSync(join(folder, "building-"));
  } catch (error) {
    throw new UsageError(`cannot write to the build cache: ${messageOf(error)}. Set XDG_CACHE_HOME to move it.`);
  }
}
