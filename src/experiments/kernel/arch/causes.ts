/** The causes of a crash that all architectures have. */
export const CAUSE = {
  panic: "kernel panic",
  stackOverflow: "stack overflow",
  beyondEmulation: "beyond emulation",
  /** On PowerPC, whatever else resets the machine. */
  tripleFault: "triple fault",
  badTrap: "bad trap",
} as const;

/** The name under which a cause is compared between architectures that tell causes apart in other ways. */
export function commonCause(cause: string): string {
  if (["NULL pointer", "bad paging", "bad area", "bus error", "external abort"].includes(cause)) return "bad access";
  if (cause === "illegal instruction") return "invalid instruction";
  return ["invalid instruction", CAUSE.stackOverflow, CAUSE.panic].includes(cause) ? cause : "other";
}
