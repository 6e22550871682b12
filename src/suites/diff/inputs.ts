import { accessSync, constants, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename } from "node:path";
import { entryOf } from "../../experiments/differential/file-entry.js";
import { messageOf, UsageError } from "../../host/errors.js";
import { fromBytes, toBytes } from "../../host/names.js";
import type { Entry } from "../../schemas/scenario.js";

/** Every run gets a fresh copy, in memory. */
const MOST = { mebibytes: 512, entries: 10_000 };

/** Files and folders of the host as a starting tree, each under its base name. */
export function entriesOfInputs(inputs: readonly string[], most = MOST): Entry[] {
  const entries: Entry[] = [];
  const firstNames = new Map<string, string>();
  let bytes = 0;
  const visit = (path: string, from: string): void => {
    const stats = lstatSync(toBytes(from), { bigint: true });
    // A file that cannot be read is refused now, and not by every run.
    if (stats.isFile()) accessSync(toBytes(from), constants.R_OK);
    const identity = `${stats.dev} ${stats.ino}`;
    const target = stats.isDirectory() ? undefined : firstNames.get(identity);
    firstNames.set(identity, target ?? path);
    entries.push(target === undefined ? entryOf(path, from, stats) : { path, type: "hardlink", target });
    bytes += stats.isFile() && target === undefined ? Number(stats.size) : 0;
    if (bytes > most.mebibytes * 1024 ** 2 || entries.length > most.entries) {
      throw new Error(
        `inputs may hold at most ${most.mebibytes} MiB in ${most.entries} files. Name large ones by absolute path.`,
      );
    }
    const names = stats.isDirectory() ? readdirSync(toBytes(from), "buffer").sort(Buffer.compare).map(fromBytes) : [];
    for (const name of names) visit(`${path}/${name}`, `${from}/${name}`);
  };

  for (const input of new Set(inputs)) {
    try {
      if (entries.some(({ path }) => path === basename(input))) throw new Error("another input has the same name");
      // A link to another input stays one. Any other would dangle, so it stands for what it leads to.
      const raw = toBytes(input);
      const target = lstatSync(raw).isSymbolicLink() ? fromBytes(readlinkSync(raw, "buffer")) : undefined;
      const staysLink = inputs.some((other) => basename(other) === target);
      visit(basename(input), staysLink ? input : fromBytes(realpathSync.native(raw, "buffer")));
    } catch (error) {
      throw new UsageError(`--input ${input}: ${messageOf(error)}`);
    }
  }
  return entries;
}
