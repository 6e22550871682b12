// What follows the end of a server, however it ended: the rest of its driver, and the checks of what it has left.
import { isInSandbox } from "../../../host/sandbox.js";
import { endClosedConnections } from "../../../host/time-wait.js";
import type { Cache } from "../dbt/cache.js";
import { type Ended, Run } from "../run/run.js";
import type { TimeLimits } from "../tracer/watchdog.js";
import type { ClientEnd } from "./clients.js";
import { FILES } from "./files.js";
import { LifeCycle, type Phase } from "./life-cycle.js";
import type { Session } from "./session.js";

/** One life of a server, once it is over. */
export interface Life extends Pick<Ended, "end" | "earlierCrash" | "childFailures"> {
  /** In which it ended. */
  phase: Phase;
  /** Unset if it never got ready. */
  client: ClientEnd | undefined;
  hasOutlivedClient: boolean;
}

/** All that is known of a server's run, apart from its files. */
export interface Served extends Life {
  besideFailure: ClientEnd | undefined;
  replicaCheck?: ClientEnd;
  restart?: Life;
}

function lifeOf({ phase, client, session }: LifeCycle, ended: Ended, limits: TimeLimits): Life {
  const { end, earlierCrash, childFailures } = ended;
  const { clients } = session;
  const hasOutlivedClient = client?.end !== undefined;
  session.onServerGone();
  const clientEnd = client && (end.kind === "timeout" ? clients.abort(client, end) : clients.waitFor(client, limits));
  return { end, earlierCrash, childFailures, phase, client: clientEnd, hasOutlivedClient };
}

function restart(session: Session, cache: Cache, limits: TimeLimits): Life {
  const { server } = session;
  if (isInSandbox() && server.workspace.mayHoldPorts()) endClosedConnections();
  const lifeCycle = new LifeCycle(session, "verify");
  const command = { ...server.command, output: server.pathOf(FILES.restart) };
  // It may have a crash to recover from, so until it is ready only the life cycle limits its sleep.
  const onReady = (): void => run.tracee.watchdog.restart(limits);
  using run: Run = new Run(cache, command, { ...limits, idleMs: undefined }, { lifeCycle, onReady });
  run.dispatcher.leave();
  const ended = run.finish();
  run[Symbol.dispose]();
  return lifeOf(lifeCycle, ended, limits);
}

/** For a run whose traced processes are all dead. */
export function aftermathOf(lifeCycle: LifeCycle, ended: Ended, cache: Cache, limits: TimeLimits): Served {
  const { session } = lifeCycle;
  const { verify, verifyReplica } = session.server.spec;
  const life = lifeOf(lifeCycle, ended, limits);
  const isChecked = life.client !== undefined;
  // First, as a restarted server would bring its replicas up to date.
  const replicaCheck = isChecked && verifyReplica !== undefined ? session.run("verifyReplica", limits) : undefined;
  const { besideFailure } = session;
  const restarted = isChecked && verify !== undefined ? restart(session, cache, limits) : undefined;
  return { ...life, besideFailure, replicaCheck, restart: restarted };
}
