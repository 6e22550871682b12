import { closeSync } from "node:fs";
import { checked, libc } from "../../host/libc.js";

const socket = libc.func("int socket(int domain, int type, int protocol)");
const setOption = libc.func("int setsockopt(int fd, int level, int name, void *value, unsigned int length)");
const bind = libc.func("int bind(int fd, void *address, unsigned int length)");
const getName = libc.func("int getsockname(int fd, void *address, void *length)");

const AF_INET = 2;
const STREAM_CLOSE_ON_EXEC = 1 | 0x80000;
const [SOL_SOCKET, SO_REUSEADDR] = [1, 2];

function loopback(port: number): Buffer {
  return Buffer.of(AF_INET, 0, port >> 8, port & 0xff, 127, 0, 0, 1, ...new Uint8Array(8));
}

function reusableSocket(): number {
  const fd = checked("socket", socket(AF_INET, STREAM_CLOSE_ON_EXEC, 0));
  checked("setsockopt", setOption(fd, SOL_SOCKET, SO_REUSEADDR, Int32Array.of(1), 4));
  return fd;
}

/**
 * A port on loopback for one worker's daemons. It stays bound, but not listening, so the kernel gives it to nobody
 * else, even without a sandbox. A daemon that sets SO_REUSEADDR, as nearly all do, can still take it.
 */
export class Port {
  readonly number: number;

  constructor() {
    const [fd, address] = [reusableSocket(), loopback(0)];
    checked("bind", bind(fd, address, address.length));
    checked("getsockname", getName(fd, address, Uint32Array.of(address.length)));
    this.number = address.readUInt16BE(2);
  }

  /** Binding fails once someone listens. Connecting would show in the daemon's log. */
  get isListening(): boolean {
    const [fd, address] = [reusableSocket(), loopback(this.number)];
    const isTaken = bind(fd, address, address.length) !== 0;
    closeSync(fd);
    return isTaken;
  }
}
