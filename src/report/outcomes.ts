/** The outcomes in which wrong data got out unnoticed. */
export const SILENT = ["SDC", "FAIL_SILENCE_VIOLATION"];

export const MEANINGS: Record<string, string> = {
  SDC: "wrong data, unnoticed",
  CORRUPTION: "the program caught it",
  CRASH: "it died",
  HANG: "it never ended",
  NO_EFFECT: "absorbed",
  NO_INJECTION: "nothing was changed",
  ERROR: "the harness failed",
  NOT_ACTIVATED: "the fault was never used",
  NOT_MANIFESTED: "used, and absorbed",
  FAIL_SILENCE_VIOLATION: "a wrong result, or a false alarm",
  OK: "the builds agree",
  DIFF: "A differs from B",
  ALLOW: "differs as the allowlist permits",
  BETTER: "A works where B fails",
  FLAKY: "a build disagrees with itself",
  TIMEOUT: "a build did not end",
  SKIP: "could not run here",
  VACUOUS: "neither side did its job",
};
