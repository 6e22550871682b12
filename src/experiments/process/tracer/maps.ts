import { readFileSync } from "node:fs";

/** One line of /proc/PID/maps. */
export interface Mapping {
  start: number;
  end: number;
  /** As in `rw-p`. */
  permissions: string;
  /** Where its file's first byte is mapped, if anywhere. */
  base: number | undefined;
  /** Empty for anonymous memory, and in brackets for the kernel's own. */
  path: string;
}

const LINE = /^([0-9a-f]+)-([0-9a-f]+) (\S+) ([0-9a-f]+) \S+ \d+ *(.*)$/gm;

export function parseMaps(text: string): Mapping[] {
  const mappings: Mapping[] = [];
  const latest = new Map<string, Mapping>();
  for (const [, from = "", to = "", permissions = "", position = "", path = ""] of text.matchAll(LINE)) {
    const [start, end] = [Number.parseInt(from, 16), Number.parseInt(to, 16)];
    // A small library maps its first page several times. One that is loaded twice starts anew after its data.
    const before = latest.get(path);
    const goesOn = before?.base !== undefined && before.end === start && before.permissions[1] !== "w";
    const mapping = { start, end, permissions, path, base: /^0+$/.test(position) && !goesOn ? start : before?.base };
    mappings.push(mapping);
    latest.set(path, mapping);
  }
  return mappings;
}

export function mapsText(pid: number): string {
  return readFileSync(`/proc/${pid}/maps`, "utf8");
}

export function isPrivateData({ permissions }: Mapping): boolean {
  return permissions[1] === "w" && permissions[3] === "p";
}
