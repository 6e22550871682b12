import { join } from "node:path";
import { expect } from "vitest";
import { launch, ROOT } from "./upset.ts";

/** Compiles a user's program under strict TypeScript, which must find no fault, and runs it. */
export async function compileAndRun(name, cwd, ...flags) {
  const types = ["--typeRoots", join(ROOT, "node_modules/@types"), "--types", "node", "--lib", "esnext"];
  const tsc = [join(ROOT, "node_modules/.bin/tsc"), "--strict", "--module", "nodenext", ...types, ...flags];
  expect(await launch([...tsc, `${name}.mts`], { cwd }).done).toMatchObject({ status: 0, stdout: "" });
  return launch([process.execPath, `${name}.mjs`], { cwd }).done;
}
