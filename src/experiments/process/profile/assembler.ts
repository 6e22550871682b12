/** Machine code under construction, for a known address. Opcodes are given as hex, with the assembly beside them. */
export class Assembler {
  readonly #parts: Uint8Array[] = [];
  here: number;

  constructor(readonly start: number) {
    this.here = start;
  }

  bytes(bytes: Uint8Array): this {
    this.#parts.push(bytes);
    this.here += bytes.length;
    return this;
  }

  op(hex: string): this {
    return this.bytes(Buffer.from(hex, "hex"));
  }

  int32(value: number): this {
    return this.bytes(new Uint8Array(Int32Array.of(value).buffer));
  }

  int64(value: number): this {
    return this.bytes(new Uint8Array(BigInt64Array.of(BigInt(value)).buffer));
  }

  /** The displacement that ends an instruction: a branch target, or an operand relative to rip. */
  relative(address: number): this {
    return this.int32(address - (this.here + 4));
  }

  /** mov [rip+slot], register; for the first eight general registers, by number. */
  save(register: number, slot: number): this {
    return this.bytes(Uint8Array.of(0x48, 0x89, 0x05 | (register << 3))).relative(slot);
  }

  /** mov register, [rip+slot] */
  restore(register: number, slot: number): this {
    return this.bytes(Uint8Array.of(0x48, 0x8b, 0x05 | (register << 3))).relative(slot);
  }

  /** mov register, value */
  load(register: number, value: number): this {
    return this.bytes(Uint8Array.of(0x48, 0xb8 + register)).int64(value);
  }

  jump(address: number): this {
    return this.op("e9").relative(address);
  }

  finish(): Buffer {
    return Buffer.concat(this.#parts);
  }
}

export const RAX = 0;
export const RCX = 1;
export const RDX = 2;
