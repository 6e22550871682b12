/** Aborts on Ctrl-C, or on a polite request to end. A second one ends upset at once, which loses nothing either. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => controller.abort());
  return controller.signal;
}

export function isInterruption(error: unknown): boolean {
  return error instanceof Error && error.name === "AbortError";
}
