import { closeSync, fstatSync, openSync, readSync } from "node:fs";

/** As much of that part as the file has. A negative position counts from its end. */
export function readPart(path: string | Buffer, position: number, length: number): Buffer {
  const fd = openSync(path, "r");
  try {
    const { size } = fstatSync(fd);
    const start = position < 0 ? Math.max(0, size + position) : position;
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(length, size - start)));
    return bytes.length === 0 ? bytes : bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, start));
  } finally {
    closeSync(fd);
  }
}
