/** The causes of a crash that all architectures have. */
export const CAUSE = {
  panic: "kernel panic",
  stackOverflow: "stack overflow",
  /** On PowerPC, whatever else resets the machine. */
  beyondEmulation: "beyond emulation",
  tripleFault: "triple fault",
  badTrap: "bad trap",
} as const;
