// The user's commands around a server. They run in the shell, and are not traced.
import { libc } from "../../../host/libc.js";
import { adoptOrphans } from "../../../host/orphans.js";
import { procFile, statOf, ThreadFiles } from "../../../host/proc.js";
import { KILL_ON_CLOSE } from "../../../host/run-program.js";
import { isInSandbox } from "../../../host/sandbox.js";
import { quote } from "../../../host/shell.js";
import { type Command, spawnInSession } from "../../../host/spawn.js";
import { type Ending, endingOf, reap, signalName } from "../../../host/wait.js";
import { sum } from "../../../stats/sum.js";
import { unlessGone } from "../tracer/thread.js";
import { ANY_THREAD, hasEnded, waitForStop } from "../tracer/wait.js";
import { type Breach, type Outsiders, type TimeLimits, Watchdog } from "../tracer/watchdog.js";
import { Activity, idsIn } from "./activity.js";

const pipe2 = libc.func("int pipe2(void *ends, int flags)");
const O_CLOEXEC = 0x80000;
const WNOHANG = 1;
const SHELL = "/bin/sh";

export type ClientEnd =
  { kind: "exited"; code: number } | { kind: "signal"; signal: string } | ({ kind: "timeout" } & Breach);

export interface Client {
  readonly pid: number;
  end?: ClientEnd;
}

export function clientEndOf(ending: Ending): Exclude<ClientEnd, { kind: "timeout" }> {
  return ending.kind === "exited" ? ending : { kind: "signal", signal: signalName(ending.signal) };
}

let lifeline: number | undefined;

/** A sandbox ends all that is in it when upset dies. Without one, each command watches a pipe that closes then. */
function shellCommand(script: string, input: string): Pick<Command, "argv" | "input"> {
  if (isInSandbox()) return { argv: ["sh", "-c", script], input };
  if (lifeline === undefined) {
    const ends = new Int32Array(2);
    pipe2(ends, O_CLOEXEC);
    lifeline = ends[0];
    adoptOrphans();
  }
  return { argv: ["sh", "-c", KILL_ON_CLOSE, "sh", SHELL, "-c", `exec < ${quote(input)}\n${script}`], input: lifeline };
}

function descendantsOf(pid: number): number[] {
  const children = idsIn(procFile(`${pid}/task/${pid}`, "children"));
  return [pid, ...children.flatMap(descendantsOf)];
}

/** The commands of one run, with all that they start. Disposing of it kills them all. */
export class Clients implements Outsiders, Disposable {
  readonly #own = new ThreadFiles(process.pid, process.pid);
  /** This process's other children: the server, its checkpoints and an oracle. */
  readonly #others = new Set(idsIn(this.#own.read("children")));
  readonly #started = new Map<number, Client>();
  readonly #activity = new Activity();
  #signature: string | undefined;
  #mayHaveAny = false;

  start(script: string, { input = "/dev/null", ...command }: Omit<Command, "argv"> & { input?: string }): Client {
    const client = { pid: spawnInSession(SHELL, { ...command, ...shellCommand(script, input) }) };
    this.#started.set(client.pid, client);
    this.#mayHaveAny = true;
    return client;
  }

  /** Those that were started, and the orphans that they have left. */
  get pids(): number[] {
    if (!this.#mayHaveAny) return [];
    const children = idsIn(this.#own.read("children"));
    for (const pid of children.filter((each) => !this.#others.has(each) && !this.#started.has(each))) {
      if (/^TracerPid:\s*[1-9]/m.test(procFile(pid, "status"))) this.#others.add(pid);
      else this.#started.set(pid, { pid });
    }
    this.#mayHaveAny = this.#started.size > 0;
    return [...this.#started.keys()];
  }

  get cpuMs(): number {
    return sum(this.pids.flatMap(descendantsOf).map((pid) => statOf(pid)?.familyCpuMs ?? 0));
  }

  get isBusy(): boolean {
    return this.#activity.signature(this.pids) === undefined;
  }

  /** Undefined unless all are at rest. Otherwise it changes whenever one has run. */
  restingSignature(): string | undefined {
    // One can wake another that has just been looked at, and then rest itself. So two looks have to agree.
    for (let looks = 0; looks < 2; looks++) {
      const before = this.#signature;
      this.#signature = this.#activity.signature(this.pids);
      if (this.#signature === undefined) return undefined;
      if (this.#signature === before) return before;
      // Only one that has run can have ended.
      if (this.#reapEnded()) looks--;
    }
    return undefined;
  }

  /** While they rest: whether only the server can wake any of them. */
  get haveNoTimeouts(): boolean {
    return this.#activity.haveNoTimeouts;
  }

  onEnd(pid: number, ending: Ending): void {
    const client = this.#started.get(pid);
    if (client) client.end = clientEndOf(ending);
    this.#started.delete(pid);
  }

  /** While nothing is traced. */
  waitFor(client: Client, limits: TimeLimits): ClientEnd {
    using watchdog = new Watchdog(limits, new Map(), this);
    while (!client.end) {
      const report = waitForStop(ANY_THREAD);
      if (report && hasEnded(report.stop)) this.onEnd(report.thread, report.stop);
      const breach = client.end ? undefined : watchdog.check();
      if (breach) return this.abort(client, breach);
    }
    return client.end;
  }

  /** Kills a command that has passed a limit, or whose server has. */
  abort(client: Client, breach: Breach): ClientEnd {
    if (client.end) return client.end;
    this.#kill(client.pid);
    client.end = { kind: "timeout", ...breach };
    return client.end;
  }

  #reapEnded(): boolean {
    const before = this.#started.size;
    for (const pid of this.#started.keys()) this.#reap(pid, WNOHANG);
    return this.#started.size < before;
  }

  #reap(pid: number, options: number): void {
    const reaped = reap(pid, options);
    const ending = typeof reaped === "object" ? endingOf(reaped.raw) : undefined;
    if (ending) this.onEnd(pid, ending);
    else if (reaped === "no child") this.#started.delete(pid);
  }

  #kill(pid: number): void {
    for (const each of [-pid, pid]) unlessGone(() => process.kill(each, "SIGKILL"));
    while (this.#started.has(pid)) this.#reap(pid, 0);
  }

  /** The children of each come to this process in turn. */
  [Symbol.dispose](): void {
    for (let pids = this.pids; pids.length > 0; pids = this.pids) for (const pid of pids) this.#kill(pid);
    this.#activity[Symbol.dispose]();
    this.#own[Symbol.dispose]();
  }
}
