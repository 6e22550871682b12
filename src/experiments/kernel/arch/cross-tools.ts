import { existsSync } from "node:fs";
import { program, type Requirement } from "../../../host/requirements.js";

export const GDB_MULTIARCH = program("gdb-multiarch", "gdb-multiarch", "replay --gdb only");

/** A compiler and a static C library for another architecture, which Debian calls `debianName`. */
export function crossTools(toolPrefix: string, debianName: string): Requirement[] {
  const triple = toolPrefix.slice(0, -1);
  const purpose = "to build the guest's programs";
  return [
    program(`${toolPrefix}gcc`, `gcc-${triple}`, purpose),
    {
      name: `a C library for ${triple}`,
      purpose,
      debianPackage: `libc6-dev-${debianName}-cross`,
      isMet: () => existsSync(`/usr/${triple}/lib/libc.a`),
    },
  ];
}
