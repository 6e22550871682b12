import { execFileSync } from "node:child_process";
import { posix } from "node:path";
import { hex } from "../../../host/hex.js";
import { lastAtMost } from "../../../host/sorted.js";
import type { Mark } from "../arch/architecture.js";
import type { KernelMemory } from "./memory.js";
import type { KernelSymbol } from "./symbols.js";

const TOP_FOLDERS = "arch block certs crypto drivers fs init io_uring ipc kernel lib mm net rust security sound virt";
const IN_TREE = new RegExp(`^(${TOP_FOLDERS.replaceAll(" ", "|")})/.*\\.[cS]$`);

function fromDebugInfo(vmlinux: string, functions: readonly KernelSymbol[]): Mark[] {
  const input = functions.map(({ address }) => hex(address)).join("\n");
  const listing = execFileSync("addr2line", ["-ai", "-e", vmlinux], { input, encoding: "utf8", maxBuffer: 2 ** 28 });
  // The last line for an address is the function that all the others are inlined into.
  const files = listing
    .split(/^0x.*\n/m)
    .slice(1)
    .map((lines) => posix.normalize(/(.*):.*\n$/.exec(lines)?.[1] ?? ""));
  const root = files.find((file) => file.endsWith("kernel/fork.c"))?.slice(0, -"kernel/fork.c".length) ?? "";
  return functions.map(({ address }, index) => ({ address, path: files[index]?.replace(root, "") ?? "" }));
}

function commonFolder(a: string, b: string): string | undefined {
  const [left, right] = [a.split("/"), b.split("/")];
  const length = left.findIndex((part, index) => part !== right[index]);
  return length < 0 ? a : left.slice(0, length).join("/") || undefined;
}

/**
 * The source path of each function, by address. The kernel is linked folder by folder, so a function with no mark of
 * its own lies in what the marks on either side of it have in common.
 */
export function sourcePaths(memory: KernelMemory, vmlinux: string | undefined): Map<bigint, string> {
  const { symbols, arch } = memory;
  const functions = symbols.all.filter(({ address }) => symbols.isCode(address));
  const isUsable = ({ address, path }: Mark): boolean => symbols.isCode(address) && IN_TREE.test(path);
  const described = vmlinux === undefined ? [] : fromDebugInfo(vmlinux, functions).filter(isUsable);
  const marks = described.length > 0 ? described : (arch.sourceMarks?.(memory).filter(isUsable) ?? []);
  marks.sort((a, b) => Number(a.address - b.address));

  const offsetOf = (address: bigint): number => Number(address - symbols.text.start);
  const paths = new Map<bigint, string>();
  for (const { address, size } of functions) {
    const index = lastAtMost(marks.length, (i) => offsetOf((marks[i] as Mark).address), offsetOf(address) - 1);
    const [before, next] = [marks[index], marks[index + 1]];
    const isOwn = next && next.address < address + BigInt(size);
    const path = isOwn ? next.path : before && next && commonFolder(before.path, next.path);
    if (path) paths.set(address, path);
  }
  return paths;
}
