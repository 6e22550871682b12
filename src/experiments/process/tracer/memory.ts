import { closeSync, openSync, readSync, writeSync } from "node:fs";

/** A traced process's memory. Writes ignore page protection. Open it after exec: it is bound to one image. */
export class Memory implements Disposable {
  readonly #fd: number;

  constructor(pid: number) {
    this.#fd = openSync(`/proc/${pid}/mem`, "r+");
  }

  /** Shorter than asked where the mapping ends. The result is aligned for any typed array. */
  read(address: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafeSlow(length);
    return bytes.subarray(0, length === 0 ? 0 : readSync(this.#fd, bytes, 0, length, address));
  }

  readAddress(address: number): number {
    return Number(this.read(address, 8).readBigUInt64LE());
  }

  write(address: number, bytes: Uint8Array): void {
    const written = writeSync(this.#fd, bytes, 0, bytes.length, address);
    if (written !== bytes.length) throw new Error(`short write to the target at 0x${address.toString(16)}`);
  }

  [Symbol.dispose](): void {
    closeSync(this.#fd);
  }
}
