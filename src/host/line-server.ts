import { type ChildProcessByStdio, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { HostError } from "./errors.js";

/** An external program that answers lines with lines, kept running because starting it is the costly part. */
export class LineServer implements Disposable {
  readonly #program: string;
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #lines: AsyncIterator<string>;
  #previous: Promise<unknown> = Promise.resolve();

  constructor(program: string, args: readonly string[]) {
    this.#program = program;
    // Detached, so that Ctrl-C reaches upset alone. The end of its input ends it.
    this.#child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"], detached: true });
    // Either failure also ends the output, which is where `ask` reports it.
    this.#child.on("error", () => {});
    this.#child.stdin.on("error", () => {});
    this.#lines = createInterface({ input: this.#child.stdout })[Symbol.asyncIterator]();
  }

  /** Sends one question, and collects lines until `isComplete` holds. */
  ask(question: string, isComplete: (lines: readonly string[]) => boolean): Promise<string[]> {
    const answer = this.#previous.then(async () => {
      this.#child.stdin.write(`${question}\n`);
      const lines: string[] = [];
      do {
        const line = await this.#lines.next();
        if (line.done) throw new HostError(`${this.#program} ended unexpectedly`);
        lines.push(line.value);
      } while (!isComplete(lines));
      return lines;
    });
    this.#previous = answer;
    return answer;
  }

  [Symbol.dispose](): void {
    this.#child.kill("SIGKILL");
  }
}
