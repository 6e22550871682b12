// Where the code cache lies in a target, and what each thread keeps in its own area.

const MIB = 1024 ** 2;

/**
 * Several bits away from every address that the kernel hands out, so that no flipped pointer lands here. The areas have
 * to end below 0x5680_0000_0000: ThreadSanitizer refuses to start with a mapping outside the ranges that it expects.
 */
const START = 0x566a_0000_0000;

export const LOOKUP_ENTRIES = 0x10000;

/** The translations of one program. Targets map it read-only, and all its processes share it. */
export const IMAGE = {
  start: START,
  /** By an address's low 16 bits: the first of a chain of landing pads. */
  lookup: START,
  /** For a seccomp filter. */
  filter: START + MIB / 2,
  /** For the stubs of a defect. */
  defects: START + MIB,
  /** The copied instructions. */
  hot: START + 16 * MIB,
  /** Counters, traps and guards, out of the way of the processor's caches. */
  cold: START + 128 * MIB,
  /** Landing pads and return addresses. Every call and return needs them, so they lie close together. */
  pads: START + 384 * MIB,
  returnAddresses: START + 480 * MIB,
  end: START + 512 * MIB,
};
export const IMAGE_BYTES = IMAGE.end - IMAGE.start;
export const MOST_IMAGES = 1024;

/** Each thread has an area, which its code reaches through gs: Linux programs leave that segment unused. */
export const AREAS = START + 4096 * MIB;
export const AREA_BYTES = 16 * MIB;
export const MOST_AREAS = 4096;

/** Offsets within an area. */
export const SLOT = {
  /** Where the first eight registers are parked while borrowed, by number. The stack and flags are never touched. */
  saved: 0,
  /** Of an indirect branch that found no translation, and where in the image that branch is. */
  target: 64,
  branch: 72,
  /** The stack pointer at the outermost call of a `--within` or a traced function, or 0 outside one. See `anchor`. */
  within: 80,
  /** Executions until a defect's next fault, whether that is to trap, and the flags meanwhile. */
  defectDue: 88,
  defectTraps: 96,
  defectFlags: 104,
  defectMask: 128,
  /** Go moves its stacks. If this is a goroutine, `within` counts from the end of its stack. */
  anchor: 192,
  /** The goroutine that the thread runs, or 0. */
  goroutine: 200,
  /** Set while the thread runs something that a `--within` call has started. */
  inherited: 208,
  /** The stack pointer before it was last loaded. */
  left: 216,
  /** Set while a switch of stacks, or of goroutines, can lead back into a call. */
  watchesStacks: 224,
  watchesGoroutines: 232,
  /** Each counts up, and ends the thread's turn on reaching 0. */
  ticks: 240,
  pauses: 248,
  /** Set while the system call under way is to trap on its return. */
  trapsAfterCall: 256,
  /** What `rdtsc` would give if `ticks` were 0. */
  clock: 264,
  /** Sixteen bytes that stay 0, for a timeout. */
  noTime: 272,
  /** How many bytes of `log` are in use. */
  logged: 288,
  /** The result that a faulty unit is about to judge. */
  defectResult: 320,
  /** For the arguments of the system calls that the tracer has a thread make. */
  scratch: 512,
  /** A byte for each system call, from `TRAP_WHEN`. */
  systemCalls: 1024,
  /** Where threads take turns: a byte for the low byte of each call's number, which the thread sets as it makes the call. */
  madeCalls: 2048,
  /** Each counts up, and traps on reaching 0. */
  counters: 4096,
  /** For an observer's values: where each waits, and the records that they make. It takes the room of half the counters. */
  staging: 8 * MIB,
  log: 14 * MIB,
};
/** The last two go by the protection in a call's third argument, and by the path in its second. */
export const TRAP_WHEN = { never: 0, always: 1, executable: 2, special: 3 } as const;
/** A `special` path is one that may lie in /dev, /proc or /tmp. */
export const SPECIAL_PATH = /^\/[dpt]/;
export type TrapCondition = keyof typeof TRAP_WHEN;
export const MOST_SYSTEM_CALLS = 1024;
export const MOST_COUNTERS = (AREA_BYTES - SLOT.counters) / 8;

export function isInImage(address: number): boolean {
  return address >= IMAGE.start && address < IMAGE.end;
}
