// The code of an architecture whose every instruction has four bytes, as its own objdump reads it.
import { execFileSync } from "node:child_process";
import { writeSync } from "node:fs";
import { hex } from "../../../host/hex.js";
import { MappedFile } from "../../../host/mapped-file.js";
import type { Architecture, Instruction } from "./architecture.js";

const LENGTH = 4;

function disassemble(objdump: string, format: readonly string[], code: Buffer, address: bigint): Instruction[] {
  using file = MappedFile.inMemory("upset-code", 0);
  writeSync(file.fd, code);
  const args = ["-Dz", "-b", "binary", ...format, "--no-show-raw-insn", `--adjust-vma=${hex(address)}`, "/dev/stdin"];
  const listing = execFileSync(objdump, args, { encoding: "utf8", stdio: [file.fd, "pipe", "pipe"] });
  return [...listing.matchAll(/^ *([\da-f]+):\t(.*?)(?:\s*\/\/.*)?$/gm)].map(([, at, text = ""]) => ({
    offset: Number(BigInt(`0x${at}`) - address),
    length: LENGTH,
    text: text.trim().replaceAll(/\s+/g, " "),
  }));
}

/** `format` tells objdump the processor. */
export function fixedWidth(
  toolPrefix: string,
  format: readonly string[],
): Pick<Architecture, "longestInstruction" | "sitesIn" | "disassemble"> {
  return {
    longestInstruction: LENGTH,
    sitesIn: (code) => Array.from({ length: code.length / LENGTH }, (_, i) => ({ offset: LENGTH * i, length: LENGTH })),
    disassemble: (code, address) => disassemble(`${toolPrefix}objdump`, format, code, address),
  };
}
