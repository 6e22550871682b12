import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import * as z from "zod";
import { FLAG, listOf, TEXT, wholeNumber } from "../../campaign/option-types.js";
import { UsageError } from "../../host/errors.js";
import { existingFile } from "../../host/existing-file.js";
import { isScript, programPath } from "../../host/program-path.js";
import { type ArchName, FILE_SYSTEMS, type Setup } from "../../schemas/kernel.js";

/** What a guest has besides its workload. */
export interface SetupOptions {
  /** Programs of the host's, by name or path, for the guest's `PATH`. */
  program?: string[];
  /** Files and folders that are copied into the working folder, under their base names. */
  input?: string[];
  /** Files and folders that the guest has at the same paths as the host. */
  hostPath?: string[];
  /** `.ko` files, or names of the kernel's own modules. */
  module?: string[];
  /** `MODULE.NAME=VALUE`. */
  moduleArg?: string[];
  /** The working folder is on a disk with this file system, which is checked after every run. */
  disk?: "ext4";
  /** In MiB. */
  diskSize?: number;
  /** The longer of the two bundled workloads. */
  longWorkload?: boolean;
}

export const SETUP_OPTIONS = {
  program: listOf(TEXT).optional(),
  input: listOf(TEXT).optional(),
  hostPath: listOf(TEXT).optional(),
  module: listOf(TEXT).optional(),
  moduleArg: listOf(TEXT.regex(/^[\w-]+\.[^\s=]+(=.*)?$/, "must be written as in brd.rd_size=4096")).optional(),
  disk: z.enum(FILE_SYSTEMS, `must be ${FILE_SYSTEMS.join(" or ")}`).optional(),
  diskSize: wholeNumber(16, 1024).multipleOf(16, "must be a multiple of 16").optional(),
  longWorkload: FLAG.optional(),
} satisfies Record<keyof SetupOptions, z.ZodType>;

function existingPaths(flag: string, paths: readonly string[] = []): string[] {
  const missing = paths.find((path) => !existsSync(path));
  if (missing !== undefined) throw new UsageError(`${flag}: there is no file or folder ${missing}`);
  return [...new Set(paths.map((path) => resolve(path)))];
}

function withDistinctNames(flag: string, paths: string[]): string[] {
  for (const path of paths) {
    const twin = paths.find((other) => other !== path && basename(other) === basename(path));
    if (twin) throw new UsageError(`${flag}: ${path} and ${twin} would have the same name in the guest`);
  }
  return paths;
}

function checkTogether(options: SetupOptions, arch: ArchName, workload: string | undefined): void {
  if (options.diskSize && !options.disk) throw new UsageError("--disk-size goes with --disk");
  if (options.longWorkload && workload) throw new UsageError("--long-workload and --workload exclude each other");
  if (arch === "x86_64") return;
  if (options.disk) throw new UsageError(`--disk needs --arch x86_64, not ${arch}`);
  if (options.program?.length || (workload && isScript(workload))) {
    throw new UsageError(`scripts and --program use the host's programs, which an ${arch} guest cannot run`);
  }
}

/** Undefined for the default guest. */
export function setupOf(options: SetupOptions, arch: ArchName, workload: string | undefined): Setup | undefined {
  checkTogether(options, arch, workload);
  const { program = [], module = [], moduleArg = [], disk, diskSize, longWorkload = false } = options;
  const setup: Setup = {
    programs: withDistinctNames("--program", [...new Set(program.map((name) => programPath(name)))]),
    inputs: withDistinctNames("--input", existingPaths("--input", options.input)),
    hostPaths: existingPaths("--host-path", options.hostPath),
    modules: module.map((name) => (/\/|\.ko\b/.test(name) ? existingFile("--module", name) : name)),
    moduleArgs: moduleArg,
    disk: disk && { fileSystem: disk, mib: diskSize },
    isLong: longWorkload,
  };
  return workload || Object.values(setup).flat().some(Boolean) ? setup : undefined;
}
