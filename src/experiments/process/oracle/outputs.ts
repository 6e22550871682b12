import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../../host/errors.js";
import { readPart } from "../../../host/read-part.js";
import type { Outputs } from "./compare.js";

/** Of all outputs together. A string can hold little more. */
export const MOST_OUTPUT_BYTES = 500 * 1024 ** 2;
const SLASH = Buffer.from("/");

export interface OutputPlaces {
  folder: string;
  stdout: string;
  stderr: string;
}

/** What an `--output` goes by among the outputs. */
export function outputName(path: string): string {
  return path === "." ? path : `./${path}`;
}

/**
 * What a run wrote, as far as `room` bytes go, so that a flood costs little. Links are not followed. What is not
 * there, or cannot be read, is left out.
 */
export function readOutputs(places: OutputPlaces, paths: readonly string[], room = MOST_OUTPUT_BYTES): Outputs {
  const outputs = new Map<string, Buffer>();
  let left = room;
  // A corrupted name need not be valid text.
  const read = (name: string, path: Buffer): void => {
    try {
      const stats = lstatSync(path);
      if (stats.isDirectory()) {
        outputs.set(`${name}/`, Buffer.alloc(0));
        for (const entry of readdirSync(path, "buffer").sort(Buffer.compare)) {
          read(`${name}/${entry}`, Buffer.concat([path, SLASH, entry]));
        }
      } else if (stats.isFile()) {
        const bytes = readPart(path, 0, Math.min(stats.size, left));
        outputs.set(name, bytes);
        left -= bytes.length;
      } else {
        outputs.set(name, stats.isSymbolicLink() ? readlinkSync(path, "buffer") : Buffer.from("(a special file)"));
      }
    } catch (error) {
      if (!["ENOENT", "ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG"].includes(codeOf(error) ?? "")) throw error;
    }
  };

  // stderr has room of its own: it is where a program says what it has caught.
  read("stderr", Buffer.from(places.stderr));
  left = room;
  read("stdout", Buffer.from(places.stdout));
  for (const path of paths) read(outputName(path), Buffer.from(join(places.folder, path)));
  return outputs;
}

export function bytesIn(outputs: Outputs): number {
  return [...outputs.values()].reduce((sum, { length }) => sum + length, 0);
}

export function streamsOf(outputs: Outputs): { stdout: Buffer; stderr: Buffer } {
  return { stdout: outputs.get("stdout") ?? Buffer.alloc(0), stderr: outputs.get("stderr") ?? Buffer.alloc(0) };
}
