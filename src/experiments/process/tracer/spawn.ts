import { constants } from "node:fs";
import { checked, libc, SystemCallError } from "../../../host/libc.js";
import { ptrace } from "./ptrace.js";
import { waitUntilStop } from "./wait.js";

export interface Command {
  argv: readonly string[];
  env: Readonly<Record<string, string>>;
  folder: string;
  /** The file that takes stdout, and stderr too unless that has its own. */
  output: string;
  errors?: string;
  input?: string;
}

const GIB = 1024 ** 3;
/** By resource number. Memory is limited through RLIMIT_DATA: an address-space limit breaks healthy allocators. */
const LIMITS = [
  { name: "RLIMIT_FSIZE", resource: 1, most: GIB / 2 },
  { name: "RLIMIT_DATA", resource: 2, most: 4 * GIB },
  // The stack limit also decides where libraries are mapped.
  { name: "RLIMIT_STACK", resource: 3, most: 8 * 1024 ** 2 },
  { name: "RLIMIT_CORE", resource: 4, most: 0 },
];

const APPEND = constants.O_WRONLY | constants.O_CREAT | constants.O_APPEND;
const ADDR_NO_RANDOMIZE = 0x40000;
const SPAWN_SETSIGDEF_SETSIGMASK_SETSID = 0x04 | 0x08 | 0x80;
const TRACE_FORK_VFORK_CLONE_EXEC = 0x2 | 0x4 | 0x8 | 0x10;
const TRACESYSGOOD = 0x1;
const EXITKILL = 0x100000;

const personality = libc.func("int personality(unsigned long persona)");
const prlimit = libc.func("int prlimit(int pid, int resource, void *wanted, void *current)");
const posixSpawn = libc.func(
  "int posix_spawn(void *pid, const char *path, void *actions, void *attributes, const char **argv, const char **env)",
);
const actionsInit = libc.func("int posix_spawn_file_actions_init(void *actions)");
const actionsDestroy = libc.func("int posix_spawn_file_actions_destroy(void *actions)");
const addOpen = libc.func(
  "int posix_spawn_file_actions_addopen(void *a, int fd, const char *path, int flags, int mode)",
);
const addDup = libc.func("int posix_spawn_file_actions_adddup2(void *actions, int from, int to)");
const addCloseFrom = libc.func("int posix_spawn_file_actions_addclosefrom_np(void *actions, int first)");
const addChdir = libc.func("int posix_spawn_file_actions_addchdir_np(void *actions, const char *path)");
const attributesInit = libc.func("int posix_spawnattr_init(void *attributes)");
const setFlags = libc.func("int posix_spawnattr_setflags(void *attributes, short flags)");
const setDefaultSignals = libc.func("int posix_spawnattr_setsigdefault(void *attributes, void *signals)");

/** Node ignores SIGPIPE and SIGXFSZ, and a child would inherit that. */
function cleanAttributes(): Buffer {
  const attributes = Buffer.alloc(336);
  attributesInit(attributes);
  setDefaultSignals(attributes, Buffer.alloc(128, 0xff));
  setFlags(attributes, SPAWN_SETSIGDEF_SETSIGMASK_SETSID);
  return attributes;
}

/** No JavaScript can run between fork and exec, so a shell stops itself there instead. */
function spawnStoppedShell(command: Command): number {
  const actions = Buffer.alloc(80);
  actionsInit(actions);
  addOpen(actions, 0, command.input ?? "/dev/null", constants.O_RDONLY, 0);
  addOpen(actions, 1, command.output, APPEND, 0o644);
  if (command.errors === undefined) addDup(actions, 1, 2);
  else addOpen(actions, 2, command.errors, APPEND, 0o644);
  addCloseFrom(actions, 3);
  addChdir(actions, command.folder);

  const argv = ["sh", "-c", 'kill -STOP $$; unset PWD OLDPWD; exec "$@"', "sh", ...command.argv, null];
  const env = [...Object.entries(command.env).map(([name, value]) => `${name}=${value}`), null];
  const pid = Buffer.alloc(4);
  const errno = posixSpawn(pid, "/bin/sh", actions, cleanAttributes(), argv, env);
  actionsDestroy(actions);
  if (errno !== 0) throw new SystemCallError("posix_spawn", errno);
  return pid.readInt32LE();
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
