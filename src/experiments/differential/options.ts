import { resolve } from "node:path";
import type * as z from "zod";
import { FLAG, listOf, oneOrMore, TEXT, WORD, wholeNumber } from "../../campaign/option-types.js";
import { UsageError } from "../../host/errors.js";
import { programPath } from "../../host/program-path.js";
import type { Build, DiffSettings } from "../../schemas/differential.js";
import { readAllowlist } from "./allowlist-file.js";

/** What every A/B campaign takes. */
export interface ComparisonOptions {
  /** The build under test, and the one that it should behave as. */
  a?: string;
  b?: string;
  /** From the oldest to the newest, to name the first bad one. They stand in for a missing `b` and `a`. */
  builds?: string[];
  /** What relative paths start from. By default, the working folder. */
  cwd?: string;
  /** Only the scenarios whose name or lane holds this. */
  only?: string;
  /** Runs of each side, before any difference calls for more. 2 by default. */
  repeat?: number;
  /** Compares memory, CPU time and wall time too. */
  cost?: boolean;
  /** How many entries the big fixtures have. */
  scale?: number;
  /** A file of differences that are known and meant, or several. */
  allow?: string | string[];
  /** Goes on with combinations of arguments, until `timelimit`, `runs` or the `finish` signal. */
  loop?: boolean;
  /** Runs this many random combinations, and nothing else. 0 is as if it were absent. */
  fuzz?: number;
  /** Keeps what every scenario showed, not only those that differ. */
  keep?: boolean;
}

const DEFAULT_SCALE = 2000;

export const COMPARISON_OPTIONS = {
  ...{ a: TEXT.optional(), b: TEXT.optional(), builds: listOf(TEXT).optional(), cwd: TEXT.optional() },
  ...{ only: WORD.optional(), allow: oneOrMore(TEXT).optional(), cost: FLAG.optional(), loop: FLAG.optional() },
  repeat: wholeNumber(1, 1000).optional(),
  scale: wholeNumber(1, 200_000).optional(),
  fuzz: wholeNumber(0, 10_000_000).optional(),
  keep: FLAG.optional(),
} satisfies Record<keyof ComparisonOptions, z.ZodType>;

/** `isListing` lets the builds be missing. `ownObservables` are those that the suite reads out of stdout. */
export function toSettings(
  options: ComparisonOptions & { runs?: number; margin?: unknown; explore?: boolean },
  isListing = false,
  ownObservables: readonly string[] = [],
): DiffSettings {
  const { cwd = ".", builds = [], a = builds.at(-1), b = builds[0], loop, fuzz = 0, allow = [] } = options;
  if (options.margin !== undefined) throw new UsageError("--margin is for campaigns that sample");
  if (options.runs !== undefined && !loop && !options.explore)
    throw new UsageError("--runs is for --loop and --explore. To run fewer scenarios, pass --only.");
  if (loop && fuzz > 0) throw new UsageError("give --loop or --fuzz, not both");
  if (builds.length === 1) throw new UsageError("--builds must name at least two, the oldest first");

  const buildAt = (flag: string, name: string | undefined): Build => {
    if (isListing) return { path: name ?? "program", scripts: {} };
    if (name === undefined)
      throw new UsageError(`${flag} is missing. --a is the build under test, and --b the baseline.`);
    return { path: programPath(name, cwd), scripts: {} };
  };
  const { PATH = "/usr/bin:/bin", LD_LIBRARY_PATH } = process.env;
  return {
    ...{ a: buildAt("--a", a), b: buildAt("--b", b), builds: builds.map((name) => buildAt("--builds", name)) },
    env: { PATH, LC_ALL: "C.UTF-8", TZ: "UTC", ...(LD_LIBRARY_PATH && { LD_LIBRARY_PATH }) },
    ...{ repeat: options.repeat ?? 2, cost: options.cost ?? false, scale: options.scale ?? DEFAULT_SCALE },
    allow: [allow].flat().flatMap((path) => readAllowlist(resolve(cwd, path), ownObservables)),
    ...{ only: options.only || undefined, keep: options.keep ?? false },
    loop: fuzz === 0 ? (loop ? "mixed" : undefined) : "random",
  };
}
