import koffi from "koffi";
import { UsageError } from "./errors.js";
import { findOnPath } from "./program-path.js";

/** Something that a campaign needs from the machine. upset names what is missing and never installs it. */
export interface Requirement {
  name: string;
  purpose: string;
  debianPackage: string;
  isMet(): boolean;
}

export function program(name: string, debianPackage: string, purpose: string): Requirement {
  return { name, purpose, debianPackage, isMet: () => findOnPath(name) !== undefined };
}

export function sharedLibrary(name: string, debianPackage: string, purpose: string): Requirement {
  const isMet = (): boolean => {
    try {
      koffi.load(name).unload();
      return true;
    } catch {
      return false;
    }
  };
  return { name, purpose, debianPackage, isMet };
}

export function installLine(missing: readonly Requirement[]): string {
  const packages = new Set(missing.map((requirement) => requirement.debianPackage));
  return `sudo apt-get install ${[...packages].join(" ")}`;
}

export function assertMet(requirements: readonly Requirement[]): void {
  const missing = requirements.filter((requirement) => !requirement.isMet());
  if (missing.length === 0) return;
  const names = missing.map(({ name, purpose }) => `${name} (${purpose})`).join(", ");
  throw new UsageError(`missing: ${names}. Install with:\n  ${installLine(missing)}`);
}
