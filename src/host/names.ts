// File names are bytes. Here a byte that is no part of UTF-8 is a lone surrogate, as in Python, which JSON can hold.
import { isUtf8 } from "node:buffer";

const ESCAPE_BASE = 0xdc00;
const ESCAPE = /([\udc80-\udcff])/u;

export function fromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let text = "";
  for (let at = 0; at < bytes.length; ) {
    const length = [1, 2, 3, 4].find((each) => isUtf8(bytes.subarray(at, at + each)));
    text += length ? bytes.toString("utf8", at, at + length) : String.fromCharCode(ESCAPE_BASE + bytes.readUInt8(at));
    at += length ?? 1;
  }
  return text;
}

export function toBytes(text: string): Buffer {
  if (!ESCAPE.test(text)) return Buffer.from(text);
  const parts = text.split(ESCAPE);
  return Buffer.concat(
    parts.map((part, i) => (i % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(part))),
  );
}

/** For a C function. */
export function cString(text: string): Buffer {
  return toBytes(`${text}\0`);
}
