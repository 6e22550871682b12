// The compute-bound programs of the benchmarks of upset inject.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { newFolder, timed } from "./measure.js";

const PROGRAM = join(newFolder(), "compute");
execFileSync("gcc", ["-O2", "-g", "-o", PROGRAM, fileURLToPath(new URL("programs/compute.c", import.meta.url)), "-lm"]);

/** The mean over about a second, started from a shell. */
export async function nativeMs(command: readonly string[], aboutMs: number): Promise<number> {
  const times = Math.ceil(1000 / aboutMs);
  return (
    (await timed("bash", ["-c", `for ((n = 0; n < ${times}; n++)); do "$@"; done`, "bash", ...command])).wallMs / times
  );
}

/** A command that takes about this long here. */
export async function commandTaking(name: string, ms: number): Promise<string[]> {
  let command = [PROGRAM, name, "200"];
  for (const aboutMs of [200, ms]) {
    const rounds = (Number(command[2]) * ms) / (await nativeMs(command, aboutMs));
    command = [PROGRAM, name, String(Math.round(rounds))];
  }
  return command;
}
