import { readdirSync } from "node:fs";
import { procFile, statOf } from "../dist/host/proc.js";

export interface LiveProcess {
  pid: number;
  parent: number;
  command: string;
}

export function processes(): LiveProcess[] {
  return readdirSync("/proc").flatMap((name) => {
    const stat = /^\d/.test(name) ? statOf(name) : undefined;
    return !stat || stat.state === "Z"
      ? []
      : [{ pid: Number(name), parent: stat.parent, command: procFile(name, "cmdline") }];
  });
}

export function descendants(pid: number, all = processes()): LiveProcess[] {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendants(child.pid, all)]);
}
