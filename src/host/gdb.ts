import { spawnSync } from "node:child_process";
import { program, type Requirement } from "./requirements.js";

export const GDB: Requirement = program("gdb", "gdb", "replay --gdb only");

/** On this terminal. It returns when gdb does. */
export function runGdb({ name }: Requirement, args: readonly string[], commands: readonly string[]): void {
  const all = ["--quiet", ...args, ...commands.flatMap((command) => ["-ex", command])];
  const { error } = spawnSync(name, all, { stdio: "inherit" });
  if (error) throw error;
}
