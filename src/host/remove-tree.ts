import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";

/** Whatever a run has left: it can take away its own rights, and nest folders deeper than any path. */
export function removeTree(path: string): void {
  try {
    // A target that is still dying can be writing there.
    rmSync(path, { recursive: true, force: true, maxRetries: 5, retryDelay: 20 });
  } catch {
    spawnSync("sh", ["-c", 'chmod -R u+rwx "$1"; rm -rf "$1"', "sh", path]);
  }
}
