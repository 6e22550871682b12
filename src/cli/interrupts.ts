const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Aborts on Ctrl-C, or on a polite request to end. One more ends upset at once, which loses nothing either.
 * With `gently`, the first Ctrl-C aborts that instead.
 */
export function interruptSignal(gently?: AbortController): AbortSignal {
  const controller = new AbortController();
  const onSignal = (name: string): void => {
    if (name !== "SIGINT" || !gently || gently.signal.aborted) controller.abort();
    else process.once(name, onSignal);
    gently?.abort();
  };
  for (const name of SIGNALS) process.once(name, onSignal);
  return controller.signal;
}

export function isInterruption(error: unknown): boolean {
  return error instanceof Error && error.name === "AbortError";
}
