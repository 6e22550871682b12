// Where in a call chain the program itself begins, above its runtime and the code that reports a failure.
import { basename } from "node:path";
import { fileAndLine } from "../campaign/listings.js";
import { RUNTIME_FUNCTION, RUNTIME_MODULE } from "../host/c-runtime.js";

// biome-ignore format: a table
const GLIBC_FOLDERS = [
  "assert", "csu", "debug", "elf", "io", "libio", "malloc", "math", "misc", "nptl", "posix", "signal", "stdio-common",
  "stdlib", "string", "sysdeps", "wcsmbs",
].join("|");

/** With debug info, a frame names a file and no module. glibc's paths climb out of the folder that they start in. */
const RUNTIME_SOURCE = new RegExp(
  String.raw`^(\./(${GLIBC_FOLDERS})/\.\.?/|\.\./sysdeps/|/rustc/|/usr/include/c\+\+/)|/(glibc-[\d.]+|libstdc\+\+-v3|libgcc)/`,
);

/** What stands between a failed check and its signal, in C, C++, Rust and Go. */
const DYING =
  /^(raise|gsignal|abort|pthread_kill|malloc_printerr|_int_\w+|_Unwind_\w+|rust_\w+|core::panicking::.*|runtime\..*)$/;

/** A program's own reporters, such as `_serverAssert`, `assert_failed` and PostgreSQL's `ExceptionalCondition`. */
const REPORTER = /(^|::)(\w*(assert(ion)?(_?fail(ed|ure)?)?|panic)|die|fatal|ExceptionalCondition|\?)$/i;

const ALLOCATOR = /^lib(je|tc|mi)malloc/;

export interface Frame {
  function: string;
  source: string;
}

function isOwn({ function: name, source }: Frame): boolean {
  const module = fileAndLine(source) ? "" : basename(source);
  if (RUNTIME_MODULE.test(module) || ALLOCATOR.test(module) || RUNTIME_SOURCE.test(source)) return false;
  return ![RUNTIME_FUNCTION, DYING, REPORTER].some((pattern) => pattern.test(name));
}

/** Each of `chain` is `function @ source`, innermost first. */
export function ownFrame(chain: readonly string[]): Frame | undefined {
  for (const text of chain) {
    const [name = "", source = ""] = text.split(" @ ");
    if (isOwn({ function: name, source })) return { function: name, source };
  }
  return undefined;
}
