// The ports that `{{port}}`, `{{port2}}` and so on stand for.
import { closeSync } from "node:fs";
import { constants } from "node:os";
import koffi from "koffi";
import { checked, libc } from "../../../host/libc.js";
import { procFile } from "../../../host/proc.js";
import { isInSandbox } from "../../../host/sandbox.js";
import { MOST_PORTS, PORT_PLACEHOLDER } from "./placeholders.js";

const socket = libc.func("int socket(int family, int type, int protocol)");
const bind = libc.func("int bind(int fd, void *address, int length)");
const getsockname = libc.func("int getsockname(int fd, void *address, void *length)");

const STREAM_CLOEXEC = 1 | 0x80000;
const LISTEN = "0A";
/** Below those that the kernel gives to clients. Each sandbox has a network of its own, so all workers have these. */
const FIRST_PRIVATE_PORT = 20001;
const IPV4 = { family: 2, bytes: 16, hostAt: 4, loopback: "7f000001" };
const IPV6 = { family: 10, bytes: 28, hostAt: 23, loopback: "01" };

function addressOf({ family, bytes, hostAt, loopback }: typeof IPV4, port: number): Buffer {
  const address = Buffer.alloc(bytes);
  address.writeUInt16LE(family);
  address.writeUInt16BE(port, 2);
  address.write(loopback, hostAt, "hex");
  return address;
}

/** All are held at once, so that they differ. */
function freePorts(): number[] {
  const fds = Array.from({ length: MOST_PORTS }, () => checked("socket", socket(IPV4.family, STREAM_CLOEXEC, 0)));
  try {
    return fds.map((fd) => {
      const address = addressOf(IPV4, 0);
      checked("bind", bind(fd, address, address.length));
      checked("getsockname", getsockname(fd, address, Int32Array.of(address.length)));
      return address.readUInt16BE(2);
    });
  } finally {
    for (const fd of fds) closeSync(fd);
  }
}

export class Ports {
  readonly #numbers = isInSandbox()
    ? Array.from({ length: MOST_PORTS }, (_, index) => FIRST_PRIVATE_PORT + index)
    : freePorts();

  fill(text: string): string {
    return text.replaceAll(PORT_PLACEHOLDER, (_, number: string) => String(this.#numbers[Number(number || 1) - 1]));
  }

  /** Undoes `fill`, so that a record is the same whichever ports its worker had. */
  withPlaceholders(text: string): string {
    return text.replaceAll(/\b\d{4,5}\b/g, (digits) => {
      const index = this.#numbers.indexOf(Number(digits));
      return index < 0 ? digits : `{{port${index === 0 ? "" : index + 1}}}`;
    });
  }

  /** Whether a server that does not ask to reuse addresses would fail to get that one. */
  isHeld(number: number): boolean {
    return [IPV4, IPV6].some((kind) => {
      const fd = socket(kind.family, STREAM_CLOEXEC, 0);
      if (fd < 0) return false;
      const address = addressOf(kind, this.#numbers[number - 1] ?? 0);
      const isHeld = bind(fd, address, kind.bytes) < 0 && koffi.errno() === constants.errno.EADDRINUSE;
      closeSync(fd);
      return isHeld;
    });
  }

  /** Whether a socket listens on `{{port}}`. To connect instead would give the server work, and some log that as an error. */
  isListening(): boolean {
    const port = (this.#numbers[0] ?? 0).toString(16).toUpperCase().padStart(4, "0");
    const listener = new RegExp(`:${port} 0+:0000 ${LISTEN} `);
    return ["net/tcp", "net/tcp6"].some((table) => listener.test(procFile("self", table)));
  }
}
