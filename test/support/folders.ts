import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

// With a space and an accent, so that every test is also a test of awkward paths.
const root = mkdtempSync(join(tmpdir(), "upset tést "));
afterAll(() => rmSync(root, { recursive: true, force: true }));

export function newFolder() {
  return mkdtempSync(join(root, "f"));
}

/** A path at which there is nothing yet. */
export function newPath(name = "out") {
  return join(newFolder(), name);
}
