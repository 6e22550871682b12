import { checked, libc } from "../../../host/libc.js";
import { type Command, spawnInSession } from "../../../host/spawn.js";
import { ptrace } from "./ptrace.js";
import { waitUntilStop } from "./wait.js";

const GIB = 1024 ** 3;
/** By resource number. Memory is limited through RLIMIT_DATA: an address-space limit breaks healthy allocators. */
const LIMITS = [
  { name: "RLIMIT_FSIZE", resource: 1, most: GIB / 2 },
  { name: "RLIMIT_DATA", resource: 2, most: 4 * GIB },
  // The stack limit also decides where libraries are mapped.
  { name: "RLIMIT_STACK", resource: 3, most: 8 * 1024 ** 2 },
  { name: "RLIMIT_CORE", resource: 4, most: 0 },
];

const ADDR_NO_RANDOMIZE = 0x40000;
const TRACE_FORK_VFORK_CLONE_EXEC = 0x2 | 0x4 | 0x8 | 0x10;
const TRACESYSGOOD = 0x1;
const EXITKILL = 0x100000;

const personality = libc.func("int personality(unsigned long persona)");
const prlimit = libc.func("int prlimit(int pid, int resource, void *wanted, void *current)");

/** No JavaScript can run between fork and exec, so a shell stops itself there instead. */
function spawnStoppedShell(command: Command): number {
  const argv = ["sh", "-c", 'kill -STOP $$; unset PWD OLDPWD; exec "$@"', "sh", ...command.argv];
  return spawnInSession("/bin/sh", { ...command, argv });
}

function limitResources(pid: number): void {
  const limit = new BigUint64Array(2);
  for (const { name, resource, most } of LIMITS) {
    checked(name, prlimit(pid, resource, null, limit));
    const [, hard = 0n] = limit;
    limit.fill(hard < most ? hard : BigInt(most));
    checked(name, prlimit(pid, resource, limit, null));
  }
}

/**
 * Starts a traced process that is about to exec the command, in a session of its own, and dies with the tracer.
 * It is no child of libuv's, which would swallow its stops.
 */
export function spawnTraced(command: Command): number {
  // Some containers refuse. Sites are relative to their module, so only exact replay is lost, and profiles show that.
  personality(ADDR_NO_RANDOMIZE);
  const pid = spawnStoppedShell(command);
  waitUntilStop(pid);
  try {
    limitResources(pid);
    ptrace("SEIZE", pid, 0, TRACE_FORK_VFORK_CLONE_EXEC | TRACESYSGOOD | EXITKILL);
  } catch (error) {
    process.kill(pid, "SIGKILL");
    waitUntilStop(pid);
    throw error;
  }
  process.kill(pid, "SIGCONT");
  return pid;
}
