import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type * as z from "zod";
import { FLAG, TEXT } from "../../campaign/option-types.js";
import { COMPARISON_OPTIONS, type ComparisonOptions, toSettings } from "../../experiments/differential/options.js";
import { UsageError } from "../../host/errors.js";
import type { Build, RsyncSpec } from "../../schemas/differential.js";
import { RRSYNC } from "./lanes.js";
import { READING } from "./reading.js";
import { rrsyncOf } from "./rrsync.js";

export interface RsyncOptions extends ComparisonOptions {
  /** One sweep, several with commas, or `all`, which is the default. */
  sweep?: string;
  /** By default, the rrsync beside each build, or in the `support` folder there, or else in that of `cwd`. */
  rrsyncA?: string;
  rrsyncB?: string;
  /** Mixes the builds between client and server, in every way. */
  matrix?: boolean;
  /** Insists on the sweeps that need root. As root, `all` has them anyway. */
  rootExtra?: boolean;
}

export const RSYNC_OPTIONS = {
  ...COMPARISON_OPTIONS,
  ...{ sweep: TEXT.optional(), rrsyncA: TEXT.optional(), rrsyncB: TEXT.optional() },
  ...{ matrix: FLAG.optional(), rootExtra: FLAG.optional() },
} satisfies Record<keyof RsyncOptions, z.ZodType>;

/** In rsync's source tree, a build with no script of its own gets the tree's, as it does from abdiff. */
function withRrsync({ path }: Build, given: string | undefined, cwd: string): Build {
  const inTree = resolve(cwd, "support/rrsync");
  const own = rrsyncOf(path, given && resolve(cwd, given));
  return { path, scripts: RRSYNC in own || !existsSync(inTree) ? own : rrsyncOf(path, inTree) };
}

export function toSpec(options: RsyncOptions, isListing = false): RsyncSpec {
  const { cwd = ".", rrsyncA, rrsyncB, sweep = "all", matrix = false, rootExtra = false } = options;
  if (matrix && sweep !== "all") throw new UsageError("--matrix has scenarios of its own, so --sweep does not apply");
  const settings = toSettings(options, isListing, Object.keys(READING.observables));
  return {
    ...settings,
    a: withRrsync(settings.a, rrsyncA, cwd),
    b: withRrsync(settings.b, rrsyncB, cwd),
    builds: settings.builds.map((build) => withRrsync(build, undefined, cwd)),
    ...{ sweeps: sweep.split(",").map((name) => name.trim()), matrix, rootExtra },
  };
}
