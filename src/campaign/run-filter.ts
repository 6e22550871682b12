// How a figure names the runs behind it. A report's address holds such a filter, so the names of fields must stay.

/** A run matches if, for each field, it has one of the values. Every facet of a run is a field. */
export type RunFilter = Readonly<Record<string, string | readonly string[]>>;

/** What one run has. */
export type Fields = Record<string, string | readonly string[] | undefined>;

/** In a filter, it matches the runs that have no value in that field. */
export const NONE = "";

/** Those that the report gives to runs, besides their facets. */
export const FIELDS = {
  outcome: "outcome",
  /** The title of its group of alike failures. */
  failure: "failure",
  // Where its first fault was.
  function: "function",
  line: "line",
  instruction: "instruction",
  listing: "code",
  type: "fault type",
  register: "register",
  bit: "bit",
  schedule: "schedule",
  /** A run can have several, as it can of `route`. */
  impact: "impact",
  wrongBytes: "wrong bytes",
  relativeError: "largest relative error",
  length: "length of the output",
  route: "route through",
  explained: "has a route",
  ranked: "in the ranking",
  // Of a comparison of builds.
  scenario: "scenario",
  regression: "regression",
  finding: "finding",
} as const;

/** The value of a field that a run either has or lacks. */
export const YES = "yes";
