import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { cachedBuild } from "../../../host/build-cache.js";
import { messageOf, UsageError } from "../../../host/errors.js";
import { runProgram } from "../../../host/run-program.js";
import type { Setup } from "../../../schemas/kernel.js";
import type { Architecture } from "../arch/architecture.js";

export const NATIVE = fileURLToPath(new URL("../../../../native/kernel/", import.meta.url));

/** Breakpoints do not tell processes apart, so init lies where no workload's code does. */
const INIT_ADDRESS = "-Wl,-Ttext-segment=0x0b500000";

/** Beside probe.c. They are optimised as one, since a run calls some of their functions millions of times. */
const PLUGIN_PARTS = ["install.c", "watches.c", "restore.c", "registers.c", "icache.c", "tlb.c"];

/** `command` can name more sources than `name`.c. */
function compiled(name: string, command: string[], signal?: AbortSignal): Promise<string> {
  const files = readdirSync(NATIVE).filter((file) => /\.[ch]$/.test(file));
  const sources = files.map((file) => readFileSync(join(NATIVE, file), "utf8"));
  const build = async (output: string): Promise<void> => {
    await runProgram([...command, "-std=gnu2x", "-O2", `${name}.c`, "-o", output], NATIVE, signal).catch((error) => {
      signal?.throwIfAborted();
      throw new UsageError(`${command[0]} cannot build upset's ${name}.c:\n${messageOf(error)}`);
    });
  };
  return cachedBuild(name, [name, ...command, ...sources], build, signal);
}

/** Each is compiled on first use. A worker, which cannot write to the cache, finds it there. */
export function builtPlugin(signal?: AbortSignal): Promise<string> {
  return compiled("probe", ["gcc", "-shared", "-fPIC", "-flto", ...PLUGIN_PARTS], signal);
}

export function builtInit(
  { toolPrefix }: Architecture,
  setup: Setup | undefined,
  signal?: AbortSignal,
): Promise<string> {
  const flags = ["-static", "-no-pie", INIT_ADDRESS, ...(setup ? ["-DWITH_SETUP"] : [])];
  return compiled("init", [`${toolPrefix}gcc`, ...flags], signal);
}

export function builtWorkload(
  { toolPrefix }: Architecture,
  setup: Setup | undefined,
  signal?: AbortSignal,
): Promise<string> {
  return compiled(setup?.isLong ? "long-workload" : "workload", [`${toolPrefix}gcc`, "-static", "-s"], signal);
}
