import { spawnSync } from "node:child_process";
import { UsageError } from "./errors.js";
import { installLine, program, type Requirement } from "./requirements.js";

export const BUBBLEWRAP: Requirement = program("bwrap", "bubblewrap", "the sandbox");

/** The one writable place. It is in memory, and under /dev because only there can a mount point be made. */
export const SANDBOX_SCRATCH = "/dev/scratch";
const SCRATCH_BYTES = 2 * 1024 ** 3;

/** Rights over files, users and its own processes. None reaches past the sandbox's mounts. */
const ROOT_CAPABILITIES = [
  "CHOWN",
  "DAC_OVERRIDE",
  "FOWNER",
  "FSETID",
  "KILL",
  "MKNOD",
  "SETGID",
  "SETUID",
  "SYS_CHROOT",
];

export interface SandboxOptions {
  /** If root starts it, the command can still chown and mknod, which a user namespace would deny. */
  keepsRoot?: boolean;
  /** A folder of the host's to be the scratch space. */
  scratch?: string;
}

/**
 * Wraps a command so that it sees a read-only host, no network and no other process. Unless it keeps root, it holds
 * no capability. Everything in the sandbox dies with the command, and the command dies with its parent. As process 1,
 * it cannot be killed or stopped from inside.
 */
export function sandboxed(command: readonly string[], { keepsRoot, scratch }: SandboxOptions = {}): string[] {
  const isRoot = keepsRoot && process.getuid?.() === 0;
  return [
    ["bwrap", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"],
    isRoot ? ["ipc", "pid", "net", "uts", "cgroup-try"].map((name) => `--unshare-${name}`) : ["--unshare-all"],
    isRoot ? ROOT_CAPABILITIES.flatMap((name) => ["--cap-add", `CAP_${name}`]) : [],
    ["--ro-bind", "/", "/"],
    ["--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"],
    ["--dev", "/dev", "--ro-bind-try", "/dev/shm", "/dev/shm"],
    scratch === undefined ? ["--size", String(SCRATCH_BYTES), "--tmpfs"] : ["--bind", scratch],
    [SANDBOX_SCRATCH, "--remount-ro", "/dev"],
    ["--chdir", "/", "--", ...command],
  ].flat();
}

/** To append to a failure, where this may be its cause. */
export function accessHint(failure: string): string {
  if (process.getuid?.() !== 0 || !/Permission denied|EACCES/.test(failure)) return "";
  return "\nIn the sandbox root has no special rights, so it cannot enter another user's private folders.";
}

/** Why the sandbox cannot be had on this machine, if it cannot. */
export function sandboxProblem(): string | undefined {
  if (!BUBBLEWRAP.isMet()) return `bwrap is not installed (${installLine([BUBBLEWRAP])})`;
  const [bwrap = "", ...args] = sandboxed(["/bin/true"]);
  const trial = spawnSync(bwrap, args, { encoding: "utf8" });
  return trial.status === 0 ? undefined : (trial.error?.message ?? trial.stderr.trim());
}

export function assertSandbox(): void {
  const problem = sandboxProblem();
  if (problem === undefined) return;
  throw new UsageError(
    `cannot start the sandbox: ${problem}\n` +
      "A corrupted program can write wherever you can. To accept that risk, pass --no-sandbox.",
  );
}
