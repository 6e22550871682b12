import { execFileSync } from "node:child_process";
import { program, type Requirement } from "../../../host/requirements.js";

export const CXXFILT: Requirement = program("c++filt", "binutils", "C++ names");

/** Leaves out what the compiler and the linker add: `.cold`, `.isra.0`, `@GLIBC_2.14`. */
export function withoutSuffix(symbol: string): string {
  return symbol.replace(/[.@].*/, "");
}

export function withoutAbiTags(name: string): string {
  return name.replaceAll(/\[abi:\w+\]/g, "");
}

function filter(symbols: readonly string[], args: readonly string[]): string[] {
  if (symbols.length === 0) return [];
  const input = symbols.map((symbol) => `${withoutSuffix(symbol)}\n`).join("");
  const output = execFileSync(CXXFILT.name, args, { input, encoding: "utf8", maxBuffer: Infinity });
  return output.split("\n", symbols.length).map(withoutAbiTags);
}

/** As in `ns::Class::method`, with no parameters and no return type. */
export function demangleNames(symbols: readonly string[]): string[] {
  return filter(symbols, ["--no-params"]);
}

export function demangleSignatures(symbols: readonly string[]): string[] {
  return filter(symbols, []);
}
