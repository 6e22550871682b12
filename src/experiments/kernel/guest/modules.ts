// Finds the modules that a guest is to load, and those that they depend on.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import type { SetupContext } from "../../../campaign/experiment.js";
import { messageOf, UsageError } from "../../../host/errors.js";
import type { Setup } from "../../../schemas/kernel.js";
import { unknownName } from "../profile/places.js";
import { debianModules } from "./debian-kernel.js";

const MODULE = /\.ko(?:\.(xz|zst|gz))?$/;
const UNPACKERS: Record<string, string> = { xz: "xz", zst: "zstd", gz: "gzip" };
/** Between them, they make a range of RAM into a block device. */
const DISK_DRIVERS = ["nd_e820", "nd_pmem"];
/** Where a bzImage says what it is, and where it points to its version. */
const BZIMAGE = { magic: 0x202, version: 0x20e, base: 0x200 };

export interface ModuleFile {
  name: string;
  /** Within the kernel's tree, or for the user's own, its file's name. */
  path: string;
  bytes: Buffer;
  parameters: string;
}

/** The modules that came with a kernel. */
interface Shipped {
  folder: string;
  paths: Map<string, string>;
  builtIn: Set<string>;
}

function nameOf(path: string): string {
  return basename(path).replace(MODULE, "").replaceAll("-", "_");
}

/** As `uname -r` gives it. */
function releaseOf(image: Buffer): string | undefined {
  if (image.toString("latin1", BZIMAGE.magic, BZIMAGE.magic + 4) !== "HdrS") return undefined;
  const start = BZIMAGE.base + image.readUInt16LE(BZIMAGE.version);
  return /^[\w.+~-]+(?= )/.exec(image.toString("latin1", start, start + 128))?.[0];
}

async function shippedWith(image: string, context: SetupContext): Promise<Shipped> {
  const release = releaseOf(readFileSync(image));
  const installed = `/lib/modules/${release}`;
  // The package of a kernel's headers makes that folder too, with no modules in it.
  const isDebians = release?.endsWith("-amd64") && !existsSync(join(installed, "kernel"));
  const root = release && isDebians ? await debianModules(image, release, context) : installed;
  const [folder, list] = [join(root, "kernel"), join(root, "modules.builtin")];
  const files = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  return {
    folder,
    paths: new Map(files.filter((file) => MODULE.test(file)).map((file) => [nameOf(file), file])),
    builtIn: new Set(existsSync(list) ? readFileSync(list, "utf8").split("\n").map(nameOf) : []),
  };
}

function unpacked(file: string): Buffer {
  const unpacker = UNPACKERS[MODULE.exec(file)?.[1] ?? ""];
  try {
    return unpacker ? execFileSync(unpacker, ["-dc", file], { maxBuffer: 2 ** 29, stdio: "pipe" }) : readFileSync(file);
  } catch (error) {
    throw new UsageError(`cannot read the module ${file}: ${messageOf(error)}`);
  }
}

/** A module describes itself in fields that end with NULs. That of its name stands just before its `vermagic`. */
function infoOf(file: string, bytes: Buffer): { name: string; depends: string[] } {
  const text = bytes.toString("latin1");
  const name = [...text.matchAll(/\0name=(\w+)(?=\0)/g)].at(-1)?.[1];
  if (!text.startsWith("\x7fELF") || !text.includes("vermagic=") || !name) {
    throw new UsageError(`--module ${file} is not a kernel module`);
  }
  return { name, depends: /\0depends=([\w,-]+)\0/.exec(text)?.[1]?.split(",").map(nameOf) ?? [] };
}

function withParameters(modules: Omit<ModuleFile, "parameters">[], args: readonly string[]): ModuleFile[] {
  const ownerOf = (arg: string): string => nameOf(arg.slice(0, arg.indexOf(".")));
  const stray = args.find((arg) => !modules.some(({ name }) => name === ownerOf(arg)));
  if (stray) throw new UsageError(`--module-arg ${stray}: no module ${ownerOf(stray)} is loaded`);
  return modules.map((module) => {
    const own = args.filter((arg) => ownerOf(arg) === module.name);
    return { ...module, parameters: own.map((arg) => arg.slice(arg.indexOf(".") + 1)).join(" ") };
  });
}

/** In the order of loading. The user's files take the place of the kernel's modules of the same names. */
export async function modulesFor(setup: Setup, image: string, context: SetupContext): Promise<ModuleFile[]> {
  const own = setup.modules.filter(isAbsolute).map((file) => {
    const bytes = unpacked(file);
    return { ...infoOf(file, bytes), path: basename(file), bytes };
  });
  let shipped: Shipped | undefined;
  const loaded: Omit<ModuleFile, "parameters">[] = [];
  const seen = new Set<string>();

  const find = async (name: string, neededBy?: string): Promise<(typeof own)[number] | undefined> => {
    shipped ??= await shippedWith(image, context);
    const { folder, paths, builtIn } = shipped;
    const path = paths.get(name);
    if (path !== undefined) {
      const bytes = unpacked(join(folder, path));
      return { ...infoOf(path, bytes), path, bytes };
    }
    // A kernel of the user's may have the disk's drivers built in. If not, the guest says so.
    if (builtIn.has(name) || DISK_DRIVERS.includes(name)) return undefined;
    if (neededBy) throw new UsageError(`the module ${neededBy} needs ${name}. Pass its file with another --module.`);
    if (paths.size > 0) throw unknownName("--module", "module", name, paths.keys());
    throw new UsageError(`--module ${name}: this kernel's modules are not installed here. Pass the module's file.`);
  };
  const load = async (name: string, neededBy?: string): Promise<void> => {
    if (seen.has(name)) return;
    seen.add(name);
    const module = own.find((each) => each.name === name) ?? (await find(name, neededBy));
    for (const needed of module?.depends ?? []) await load(needed, name);
    if (module) loaded.push({ name, path: module.path.replace(MODULE, ".ko"), bytes: module.bytes });
  };

  const named = setup.modules.filter((each) => !isAbsolute(each)).map(nameOf);
  for (const name of [...(setup.disk ? DISK_DRIVERS : []), ...named, ...own.map((each) => each.name)]) await load(name);
  return withParameters(loaded, setup.moduleArgs);
}
