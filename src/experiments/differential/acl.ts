// The kernel keeps an ACL in an extended attribute: a version, then eight bytes for each entry.

export const ACL_ATTRIBUTES = { acl: "system.posix_acl_access", defaultAcl: "system.posix_acl_default" } as const;
export const ACL_TEXT = /^([ug]:\d*:[rwx-]+|[mo]::[rwx-]+)(,([ug]:\d*:[rwx-]+|[mo]::[rwx-]+))*$/;

const VERSION = 2;
const NO_ID = 0xffffffff;
/** By kind, with `+` for one that names a user or a group. */
const TAGS: Record<string, number> = { u: 0x01, "u+": 0x02, g: 0x04, "g+": 0x08, m: 0x10, o: 0x20 };
const RIGHTS = ["r", "w", "x"];

export function encodeAcl(text: string): Buffer {
  const entries = text.split(",").map((entry) => {
    const [kind, id, rights = ""] = entry.split(":");
    const bits = RIGHTS.reduce((sum, right) => 2 * sum + Number(rights.includes(right)), 0);
    return { tag: TAGS[id ? `${kind}+` : `${kind}`] ?? 0, id: id ? Number(id) : NO_ID, bits };
  });
  entries.sort((a, b) => a.tag - b.tag || a.id - b.id);
  return Buffer.from(
    Uint32Array.of(VERSION, ...entries.flatMap(({ tag, id, bits }) => [tag | (bits << 16), id])).buffer,
  );
}

export function decodeAcl(bytes: Buffer): string {
  const entries: string[] = [];
  for (let at = 4; at + 8 <= bytes.length; at += 8) {
    const [kind, named] = Object.keys(TAGS).find((key) => TAGS[key] === bytes.readUInt16LE(at)) ?? "?";
    const rights = RIGHTS.map((right, index) => (bytes.readUInt16LE(at + 2) & (4 >> index) ? right : "-"));
    entries.push(`${kind}:${named ? bytes.readUInt32LE(at + 4) : ""}:${rights.join("")}`);
  }
  return entries.join();
}
