export const EXIT = {
  finished: 0,
  /** A replay differed, every run was an error, or the machine stopped the campaign. */
  failed: 1,
  /** Bad usage or a failed preflight, before any run. */
  usage: 2,
  interrupted: 130,
} as const;
