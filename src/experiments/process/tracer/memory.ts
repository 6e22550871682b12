import { closeSync, openSync, readFileSync, readSync, writeSync } from "node:fs";
import { constants } from "node:os";
import { hex } from "../../../host/hex.js";
import { SystemCallError } from "../../../host/libc.js";

/** Entries of the auxiliary vector, which the kernel hands to a new program. */
const AUXILIARY = { entryPoint: 9n, randomBytes: 25n, fileName: 31n } as const;

/** A traced process's memory. Writes ignore page protection. It is bound to one program: exec needs a new one. */
export class Memory implements Disposable {
  readonly #pid: number;
  #fd: number | undefined;

  constructor(pid: number) {
    this.#pid = pid;
  }

  /** Shorter than asked where the mapping ends. The result is aligned for any typed array. */
  read(address: number, length: number): Buffer {
    return this.readInto(Buffer.allocUnsafeSlow(length), address);
  }

  readInto(bytes: Buffer, address: number): Buffer {
    return bytes.subarray(0, bytes.length === 0 ? 0 : readSync(this.#open(), bytes, 0, bytes.length, address));
  }

  readAddress(address: number): number {
    return Number(this.read(address, 8).readBigUInt64LE());
  }

  write(address: number, bytes: Uint8Array): void {
    const written = writeSync(this.#open(), bytes, 0, bytes.length, address);
    if (written === bytes.length) return;
    // An address that is not mapped is an error. The kernel writes nothing only where the process has died.
    if (written === 0) throw new SystemCallError("a write to the target", constants.errno.ESRCH);
    throw new Error(`short write to the target at ${hex(address)}`);
  }

  locate(name: keyof typeof AUXILIARY): number {
    const vector = readFileSync(`/proc/${this.#pid}/auxv`);
    for (let at = 0; at + 16 <= vector.length; at += 16) {
      if (vector.readBigUInt64LE(at) === AUXILIARY[name]) return Number(vector.readBigUInt64LE(at + 8));
    }
    throw new Error(`the kernel gave the target no ${name}`);
  }

  #open(): number {
    this.#fd ??= openSync(`/proc/${this.#pid}/mem`, "r+");
    return this.#fd;
  }

  [Symbol.dispose](): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}
