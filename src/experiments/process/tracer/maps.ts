import { readFileSync } from "node:fs";

/** One line of /proc/PID/maps. */
export interface Mapping {
  start: number;
  end: number;
  /** As in `rw-p`. */
  permissions: string;
  /** Within the file. */
  position: number;
  inode: string;
  /** Empty for anonymous memory, and in brackets for the kernel's own. */
  path: string;
}

const LINE = /^([0-9a-f]+)-([0-9a-f]+) (\S+) ([0-9a-f]+) \S+ (\d+) *(.*)$/gm;

export function parseMaps(text: string): Mapping[] {
  return [...text.matchAll(LINE)].map(
    ([, start = "", end = "", permissions = "", position = "", inode = "", path]) => ({
      start: Number.parseInt(start, 16),
      end: Number.parseInt(end, 16),
      permissions,
      position: Number.parseInt(position, 16),
      inode,
      path: path ?? "",
    }),
  );
}

export function mapsText(pid: number): string {
  return readFileSync(`/proc/${pid}/maps`, "utf8");
}

export function isPrivateData({ permissions }: Mapping): boolean {
  return permissions[1] === "w" && permissions[3] === "p";
}
