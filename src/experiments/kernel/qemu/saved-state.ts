// upset's side of native/kernel/registers.c, which reaches the registers that the gdb stub hides.
import type { Duplex } from "node:stream";
import type { StateField } from "../arch/architecture.js";
import { Inbox } from "./inbox.js";

const NAME_BYTES = 64;

/** A register is one or more fields of the state that QEMU saves of a processor. The first has its lowest bits. */
export class SavedState {
  readonly inbox = new Inbox<Buffer>();
  readonly #socket: Duplex;

  constructor(socket: Duplex) {
    this.#socket = socket;
    socket.on("data", (answer: Buffer) => this.inbox.put(answer));
  }

  async read(cpu: number, fields: readonly StateField[]): Promise<bigint> {
    let value = 0n;
    for (const field of fields.toReversed()) {
      value = (value << BigInt(field.bits)) | BigInt.asUintN(field.bits, await this.#order(cpu, field));
    }
    return value;
  }

  async write(cpu: number, fields: readonly StateField[], value: bigint): Promise<void> {
    let rest = value;
    for (const field of fields) {
      await this.#order(cpu, field, BigInt.asUintN(field.bits, rest));
      rest >>= BigInt(field.bits);
    }
  }

  async #order(cpu: number, { name, index = 0 }: StateField, value?: bigint): Promise<bigint> {
    const words = BigUint64Array.of(BigInt(value !== undefined), BigInt(cpu), BigInt(index), value ?? 0n);
    this.#socket.write(Buffer.concat([Buffer.from(words.buffer), Buffer.from(name)], words.byteLength + NAME_BYTES));
    const answer = await this.inbox.take();
    if (answer[0] === 0) throw new Error(`QEMU saves no field ${name}[0x${index.toString(16)}] of its processor`);
    return answer.readBigUInt64LE(8);
  }
}
