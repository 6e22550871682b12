import type { TimeLimits } from "../tracer/watchdog.js";
import { type Client, type ClientEnd, Clients } from "./clients.js";
import { FILES } from "./files.js";
import type { Server } from "./server.js";

export type Role = "setup" | "ready" | "drive" | "stop" | "verifyReplica" | "verify";

function hasFailed({ end }: Client): boolean {
  return end !== undefined && !(end.kind === "exited" && end.code === 0);
}

/** The commands around the server of one run, from its first start to the end of its restart. */
export class Session implements Disposable {
  readonly clients = new Clients();
  readonly server: Server;
  readonly #beside = new Map<number, Client>();
  #isServerGone = false;
  #failureWhileServed: ClientEnd | undefined;

  constructor(server: Server) {
    this.server = server;
  }

  /** How the first process beside the server has failed, if one has. */
  get besideFailure(): ClientEnd | undefined {
    // One that has lost its server may exit with any status.
    const ends = [...this.#beside.values()].filter(hasFailed).map(({ end }) => end);
    return this.#failureWhileServed ?? ends.find((end) => !this.#isServerGone || end?.kind === "signal");
  }

  /** Call it as the server is told to stop, or has ended by itself. */
  onServerGone(): void {
    this.#failureWhileServed = this.besideFailure;
    this.#isServerGone = true;
  }

  start(role: Role): Client {
    const { spec, workspace, stdin } = this.server;
    const script = spec[role] ?? "";
    if (role === "drive")
      return this.#start(script, { output: workspace.stdout, errors: workspace.stderr, input: stdin });
    const [output, errors] = role === "verify" || role === "verifyReplica" ? FILES[role] : [FILES.commands];
    return this.#start(script, { output: this.server.pathOf(output), errors: errors && this.server.pathOf(errors) });
  }

  /** While nothing is traced. */
  run(role: Role, limits: TimeLimits): ClientEnd {
    return this.clients.waitFor(this.start(role), limits);
  }

  /** Those that `isWanted` picks, unless they have been started and have not failed. */
  startBeside(isWanted: (command: string) => boolean): void {
    for (const [index, command] of this.server.spec.beside.entries()) {
      const started = this.#beside.get(index);
      if ((started && !hasFailed(started)) || !isWanted(command)) continue;
      this.#beside.set(index, this.#start(command, { output: this.server.pathOf(FILES.beside) }));
    }
  }

  #start(script: string, streams: { output: string; errors?: string; input?: string }): Client {
    const { env, folder } = this.server.command;
    return this.clients.start(this.server.ports.fill(script), { env, folder, ...streams });
  }

  [Symbol.dispose](): void {
    this.clients[Symbol.dispose]();
  }
}
