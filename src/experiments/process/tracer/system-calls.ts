/** The x86-64 numbers of the system calls that upset makes or tells apart. */
// biome-ignore format: a table
export const SYSTEM_CALLS = {
  read: 0, write: 1, open: 2, close: 3, stat: 4, fstat: 5, lstat: 6, poll: 7, lseek: 8, mmap: 9, mprotect: 10,
  munmap: 11, brk: 12, rt_sigaction: 13, rt_sigprocmask: 14, rt_sigreturn: 15, ioctl: 16, pread64: 17, pwrite64: 18,
  readv: 19, writev: 20, access: 21, pipe: 22, select: 23, sched_yield: 24, mremap: 25, msync: 26, madvise: 28,
  dup: 32, dup2: 33, pause: 34, nanosleep: 35, alarm: 37, setitimer: 38, getpid: 39, sendfile: 40, socket: 41,
  connect: 42, socketpair: 53, clone: 56, fork: 57, vfork: 58, execve: 59, exit: 60, wait4: 61, kill: 62, uname: 63,
  fcntl: 72, flock: 73, fsync: 74, fdatasync: 75, truncate: 76, ftruncate: 77, getcwd: 79, chdir: 80, fchdir: 81,
  rename: 82, mkdir: 83, rmdir: 84, creat: 85, link: 86, unlink: 87, symlink: 88, readlink: 89, chmod: 90, fchmod: 91,
  chown: 92, fchown: 93, umask: 95, gettimeofday: 96, getrlimit: 97, getrusage: 98, sysinfo: 99, times: 100,
  getuid: 102, getgid: 104, geteuid: 107, getegid: 108, getppid: 110, getgroups: 115, rt_sigtimedwait: 128,
  sigaltstack: 131, statfs: 137, fstatfs: 138, sched_getparam: 143, sched_getscheduler: 145, prctl: 157,
  arch_prctl: 158, gettid: 186, tkill: 200, time: 201, futex: 202, sched_setaffinity: 203, sched_getaffinity: 204,
  getdents64: 217, set_tid_address: 218, fadvise64: 221, timer_create: 222, clock_gettime: 228, clock_getres: 229,
  clock_nanosleep: 230, exit_group: 231, epoll_wait: 232, tgkill: 234, openat: 257, mkdirat: 258, newfstatat: 262,
  unlinkat: 263, renameat: 264, readlinkat: 267, faccessat: 269, pselect6: 270, ppoll: 271, set_robust_list: 273,
  utimensat: 280, epoll_pwait: 281, fallocate: 285, dup3: 292, pipe2: 293, preadv: 295, pwritev: 296,
  perf_event_open: 298, prlimit64: 302, getcpu: 309, seccomp: 317, getrandom: 318, copy_file_range: 326, statx: 332,
  rseq: 334, pidfd_open: 434, clone3: 435, pidfd_getfd: 438, faccessat2: 439,
} as const;

export type SystemCall = keyof typeof SYSTEM_CALLS;

const NAMES = new Map(Object.entries(SYSTEM_CALLS).map(([name, number]) => [BigInt(number), name as SystemCall]));

export function systemCallName(number: bigint): SystemCall | undefined {
  return NAMES.get(number);
}
