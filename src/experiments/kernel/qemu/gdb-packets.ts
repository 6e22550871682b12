// The framing of gdb's remote protocol. Packets are Latin-1 text, so that each byte is one character.

function checksumOf(body: string): string {
  let sum = 0;
  for (let i = 0; i < body.length; i++) sum += body.charCodeAt(i);
  return (sum % 256).toString(16).padStart(2, "0");
}

export function framed(payload: string): string {
  const body = payload.replaceAll(/[#$*}]/g, (special) => `}${String.fromCharCode(special.charCodeAt(0) ^ 0x20)}`);
  return `$${body}#${checksumOf(body)}`;
}

/** Cuts a stream into payloads, and drops the acknowledgements between them. QEMU compresses no runs. */
export class PacketReader {
  #rest = "";

  push(chunk: string): string[] {
    const text = this.#rest + chunk;
    const payloads: string[] = [];
    let end = 0;
    for (const match of text.matchAll(/\$([^#]*)#(..)/gs)) {
      const [whole, body = "", checksum] = match;
      if (checksum !== checksumOf(body)) throw new Error("a packet from QEMU's gdb stub has a wrong checksum");
      payloads.push(
        body.replaceAll(/}(.)/gs, (_, escaped: string) => String.fromCharCode(escaped.charCodeAt(0) ^ 0x20)),
      );
      end = match.index + whole.length;
    }
    this.#rest = text.slice(end);
    return payloads;
  }
}
