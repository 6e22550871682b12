import type * as z from "zod";
import { flagCase, listOf, TEXT } from "../../campaign/option-types.js";
import { MOST_PORTS, portsIn } from "../../experiments/process/server/placeholders.js";
import { UsageError } from "../../host/errors.js";
import type { ServerSpec } from "../../schemas/inject.js";

/** All but `process` are shell commands, in which `{{port}}`, `{{port2}}` and so on stand for ports. */
export interface ServerOptions {
  /** The client. With it, the program is a server, and sites are what that executes while this runs. */
  drive?: string;
  /** Runs once. What it leaves in the folder is the start of every run. */
  setup?: string;
  /** Each runs beside the server, and takes no faults. */
  beside?: string[];
  /** Tried until it succeeds. By default, the server is ready when it listens on `{{port}}`. */
  ready?: string;
  /** By default, the server gets SIGTERM. */
  stop?: string;
  /** Prints the data of a fault-free restart of the server. */
  verify?: string;
  /** Prints the data of what runs beside it, once the server has ended. */
  verifyReplica?: string;
  /** Only the processes whose titles hold one of these names or globs. */
  process?: string[];
}

export const SERVER_OPTIONS = {
  drive: TEXT.optional(),
  setup: TEXT.optional(),
  beside: listOf(TEXT).optional(),
  ready: TEXT.optional(),
  stop: TEXT.optional(),
  verify: TEXT.optional(),
  verifyReplica: TEXT.optional(),
  process: listOf(TEXT).optional(),
} satisfies Record<keyof ServerOptions, z.ZodType>;

export function commandsOf({ beside, ...others }: ServerSpec): string[] {
  return [...Object.values(others), ...beside].filter((command) => command !== undefined);
}

function assertPorts(texts: readonly string[], hasReady: boolean): void {
  const ports = texts.flatMap(portsIn);
  const wrong = ports.find((number) => number < 1 || number > MOST_PORTS);
  if (wrong !== undefined)
    throw new UsageError(`there is no {{port${wrong}}}: the ports go up to {{port${MOST_PORTS}}}`);
  const [misspelt] = texts.flatMap((text) => text.match(/\{\{(?!port\d*\}\})\s*port\d*\s*\}\}/gi) ?? []);
  if (misspelt !== undefined)
    throw new UsageError(`write {{port}} in small letters and without spaces, not ${misspelt}`);
  if (!hasReady && !ports.includes(1)) {
    throw new UsageError("upset cannot tell when the server is ready. Have it listen on {{port}}, or pass --ready.");
  }
}

/** Undefined for a program that is no server. `others` are its arguments and variables, which can name ports too. */
export function serverSpecOf(options: ServerOptions, others: readonly string[]): ServerSpec | undefined {
  const { drive, setup, beside = [], ready, stop, verify, verifyReplica } = options;
  if (drive === undefined) {
    const keys = Object.keys(SERVER_OPTIONS) as (keyof ServerOptions)[];
    const given = keys.find((key) => (options[key]?.length ?? 0) > 0);
    if (given === undefined) return undefined;
    throw new UsageError(`--${flagCase(given)} is for a server, and needs --drive, the command that is its client`);
  }
  if (verifyReplica !== undefined && beside.length === 0) {
    throw new UsageError("--verify-replica needs --beside, the command that starts the replica");
  }
  const spec = { drive, setup, beside, ready, stop, verify, verifyReplica };
  assertPorts([...commandsOf(spec), ...others], ready !== undefined);
  return spec;
}
