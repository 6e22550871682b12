import { resolve } from "node:path";
import type { z } from "zod";
import { FLAG, TEXT } from "../../campaign/option-types.js";
import { COMPARISON_OPTIONS, type ComparisonOptions, toSettings } from "../../experiments/differential/options.js";
import type { Build } from "../../experiments/differential/scenario.js";
import type { DiffSettings } from "../../experiments/differential/spec.js";
import { UsageError } from "../../host/errors.js";
import { rrsyncOf } from "./rrsync.js";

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

function withRrsync({ path }: Build, given: string | undefined): Build {
  return { path, scripts: rrsyncOf(path, given) };
}

export function toSpec(options: RsyncOptions, isListing = false): RsyncSpec {
  const { cwd = ".", rrsyncA, rrsyncB, sweep = "all", matrix = false, rootExtra = false } = options;
  if (matrix && sweep !== "all") throw new UsageError("--matrix has scenarios of its own, so --sweep does not apply");
  const settings = toSettings(options, isListing);
  return {
    ...settings,
    a: withRrsync(settings.a, rrsyncA && resolve(cwd, rrsyncA)),
    b: withRrsync(settings.b, rrsyncB && resolve(cwd, rrsyncB)),
    builds: settings.builds.map((build) => withRrsync(build, undefined)),
    ...{ sweeps: sweep.split(",").map((name) => name.trim()), matrix, rootExtra },
  };
}
