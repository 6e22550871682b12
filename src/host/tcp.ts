// TCP sockets, without Node's event loop, which a tracer blocks.
import { libc } from "./libc.js";
import { procFile } from "./proc.js";

export const socket = libc.func("int socket(int family, int type, int protocol)");
export const bind = libc.func("int bind(int fd, void *address, int length)");

/** A stream that never blocks, and that no child inherits. */
export const STREAM = 1 | 0x800 | 0x80000;
export const IPV4 = { number: 2, table: "net/tcp", bytes: 16, hostAt: 4, loopback: "0100007F" };
export const IPV6 = { number: 10, table: "net/tcp6", bytes: 28, hostAt: 8, loopback: "01000000".padStart(32, "0") };
const STATES = { listening: "0A", "time wait": "06" };

export type Family = typeof IPV4;

/** `host` is as the kernel's tables spell it, with each 32 bits as a number. */
export interface Endpoint {
  host: string;
  port: number;
}

export function socketAddress(family: Family, { host, port }: Endpoint): Buffer {
  const address = Buffer.alloc(family.bytes);
  address.writeUInt16LE(family.number);
  address.writeUInt16BE(port, 2);
  Buffer.from(host, "hex").swap32().copy(address, family.hostAt);
  return address;
}

function endpointOf(text: string): Endpoint {
  const [host = "", port = ""] = text.split(":");
  return { host, port: Number.parseInt(port, 16) };
}

/** Those of this process's network. */
export function socketsIn(state: keyof typeof STATES): { family: Family; local: Endpoint; peer: Endpoint }[] {
  return [IPV4, IPV6].flatMap((family) =>
    procFile("self", family.table)
      .split("\n")
      .map((line) => line.trim().split(/\s+/, 4))
      .filter((fields) => fields[3] === STATES[state])
      .map(([, local = "", peer = ""]) => ({ family, local: endpointOf(local), peer: endpointOf(peer) })),
  );
}
