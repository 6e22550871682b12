export const EXIT = {
  finished: 0,
  /** A regression was found, a replay differed, every run was an error, or the machine stopped the campaign. */
  failed: 1,
  /** Bad usage or a failed preflight, before any run. */
  usage: 2,
  /** What `git bisect run` takes for a build that cannot be judged. */
  untestable: 125,
  interrupted: 130,
} as const;
