import { spawnSync } from "node:child_process";
import type { Architecture } from "../arch/architecture.js";
import { pluginOption } from "./command-line.js";
import { releaseOf } from "./version.js";

/** Those against whose source native/kernel/qemu-internals.h was checked. */
const KNOWN_RELEASES = ["7.2", "10.0"];

/** Undefined if the plugin can use QEMU's internals. */
export function whyNoInternals({ qemu }: Architecture, plugin: string): string | undefined {
  const release = releaseOf(qemu);
  if (!KNOWN_RELEASES.includes(release)) {
    return `upset knows the internals of QEMU ${KNOWN_RELEASES.join(" and ")}, not of ${release}`;
  }
  const options = ["-M", "none", "-nodefaults", "-display", "none", "-plugin", `${pluginOption(plugin)},check=on`];
  const { stdout, status } = spawnSync(qemu, options, { encoding: "utf8" });
  if (status !== 0) return "this QEMU's internals cannot be looked up";
  return stdout === "" ? undefined : `this QEMU does not export ${stdout}`;
}
