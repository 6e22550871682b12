// The ports that `{{port}}`, `{{port2}}` and so on stand for.
import { closeSync } from "node:fs";
import { constants } from "node:os";
import koffi from "koffi";
import { checked, libc } from "../../../host/libc.js";
import { isInSandbox } from "../../../host/sandbox.js";
import { bind, type Family, IPV4, IPV6, STREAM, socket, socketAddress, socketsIn } from "../../../host/tcp.js";
import { MOST_PORTS, PORT_PLACEHOLDER } from "./placeholders.js";

const getsockname = libc.func("int getsockname(int fd, void *address, void *length)");

/** Below those that the kernel gives to clients. Each sandbox has a network of its own, so all workers have these. */
const FIRST_PRIVATE_PORT = 20001;

function addressOf(family: Family, port: number): Buffer {
  return socketAddress(family, { host: family.loopback, port });
}

/** All are held at once, so that they differ. */
function freePorts(): number[] {
  const fds = Array.from({ length: MOST_PORTS }, () => checked("socket", socket(IPV4.number, STREAM, 0)));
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
    return [IPV4, IPV6].some((family) => {
      const fd = socket(family.number, STREAM, 0);
      if (fd < 0) return false;
      const address = addressOf(family, this.#numbers[number - 1] ?? 0);
      const isHeld = bind(fd, address, family.bytes) < 0 && koffi.errno() === constants.errno.EADDRINUSE;
      closeSync(fd);
      return isHeld;
    });
  }

  /** Whether a socket listens on `{{port}}`. To connect instead would give the server work, and some log that as an error. */
  isListening(): boolean {
    return socketsIn("listening").some(({ local }) => local.port === this.#numbers[0]);
  }
}
