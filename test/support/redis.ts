import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { afterAll } from "vitest";
import { newFolder } from "./folders.ts";

const children = [];
afterAll(() => {
  for (const child of children) child.kill("SIGKILL");
});

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** On loopback, and saving nothing, so that a restart loses every job. */
export async function startRedis(flags) {
  const args = ["--bind", "127.0.0.1", "--save", "", ...flags].map(String);
  const child = spawn("redis-server", args, { cwd: newFolder(), stdio: ["ignore", "pipe", "ignore"] });
  children.push(child);
  let log = "";
  await new Promise((resolve, reject) => {
    child.stdout.on("data", (text) => {
      log += text;
      if (/ready to accept/i.test(log)) resolve();
    });
    child.on("close", () => reject(new Error(log)));
  });
  return child;
}
