import {
  chmodSync,
  closeSync,
  constants,
  ftruncateSync,
  lchownSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeSync,
} from "node:fs";
import { makeNode, setAttribute, setTimes } from "../../host/file-calls.js";
import { cString, toBytes } from "../../host/names.js";
import type { Entry } from "../../schemas/scenario.js";
import { ACL_ATTRIBUTES, encodeAcl } from "./acl.js";
import { nanosecondsOf } from "./metadata.js";
import { DEFAULT_TIMES, expand, inOrder, modeOf, type Places } from "./scenario.js";

const { S_IFBLK, S_IFCHR, S_IFIFO, S_IFSOCK } = constants;
const NODE_TYPES = { fifo: S_IFIFO, socket: S_IFSOCK, char: S_IFCHR, block: S_IFBLK };
const BLOCK = Buffer.alloc(4096);
const KEPT_SEQUENCES = 64;

const sequences = new Map<number, Buffer>();

/** What `seq` prints, so that a shell can make the same. No two blocks are alike, as with real data. */
function numbersFrom(seed: number, size: number): Buffer {
  let known = sequences.get(seed);
  if (!known || known.length < size) {
    known = Buffer.allocUnsafe(size + 32);
    for (let at = 0, number = seed; at < size; number++) at += known.write(`${number}\n`, at, "latin1");
    known = known.subarray(0, size);
    if (sequences.size === KEPT_SEQUENCES) sequences.clear();
    sequences.set(seed, known);
  }
  return known.subarray(0, size);
}

/** In a sparse file, blocks of zeros become holes. */
function writeBytes(fd: number, bytes: Buffer, isSparse: boolean): void {
  const step = isSparse ? BLOCK.length : Math.max(1, bytes.length);
  for (let at = 0; at < bytes.length; at += step) {
    const part = bytes.subarray(at, at + step);
    if (!isSparse || !part.equals(BLOCK.subarray(0, part.length))) writeSync(fd, part, 0, part.length, at);
  }
  ftruncateSync(fd, bytes.length);
}

export function writeFile(path: string, bytes: Buffer, isSparse: boolean, mode = 0o666): void {
  const fd = openSync(toBytes(path), "w", mode);
  try {
    writeBytes(fd, bytes, isSparse);
  } finally {
    closeSync(fd);
  }
}

/** A sparse original gives a sparse copy. */
function copyInto(fd: number, from: Buffer): void {
  const bytes = readFileSync(from);
  writeBytes(fd, bytes, statSync(from).blocks * 512 < bytes.length);
}

function writeContent(path: Buffer, { hole = 0, size = 0, seed = 1, text = "", from }: Entry, places: Places): void {
  const fd = openSync(path, "wx");
  try {
    if (from !== undefined) copyInto(fd, toBytes(from));
    if (hole > 0) ftruncateSync(fd, hole);
    if (size > 0) writeSync(fd, numbersFrom(seed, size), 0, size, hole);
    const tail = toBytes(expand(text, places));
    if (tail.length > 0) writeSync(fd, tail, 0, tail.length, hole + size);
  } finally {
    closeSync(fd);
  }
}

function create(entry: Entry, places: Places): void {
  const { type = "file", target = "", device: [major, minor] = [0, 0] } = entry;
  const name = `${places.root}/${entry.path}`;
  if (type === "file") writeContent(toBytes(name), entry, places);
  else if (type === "dir") mkdirSync(toBytes(entry.path === "." ? places.root : name));
  else if (type === "symlink") symlinkSync(toBytes(expand(target, places)), toBytes(name));
  else if (type === "hardlink") linkSync(toBytes(`${places.root}/${target}`), toBytes(name));
  else makeNode(cString(name), NODE_TYPES[type] | 0o644, major * 256 + (minor % 256) + (minor >> 8) * 2 ** 20);
}

/** In this order: a change of owner clears the set-id bits, and a mode can forbid setting attributes. */
function describe(entry: Entry, root: string): void {
  const { type, owner, group, xattrs = {}, mode } = entry;
  const name = `${root}/${entry.path}`;
  const path = cString(name);
  if (owner !== undefined || group !== undefined) lchownSync(toBytes(name), owner ?? -1, group ?? -1);
  for (const [key, value] of Object.entries(xattrs)) setAttribute(path, cString(key), toBytes(value));
  if (mode !== undefined && type !== "symlink") chmodSync(toBytes(name), modeOf(entry));
  for (const kind of ["acl", "defaultAcl"] as const) {
    const text = entry[kind];
    if (text !== undefined) setAttribute(path, cString(ACL_ATTRIBUTES[kind]), encodeAcl(text));
  }
  const { mtime = DEFAULT_TIMES.mtime, atime = DEFAULT_TIMES.atime } = entry;
  setTimes(path, nanosecondsOf(mtime), nanosecondsOf(atime));
}

/** Makes a tree at `places.root`, the same to the nanosecond each time. It counts on a umask of 022. */
export function buildFixture(tree: readonly Entry[], places: Places): void {
  const { created, described } = inOrder(tree);
  for (const entry of created) create(entry, places);
  for (const entry of described) describe(entry, places.root);
}
