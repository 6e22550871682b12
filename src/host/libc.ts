import { constants } from "node:os";
import koffi, { type LibraryHandle } from "koffi";

export const libc: LibraryHandle = koffi.load("libc.so.6");

export class SystemCallError extends Error {
  readonly code: string;

  constructor(call: string, errno: number) {
    const code = Object.entries(constants.errno).find(([, number]) => number === errno)?.[0] ?? `errno ${errno}`;
    super(`${call} failed with ${code}`);
    this.code = code;
  }
}

/** Passes on a C function's result, or throws its errno. Call it before any other C function. */
export function checked(call: string, result: number | bigint): number {
  if (result === -1) throw new SystemCallError(call, koffi.errno());
  return Number(result);
}
