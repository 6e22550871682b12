interface ByteOrder {
  isBigEndian: boolean;
}

export function numberOf(bytes: Uint8Array, { isBigEndian }: ByteOrder): bigint {
  const ordered = Buffer.from(bytes);
  return BigInt(`0x0${(isBigEndian ? ordered : ordered.reverse()).toString("hex")}`);
}

export function bytesOf(value: bigint, length: number, { isBigEndian }: ByteOrder): Buffer {
  const digits = BigInt.asUintN(8 * length, value).toString(16);
  const bytes = Buffer.from(digits.padStart(2 * length, "0"), "hex");
  return isBigEndian ? bytes : bytes.reverse();
}

/** How many bytes the user's mask needs, or 0 if there is none. */
export function maskBytes({ mask }: { mask?: string }): number {
  return mask === undefined ? 0 : Math.ceil(BigInt(mask).toString(16).length / 2);
}
