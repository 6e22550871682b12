import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { SetupContext } from "../../../campaign/experiment.js";
import { cachedBuild } from "../../../host/build-cache.js";
import { messageOf, UsageError } from "../../../host/errors.js";
import { runTethered } from "../../../host/tethered.js";

async function download(metapackage: string, folder: string, { log, signal }: SetupContext): Promise<void> {
  const run = (...command: string[]): Promise<string> => runTethered(["env", "LC_ALL=C", ...command], folder, signal);
  const name = /Depends: (linux-image-\S+)/.exec(await run("apt-cache", "depends", metapackage))?.[1];
  if (name === undefined) throw new Error("apt knows no such package");
  log(`downloading ${name}, which is unpacked into the cache and not installed`);
  await run("apt-get", "download", name);
  const [archive = ""] = readdirSync(folder);
  await run("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar --extract ./boot', archive);
  const image = readdirSync(join(folder, "boot")).find((file) => file.startsWith("vmlinuz")) ?? "vmlinuz";
  renameSync(join(folder, "boot", image), join(folder, "image"));
  for (const litter of [archive, "boot"]) rmSync(join(folder, litter), { recursive: true });
}

/** The image of the kernel that Debian's `metapackage` stood for when it was first asked for. */
export async function debianKernel(metapackage: string, context: SetupContext): Promise<string> {
  const build = async (output: string): Promise<void> => {
    mkdirSync(output);
    await download(metapackage, output, context).catch((error: unknown) => {
      context.signal?.throwIfAborted();
      throw new UsageError(
        `cannot get ${metapackage} with apt: ${messageOf(error)}\n` +
          "If apt's lists are old or missing, run apt-get update. Or pass a kernel of your own with --kernel.",
      );
    });
  };
  const folder = await cachedBuild("debian-kernel", [metapackage], build, context.signal);
  return join(folder, "image");
}
