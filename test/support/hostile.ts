import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runDiff, runInject } from "../../dist/index.js";
import { compile } from "./compile.ts";
import { newFolder } from "./folders.ts";

/** Markup of every format, and what would drive a terminal or a shell. It has no slash, so a file can be called it. */
export const NAME = "=<img src=x onerror=alert(1)>&amp;]]>`|@all [a](b) $(touch PWNED)'\"\u001b[31m\u202e";
export const OUTPUT = `</script></pre><script>alert(1)</script>\u0001\n# ${NAME}`;

/** A real campaign in which the folder, the source file, its text and an argument are all hostile. */
export async function hostileInject() {
  const folder = newFolder();
  const source = join(folder, `${NAME}.c`);
  const text = `#include <stdio.h>\nvolatile int x = 7;\nint main() { printf("%d", x + 1); } // ${OUTPUT.split("\n")[0]}\n`;
  writeFileSync(source, text);
  const command = [compile(["-g", "-static", source]), NAME];
  const options = { command, function: ["main"], runs: 12, seed: 1, jobs: 1, failAbove: ["sdc=0%"] };
  return (await runInject({ ...options, cwd: folder, out: join(folder, NAME) })).dir;
}

/** A prints hostile text, and makes a file with a hostile name. */
export async function hostileDiff() {
  const folder = newFolder();
  writeFileSync(join(folder, "said"), OUTPUT);
  const builds = { a: `cat '${folder}/said'; touch -- "$1"`, b: "true" };
  for (const [name, body] of Object.entries(builds)) {
    writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`);
    chmodSync(join(folder, name), 0o755);
  }
  const options = { a: "./a", b: "./b", args: [NAME], cwd: folder, jobs: 1, out: join(folder, NAME) };
  return (await runDiff(options)).dir;
}

export function textOf(...path) {
  return readFileSync(join(...path), "utf8");
}
