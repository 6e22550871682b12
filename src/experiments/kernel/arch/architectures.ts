import type { ArchName } from "../../../schemas/kernel.js";
import type { Architecture } from "./architecture.js";
import { ARM64 } from "./arm64.js";
import { I386 } from "./i386.js";
import { PPC } from "./ppc.js";
import { PPC64LE } from "./ppc64le.js";
import { X86_64 } from "./x86_64.js";

export const ARCHITECTURES: Record<ArchName, Architecture> = {
  x86_64: X86_64,
  i386: I386,
  ppc: PPC,
  ppc64le: PPC64LE,
  arm64: ARM64,
};
