import type { Screen } from "../cache/task.js";
import type { Registers } from "../tracer/registers.js";
import type { SystemCall } from "../tracer/system-calls.js";

/** These change nothing but memory, the content of files and positions in them, all of which can be compared. */
// biome-ignore format: a table
export const PLAIN: readonly SystemCall[] = [
  "read", "write", "pread64", "pwrite64", "readv", "writev", "preadv", "pwritev", "lseek", "sendfile", "ftruncate",
  "copy_file_range", "fsync", "fdatasync", "fadvise64", "stat", "fstat", "lstat", "newfstatat", "statx", "statfs",
  "fstatfs", "access", "faccessat", "faccessat2", "getcwd", "getuid", "geteuid", "getgid", "getegid", "getgroups",
  "uname", "sysinfo", "getcpu", "clock_getres", "futex", "sched_yield", "nanosleep", "clock_nanosleep",
];

/** What these change, a copy of the process has too, or a snapshot of the folder, or it shows in the open files. */
// biome-ignore format: a table
const INHERITED: readonly SystemCall[] = [
  "open", "openat", "creat", "close", "dup", "dup2", "dup3", "fcntl", "ioctl", "poll", "ppoll", "select", "pselect6",
  "mmap", "munmap", "mremap", "mprotect", "madvise", "msync", "brk", "rt_sigaction", "rt_sigprocmask", "sigaltstack",
  "arch_prctl", "set_tid_address", "set_robust_list", "rseq", "getrlimit", "prlimit64", "getrandom", "umask", "chdir",
  "fchdir", "getdents64", "readlink", "readlinkat", "mkdir", "mkdirat", "rmdir", "unlink", "unlinkat", "rename",
  "renameat", "link", "symlink", "chmod", "fchmod", "chown", "fchown", "utimensat", "truncate", "fallocate",
  "sched_getaffinity", "sched_getparam", "sched_getscheduler", "exit", "exit_group", "getpid", "gettid", "getppid",
  "socket", "connect", "pipe", "pipe2",
];

/** These tell a process id, or use one. */
export const ID_CALLS: readonly SystemCall[] = ["getpid", "gettid", "getppid", "kill", "tkill", "tgkill"];

const CLOCKS: readonly SystemCall[] = ["clock_gettime", "gettimeofday", "time", "times", "getrusage"];

/** By the register that names a thread. libc remembers the first thread's id, and in a copy that id is stale. */
const NAMES_A_THREAD: Partial<Record<SystemCall, "rdi" | "rsi">> = {
  ...{ tkill: "rdi", tgkill: "rsi", sched_getaffinity: "rdi", sched_setaffinity: "rdi" },
  ...{ sched_getparam: "rdi", sched_getscheduler: "rdi" },
};

const MADVISE_NOT_INHERITED = [10n, 18n];
/** F_OFD_SETLK and its like. As with flock, the lock belongs to the open file, which all copies share. */
export const SHARED_LOCKS: readonly bigint[] = [37n, 38n];

function describe(name: SystemCall | undefined, registers: Registers): string {
  if (name?.startsWith("clone") || name?.endsWith("fork")) return "it starts a thread or a process";
  return `it calls ${name ?? `system call ${registers.get("rax")}`}`;
}

/** Follows a fault-free run, and knows up to where a copy of the process is as good as the process itself. */
export class Soundness {
  /** Why no checkpoint may be made from here on. */
  barrier: string | undefined;
  /** Goes up whenever the kernel's side of the process changes in a way that cannot be compared. */
  era = 0;
  /** Copies made before this era would not have got through what came later. */
  firstSoundEra = 0;
  clockCalls = 0;
  /** A copy is sound before the first of these, and after the last. */
  idCalls = 0;

  /** What it still has to see. */
  get screen(): Screen {
    if (this.barrier === undefined) return { allBut: PLAIN };
    return {
      only: [
        ...(Object.keys(NAMES_A_THREAD) as SystemCall[]),
        ...CLOCKS,
        ...ID_CALLS,
        "flock",
        "fcntl",
        "exit",
        "exit_group",
      ],
    };
  }

  /** `pid` is the first process's, and `isFirst` tells whether its first thread is the caller. */
  onSystemCall(name: SystemCall | undefined, registers: Registers, pid: number, isFirst: boolean): void {
    this.era++;
    if (name && CLOCKS.includes(name)) {
      this.clockCalls++;
      return;
    }
    if (name && ID_CALLS.includes(name)) this.idCalls++;
    const naming = name && NAMES_A_THREAD[name];
    const locks = name === "flock" || (name === "fcntl" && SHARED_LOCKS.includes(registers.get("rsi")));
    // In a copy, the kernel would not wake those who wait for the first thread's end.
    const outlivesFirst = name === "exit" && isFirst && this.barrier !== undefined;
    if (locks || outlivesFirst || (naming && registers.get(naming) === BigInt(pid))) this.firstSoundEra = this.era;

    const isLostInCopy = name === "madvise" && MADVISE_NOT_INHERITED.includes(registers.get("rdx"));
    if (!name || !INHERITED.includes(name) || isLostInCopy || locks) this.barrier ??= describe(name, registers);
  }

  onSignal(): void {
    this.barrier ??= "it gets a signal";
  }
}
