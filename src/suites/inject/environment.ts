import { UsageError } from "../../host/errors.js";

/** The store keeps the environment, for replays, so only what holds no secret is passed on unasked. */
const PASSED_ON =
  /^(PATH|HOME|USER|LANG|LC_\w+|TZ|LD_LIBRARY_PATH|LD_PRELOAD|GLIBC_TUNABLES|MALLOC_\w+|(G?OMP|OPENBLAS|MKL)_\w+|PYTHONPATH)$/;
/** Perl seeds its hashes from a device, so each run would take another path. */
const DEFAULTS = { PERL_HASH_SEED: "0" };

/** Each of `wanted` is NAME=VALUE, or a NAME to pass on. */
export function environmentOf(wanted: readonly string[], own: NodeJS.ProcessEnv): Record<string, string> {
  const passed = Object.keys(own).filter((name) => PASSED_ON.test(name));
  const entries = [...passed.sort(), ...wanted].map((entry): [string, string] => {
    const [, name, value = own[name ?? ""]] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(entry) ?? [];
    if (name === undefined) throw new UsageError(`--env ${entry}: it must be NAME or NAME=VALUE`);
    if (value === undefined) throw new UsageError(`--env ${entry}: there is no such variable to pass on`);
    return [name, value];
  });
  return { ...DEFAULTS, ...Object.fromEntries(entries) };
}
