/** What each folder of src/ may import, besides itself. */
const LAYERS = {
  cli: ["library", "report", "suites", "campaign", "host"],
  library: ["suites", "experiments", "executors", "report", "campaign", "host"],
  suites: ["experiments", "campaign", "host", "stats"],
  experiments: ["campaign", "host", "stats"],
  executors: ["campaign", "host"],
  report: ["campaign", "host", "stats"],
  campaign: ["host", "stats"],
  host: [],
  stats: [],
};

module.exports = {
  forbidden: [
    ...Object.entries(LAYERS).map(([layer, allowed]) => ({
      name: `${layer}-imports-one-way`,
      severity: "error",
      from: { path: `^src/${layer}/` },
      to: { path: "^src/", pathNot: `^src/(${[layer, ...allowed].join("|")})/` },
    })),
    {
      name: "siblings-are-strangers",
      severity: "error",
      from: { path: "^src/(experiments|suites)/([^/]+)/" },
      to: { path: "^src/$1/", pathNot: "^src/$1/$2/" },
    },
    {
      name: "no-cycles",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true, includeOnly: "^src/" },
};
