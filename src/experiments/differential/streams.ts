import { closeSync, openSync, statSync } from "node:fs";
import { constants } from "node:os";
import koffi from "koffi";
import { LEAST_FILE_BYTES } from "../../host/disk.js";
import { checked, libc, SystemCallError } from "../../host/libc.js";
import { readPart } from "../../host/read-part.js";

const fallocate = libc.func("int fallocate(int fd, int mode, int64_t offset, int64_t length)");
const pipe2 = libc.func("int pipe2(void *fds, int flags)");
const CLOSE_ON_EXEC = 0x80000;
const KEEP_SIZE = 1;
/** A pattern of `ignore` sees this much at once. */
const BLOCK_BYTES = 64 * 1024 ** 2;
const NEWLINE = 10;

/** What a pipe holds. */
export const PIPE_BYTES = 65536;

export function openPipe(): [reading: number, writing: number] {
  const ends = new Int32Array(2);
  checked("pipe", pipe2(ends, CLOSE_ON_EXEC));
  return [...ends] as [number, number];
}

/** Makes an empty file that has room for a complaint, even once the disk is full. Not every file system can. */
export function reserve(path: string): void {
  const fd = openSync(path, "a");
  const errno = fallocate(fd, KEEP_SIZE, 0, LEAST_FILE_BYTES) === 0 ? 0 : koffi.errno();
  closeSync(fd);
  if (errno === constants.errno.ENOSPC) throw new SystemCallError("fallocate", errno);
}

/** The first `most` bytes of a file, in blocks that end where a line does, unless it is longer than a block. */
export function* blocksOf(path: string, most = Infinity, blockBytes = BLOCK_BYTES): Generator<Buffer> {
  const size = Math.min(most, statSync(path, { throwIfNoEntry: false })?.size ?? 0);
  for (let at = 0; at < size; ) {
    const bytes = readPart(path, at, Math.min(blockBytes, size - at));
    if (bytes.length === 0) return;
    const end = at + bytes.length < size ? bytes.lastIndexOf(NEWLINE) + 1 || bytes.length : bytes.length;
    yield bytes.subarray(0, end);
    at += end;
  }
}
