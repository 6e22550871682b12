import { type BigIntStats, readlinkSync } from "node:fs";
import { readAttributes } from "../../host/file-calls.js";
import { cString, fromBytes, toBytes } from "../../host/names.js";
import type { Entry } from "../../schemas/scenario.js";
import { ACL_ATTRIBUTES, decodeAcl } from "./acl.js";
import { deviceOf, secondsText, typeOf } from "./metadata.js";

function attributesOf(from: string, isRoot: boolean): Partial<Entry> {
  const found: Partial<Entry> = {};
  for (const [key, value] of readAttributes(cString(from))) {
    const name = fromBytes(key);
    if (name === ACL_ATTRIBUTES.acl) found.acl = decodeAcl(value);
    else if (name === ACL_ATTRIBUTES.defaultAcl) found.defaultAcl = decodeAcl(value);
    // The others need rights that a run does not have.
    else if (name.startsWith("user.")) found.xattrs = { ...found.xattrs, [name]: fromBytes(value) };
  }
  // An ordinary user's sandbox knows no other user to name.
  return isRoot ? found : { xattrs: found.xattrs };
}

/** The file at `from`, as the entry that would make a copy of it at `path`. */
export function entryOf(path: string, from: string, stats: BigIntStats): Entry {
  const type = typeOf(Number(stats.mode));
  const isRoot = process.getuid?.() === 0;
  return {
    ...{ path, type, mode: Number(stats.mode & 0o7777n), mtime: secondsText(stats.mtimeNs) },
    ...(isRoot && { owner: Number(stats.uid), group: Number(stats.gid) }),
    ...(type === "file" && { from }),
    ...(type === "symlink" && { target: fromBytes(readlinkSync(toBytes(from), "buffer")) }),
    ...((type === "char" || type === "block") && { device: deviceOf(stats.rdev) }),
    ...attributesOf(from, isRoot),
  };
}
