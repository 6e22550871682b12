// A TCP connection keeps its port for a minute after its processes have ended, in the state TIME_WAIT.

import { closeSync } from "node:fs";
import { libc } from "./libc.js";
import { procFile } from "./proc.js";
import { bind, type Endpoint, type Family, STREAM, socket, socketAddress, socketsIn } from "./tcp.js";

const setsockopt = libc.func("int setsockopt(int fd, int level, int option, void *value, int length)");
const connect = libc.func("int connect(int fd, void *address, int length)");

const [SOL_SOCKET, SO_REUSEADDR] = [1, 2];

/** The old end answers a new connection from its peer's port with a stale ACK. That draws a reset, which ends it. */
function reset(family: Family, local: Endpoint, peer: Endpoint): void {
  const fd = socket(family.number, STREAM, 0);
  if (fd < 0) return;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, Int32Array.of(1), 4);
  if (bind(fd, socketAddress(family, peer), family.bytes) === 0) {
    connect(fd, socketAddress(family, local), family.bytes);
  }
  closeSync(fd);
}

function waitingCount(): number {
  return Number(/ tw (\d+)/.exec(procFile("self", "net/sockstat"))?.[1] ?? 0);
}

/** Frees those ports. It is for a private network, which has loopback alone, and in which nothing is running. */
export function endClosedConnections(): void {
  // A peer's port can be held by another such connection, and is free in a later round.
  for (let before = Infinity, count = waitingCount(); count > 0 && count < before; count = waitingCount()) {
    before = count;
    for (const { family, local, peer } of socketsIn("time wait")) reset(family, local, peer);
  }
}
