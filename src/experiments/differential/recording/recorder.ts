// Runs the user's command with a stand-in for the build, which waits at each call until the call has been noted.
import {
  closeSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  readSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import type { DiskWatch } from "../../../host/disk-watch.js";
import { messageOf } from "../../../host/errors.js";
import { fromBytes, toBytes } from "../../../host/names.js";
import { procFile, statOf } from "../../../host/proc.js";
import { readPart } from "../../../host/read-part.js";
import { quote } from "../../../host/shell.js";
import { spawnInSession } from "../../../host/spawn.js";
import type { Entry } from "../../../schemas/scenario.js";
import { fileOf, ProcessTree, sleep } from "../process-tree.js";
import { type Content, Snapshots } from "./snapshots.js";
import { StdinRelay } from "./stdin-relay.js";

/** Where a scenario's tree has what the command had in its HOME and TMPDIR. */
export const TEMPORARY = ".upset-tmp";
/** How long calls in the background may outlive the command. */
const LINGER_MS = 1000;
const SAID_BYTES = 2000;
/** The answer to a call that keeps its own stdin. */
const OWN_STDIN = "own";

export interface RecordedCall {
  args: string[];
  env: Record<string, string>;
  cwd: string;
  umask: string;
  /** A file's `from` is the key of its content. */
  tree: Entry[];
  /** `content` is such a key too. A file that is read from its start has its `path`. */
  stdin?: { content: string; isPiped: boolean; path?: string };
  /** As a shell gives it. There is none if the call was killed, or outlived the command. */
  status?: number;
  /** Why it could not be noted whole. */
  problem?: string;
}

export interface Recording extends Pick<RecorderContext, "root" | "tmp" | "bin" | "env"> {
  calls: RecordedCall[];
  contents: Map<string, Content>;
  /** Of the command: a status, the name of a signal, or `flood`. */
  ending: number | string;
  /** The end of its output. */
  said: string;
}

export interface RecorderContext {
  root: string;
  scratch: string;
  tmp: string;
  /** First on the PATH. The stand-in goes there. */
  bin: string;
  build: { folder: string; name: string };
  env: Record<string, string>;
  disk: DiskWatch;
}

interface OpenCall {
  call: RecordedCall;
  /** The FIFO on which its stand-in waits. */
  answers: number;
  relay?: StdinRelay;
  /** The build's process, once it has been seen. */
  child?: number;
}

/** It asks from subshells, so that its own descriptors are the caller's while the recorder looks at them. */
function standIn(calls: string, { folder, name }: RecorderContext["build"]): string {
  const [fifo, log] = [`${quote(calls)}/$$`, quote(join(calls, "log"))];
  return `#!/bin/sh
upset_ask() { echo "$$ $1" >> ${log} && read -r answer < ${fifo} && echo "$answer"; }
upset_stdin=$(command -p mkfifo ${fifo} && upset_ask start) || exit 126
PATH=${quote(folder)}:$PATH
if [ "$upset_stdin" = ${OWN_STDIN} ]; then (exec ${quote(name)} "$@"); else (exec ${quote(name)} "$@" < "$upset_stdin"); fi
upset_status=$?
: "$(upset_ask $upset_status)"
exit $upset_status
`;
}

function wordsIn(pid: number, name: "cmdline" | "environ"): string[] {
  return fromBytes(readFileSync(`/proc/${pid}/${name}`))
    .split("\0")
    .slice(0, -1);
}

export class Recorder implements Disposable {
  readonly #context: RecorderContext;
  readonly #folder: string;
  readonly #log: number;
  readonly #processes: ProcessTree;
  readonly #snapshots = new Snapshots();
  readonly #calls: RecordedCall[] = [];
  /** By the process of the stand-in. */
  readonly #open = new Map<number, OpenCall>();
  #unread = "";

  constructor(context: RecorderContext) {
    const { scratch, bin, build, disk } = context;
    this.#context = context;
    this.#folder = join(scratch, "calls");
    for (const folder of [this.#folder, bin]) mkdirSync(folder);
    writeFileSync(toBytes(join(bin, build.name)), toBytes(standIn(this.#folder, build)), { mode: 0o755 });
    this.#log = openSync(join(this.#folder, "log"), "w+");
    this.#processes = new ProcessTree(false, disk);
  }

  run(command: string): Recording {
    const { root, tmp, bin, env, scratch } = this.#context;
    const output = join(scratch, "output");
    const pid = spawnInSession("/bin/sh", { argv: ["sh", "-c", command], env, folder: root, output });
    let ending: Recording["ending"] | undefined;
    while (ending === undefined) {
      this.#serve();
      ending = this.#processes.floodsDisk() ? "flood" : this.#processes.endingOf(pid);
    }
    const until = performance.now() + LINGER_MS;
    do this.#serve();
    while (this.#open.size > 0 && performance.now() < until);

    const said = fromBytes(readPart(output, Math.max(0, statSync(output).size - SAID_BYTES), SAID_BYTES));
    return { calls: this.#calls, contents: this.#snapshots.contents, ending, said, root, tmp, bin, env };
  }

  #serve(): void {
    sleep(1);
    for (const [pid, open] of this.#open) {
      open.relay?.advance();
      if (statOf(pid)?.state.match(/[^ZX]/))
        open.child = Number.parseInt(procFile(`${pid}/task/${pid}`, "children"), 10);
      else this.#close(pid, open);
    }
    const page = Buffer.allocUnsafe(4096);
    const lines = (this.#unread + page.toString("latin1", 0, readSync(this.#log, page))).split("\n");
    this.#unread = lines.pop() ?? "";
    for (const [pid, event] of lines.map((line) => line.split(" "))) {
      if (event === "start") this.#begin(Number(pid));
      else this.#end(Number(pid), Number(event));
    }
  }

  #begin(pid: number): void {
    const call: RecordedCall = { args: [], env: {}, cwd: this.#context.root, umask: "0022", tree: [] };
    const open: OpenCall = { call, answers: openSync(join(this.#folder, String(pid)), "r+") };
    this.#calls.push(call);
    this.#open.set(pid, open);
    try {
      this.#note(pid, open);
    } catch (error) {
      call.problem = messageOf(error);
    }
    writeSync(open.answers, `${open.relay?.path ?? OWN_STDIN}\n`);
  }

  #note(pid: number, open: OpenCall): void {
    const { call } = open;
    // The shell and the stand-in come first.
    call.args = wordsIn(pid, "cmdline").slice(2);
    call.env = Object.fromEntries(wordsIn(pid, "environ").map((assignment) => assignment.split(/=(.*)/s, 2)));
    call.cwd = fromBytes(readlinkSync(`/proc/${pid}/cwd`, "buffer"));
    call.umask = /^Umask:\s*(\d+)/m.exec(procFile(pid, "status"))?.[1] ?? call.umask;
    const { root, tmp } = this.#context;
    call.tree = [...this.#snapshots.take(root, "."), ...this.#snapshots.take(tmp, TEMPORARY)];

    const stdin = `/proc/${pid}/fd/0`;
    const stats = statSync(stdin, { throwIfNoEntry: false });
    if (stats?.isFIFO() || stats?.isSocket()) open.relay = new StdinRelay(pid, stats.isSocket());
    if (!stats?.isFile()) return;
    const position = Number(/^pos:\s*(\d+)/m.exec(procFile(pid, "fdinfo/0"))?.[1] ?? 0);
    const content = this.#snapshots.keep(readFileSync(stdin).subarray(position));
    call.stdin = { content, isPiped: false, path: position === 0 && stats.nlink > 0 ? fileOf(pid, 0) : undefined };
  }

  #end(pid: number, status: number): void {
    const open = this.#open.get(pid);
    if (!open) return;
    const { call, relay } = open;
    call.status = status;
    try {
      if (relay) call.stdin = { content: this.#snapshots.keep(relay.finish()), isPiped: true };
    } catch (error) {
      call.problem = messageOf(error);
    }
    relay?.[Symbol.dispose]();
    open.relay = undefined;
    writeSync(open.answers, "noted\n");
  }

  /** Whoever kills a stand-in means the build. */
  #close(pid: number, { call, answers, relay, child }: OpenCall): void {
    if (call.status === undefined && child && statOf(child)?.parent === process.pid) process.kill(child, "SIGTERM");
    relay?.[Symbol.dispose]();
    closeSync(answers);
    rmSync(join(this.#folder, String(pid)), { force: true });
    this.#open.delete(pid);
  }

  [Symbol.dispose](): void {
    this.#processes[Symbol.dispose]();
    for (const [pid, open] of this.#open) this.#close(pid, open);
    closeSync(this.#log);
  }
}
