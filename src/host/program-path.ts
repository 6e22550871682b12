import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { messageOf, UsageError } from "./errors.js";
import { readPart } from "./read-part.js";

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function findOnPath(name: string): string | undefined {
  const paths = (process.env.PATH ?? "").split(delimiter).map((folder) => resolve(folder, name));
  return paths.find((path) => isExecutable(path) && statSync(path).isFile());
}

function firstLine(path: string): string {
  try {
    return readPart(path, 0, 256).toString().split("\n", 1)[0] ?? "";
  } catch (error) {
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

export function isScript(path: string): boolean {
  return firstLine(path).startsWith("#!");
}

function assertRunnable(path: string): void {
  if (!existsSync(path)) throw new UsageError(`there is no program ${path}`);
  if (!statSync(path).isFile()) throw new UsageError(`${path} is not a program, but a folder or a device`);
  if (!isExecutable(path)) throw new UsageError(`${path} is not executable`);

  const line = firstLine(path);
  if (line.startsWith("\x7fELF")) return;
  const interpreter = /^#![ \t]*([^ \t]+)/.exec(line)?.[1];
  if (interpreter === undefined)
    throw new UsageError(`${path} is neither an ELF binary nor a script that starts with #!`);
  if (!existsSync(interpreter)) {
    throw new UsageError(`${path} is a script for ${JSON.stringify(interpreter)}, which does not exist`);
  }
}

/** Finds a program as a shell would. Links stay as they are, since a program may look at its own name. */
export function programPath(name: string, folder = "."): string {
  const path = name.includes("/") ? resolve(folder, name) : findOnPath(name);
  if (path === undefined) {
    const hint = existsSync(resolve(folder, name)) ? `. For the file here, write ./${name}` : "";
    throw new UsageError(`there is no program ${name} on the PATH${hint}`);
  }
  assertRunnable(path);
  return path;
}
