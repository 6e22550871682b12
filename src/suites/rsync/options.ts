import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { z } from "zod";
import { FLAG, TEXT } from "../../campaign/option-types.js";
import { COMPARISON_OPTIONS, type ComparisonOptions, toSettings } from "../../experiments/differential/options.js";
import type { Build } from "../../experiments/differential/scenario.js";
import type { DiffSettings } from "../../experiments/differential/spec.js";
import { messageOf, UsageError } from "../../host/errors.js";
import { SERVER } from "./lanes.js";

export interface RsyncOptions extends ComparisonOptions {
  /** One sweep, several with commas, or `all`, which is the default. */
  sweep?: string;
  /** By default, the rrsync beside each build, or in the `support` folder there. */
  rrsyncA?: string;
  rrsyncB?: string;
  /** Mixes the builds between client and server, in every way. */
  matrix?: boolean;
  /** Insists on the sweeps that need root. As root, `all` has them anyway. */
  rootExtra?: boolean;
}

export interface RsyncSpec extends DiffSettings {
  sweeps: string[];
  matrix: boolean;
  rootExtra: boolean;
}

export const RSYNC_OPTIONS = {
  ...COMPARISON_OPTIONS,
  ...{ sweep: TEXT.optional(), rrsyncA: TEXT.optional(), rrsyncB: TEXT.optional() },
  ...{ matrix: FLAG.optional(), rootExtra: FLAG.optional() },
} satisfies Record<keyof RsyncOptions, z.ZodType>;

/** Where the script, in Python or the older Perl, names the rsync that it starts. */
const RSYNC_SETTING = /^(RSYNC = |use constant RSYNC => )'[^']*'/m;

function withRrsync(build: Build, given: string | undefined): Build {
  const folder = existsSync(build.path) ? dirname(realpathSync(build.path)) : undefined;
  const beside = folder === undefined ? [] : [join(folder, "rrsync"), join(folder, "support/rrsync")];
  const path = given ?? beside.find((each) => existsSync(each));
  if (path === undefined) return build;
  try {
    const script = readFileSync(path, "utf8");
    // A script of the user's own may start rsync in any way, and finds its own build on the PATH.
    return { ...build, scripts: { rrsync: script.replace(RSYNC_SETTING, `$1'${SERVER}'`) } };
  } catch (error) {
    throw new UsageError(`cannot read the rrsync script: ${messageOf(error)}`);
  }
}

export function toSpec(options: RsyncOptions, isListing = false): RsyncSpec {
  const { cwd = ".", rrsyncA, rrsyncB, sweep = "all", matrix = false, rootExtra = false } = options;
  const settings = toSettings(options, isListing);
  return {
    ...settings,
    a: withRrsync(settings.a, rrsyncA && resolve(cwd, rrsyncA)),
    b: withRrsync(settings.b, rrsyncB && resolve(cwd, rrsyncB)),
    builds: settings.builds.map((build) => withRrsync(build, undefined)),
    ...{ sweeps: sweep.split(",").map((name) => name.trim()), matrix, rootExtra },
  };
}
