/** Bad usage or a failed preflight. The message says what was wrong and what to do; no run has started. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

/** The machine let a campaign down, as with a full disk. Finished runs are kept, and `resume` goes on from them. */
export class HostError extends Error {
  override readonly name = "HostError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node and SQLite put on their errors, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}
