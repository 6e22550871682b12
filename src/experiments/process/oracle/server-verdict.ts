// The verdict on a server's run. As in verdict.ts, the judge gathers the facts, and these functions are pure.
import type { Impact, OracleSettings } from "../../../schemas/inject.js";
import type { ChildFailure } from "../run/run.js";
import type { Life, Served } from "../server/aftermath.js";
import type { ClientEnd } from "../server/clients.js";
import { BREACHES, type Verdict } from "./verdict.js";

/** What a client has printed, set beside what it prints in a fault-free run. */
export interface ClientOutput {
  /** The first error message that a fault-free run does not give. */
  error?: string;
  /** How it differs. */
  wrong?: string;
}

export interface ServerEvidence extends Pick<OracleSettings, "expectExit" | "detectedExit"> {
  /** By a `--detected-pattern`. */
  reported?: Verdict;
  /** The user's oracle speaks for the driver and the `--output`s, and knows nothing of the rest. */
  ruling?: Verdict;
  /** Unset for the first fault-free run itself. */
  faultFree?: Served;
  driver: ClientOutput;
  verifier: ClientOutput;
  replica: ClientOutput;
  /** How an `--output` differs. */
  wrongFile?: string;
}

/** In words that follow a program's name. */
export function endingOf(end: ClientEnd): string {
  if (end.kind === "timeout") return BREACHES[end.limit];
  return end.kind === "signal" ? `died of ${end.signal}` : `exited with status ${end.code}`;
}

export function hasStatus(end: Life["end"] | ClientEnd | undefined, ...statuses: number[]): boolean {
  return end?.kind === "exited" && statuses.includes(end.code);
}

function failure(name: string, end: ClientEnd, remark = ""): Verdict {
  return { outcome: end.kind === "timeout" ? "HANG" : "CRASH", detail: `${name} ${endingOf(end)}${remark}` };
}

/** An error that a client has seen, whether it says so by its status or in its output. */
function clientFailure(
  name: string,
  end: ClientEnd | undefined,
  { error }: ClientOutput,
  expected = 0,
): Verdict | undefined {
  if (!end) return undefined;
  if (!hasStatus(end, 0, expected)) return failure(name, end, error === undefined ? "" : `: ${error}`);
  return error === undefined ? undefined : { outcome: "CRASH", detail: `${name} got an error: ${error}` };
}

/** Whether its server is gone because it was told to stop. */
export function wasStopped({ end, phase, hasOutlivedClient }: Life, faultFree: Life | undefined): boolean {
  const usual = faultFree?.end ?? end;
  // A driver can shut the server down itself.
  if (phase === "driving") return hasStatus(end, 0) && (hasOutlivedClient || !faultFree?.hasOutlivedClient);
  if (phase !== "stopping") return false;
  if (end.kind === "exited") return end.code === 0 || hasStatus(usual, end.code);
  if (end.kind !== "signal") return false;
  return (
    end.signal === "SIGTERM" || (end.signal === "SIGKILL" && usual.kind === "signal" && usual.signal === end.signal)
  );
}

/** Those that no fault-free run has. */
function newChildFailures({ childFailures }: Life, faultFree: Life | undefined): ChildFailure[] {
  const usual = (faultFree?.childFailures ?? childFailures).map(endingOf);
  return childFailures.filter((each) => !usual.includes(endingOf(each)));
}

/** Some runtimes take faults on purpose. */
function newCrash({ earlierCrash }: Life, faultFree: Life | undefined): Life["earlierCrash"] {
  return earlierCrash?.isFatal || (faultFree && !faultFree.earlierCrash) ? earlierCrash : undefined;
}

function serverFailure(name: string, life: Life, faultFree: Life | undefined): Verdict | undefined {
  const { end, phase } = life;
  const crash = newCrash(life, faultFree);
  const ending = end.kind === "stopped" || wasStopped(life, faultFree) ? undefined : end;
  if (crash && ending?.kind !== "signal") {
    return { outcome: "CRASH", detail: `a process of ${name} got ${crash.signal}` };
  }
  if (ending?.kind === "timeout") return failure(name, ending, phase === "stopping" ? " after the stop" : "");
  if (ending) return failure(name, ending, phase === "starting" ? " before it was ready" : "");
  const [child] = newChildFailures(life, faultFree);
  return child && failure(`a process of ${name}`, child);
}

/** Whether the server failed before the driver was done, whose answers are then missing rather than wrong. */
function hasFailedDriver(life: Life, faultFree: Life | undefined): boolean {
  const failures = [newCrash(life, faultFree), ...newChildFailures(life, faultFree)];
  return failures.some((each) => each?.isWhileDriven) || (life.phase === "driving" && !wasStopped(life, faultFree));
}

function detectedExit(served: Served, { faultFree, detectedExit: statuses }: ServerEvidence): Verdict | undefined {
  const { end, client, replicaCheck, restart } = served;
  const isDetected = (each: ChildFailure): boolean => hasStatus(each, ...statuses);
  const ends = {
    "the server": end,
    "a process of the server": newChildFailures(served, faultFree).find(isDetected),
    "the driver": client,
    "--verify-replica": replicaCheck,
    "the restarted server": restart?.end,
    "a process of the restarted server": restart && newChildFailures(restart, faultFree?.restart).find(isDetected),
    "--verify": restart?.client,
  };
  for (const [name, each] of Object.entries(ends)) {
    if (each?.kind === "exited" && statuses.includes(each.code))
      return { ...failure(name, each), outcome: "CORRUPTION" };
  }
  return undefined;
}

/** What has gone wrong for the driver, and in the `--output`s. */
function driverFindings(
  client: ClientEnd | undefined,
  { driver, wrongFile, ruling, expectExit }: ServerEvidence,
): { failure?: Verdict; wrongReply?: string; wrongFile?: string } {
  if (ruling?.outcome === "NO_EFFECT") return {};
  if (ruling?.outcome === "SDC") return { wrongReply: ruling.detail ?? "the oracle rules it an SDC", wrongFile };
  const failure = ruling ?? clientFailure("the driver", client, driver, expectExit);
  if (failure || !client) return { failure, wrongFile: client && wrongFile };
  const wrongStatus = hasStatus(client, expectExit) ? undefined : `the driver exited with status 0, not ${expectExit}`;
  return { wrongReply: driver.wrong ?? wrongStatus, wrongFile };
}

/** A report outranks a failure of the server, that an error which a client sees, and that any wrong output. */
export function serverVerdict(served: Served, evidence: ServerEvidence): Verdict {
  const { client, restart, replicaCheck, besideFailure } = served;
  const { faultFree, verifier, replica, ruling } = evidence;
  const driver = driverFindings(client, evidence);
  const failures = {
    server: serverFailure("the server", served, faultFree),
    driver: driver.failure,
    beside: besideFailure && failure("a process beside the server", besideFailure),
    replica: clientFailure("--verify-replica", replicaCheck, replica),
    restart: restart && serverFailure("the restarted server", restart, faultFree?.restart),
    verifier: clientFailure("--verify", restart?.client, verifier),
  };

  const hasRestarted = restart?.client !== undefined;
  const wrongData = verifier.wrong ?? (failures.verifier ?? failures.restart)?.detail;
  const wrongs: Record<Impact, string | undefined> = {
    reply: hasFailedDriver(served, faultFree) ? undefined : driver.wrongReply,
    stored: (hasRestarted ? wrongData : undefined) ?? driver.wrongFile,
    unrecoverable: hasRestarted ? undefined : failures.restart?.detail,
    replica: (replicaCheck && replica.wrong) ?? (failures.replica ?? failures.beside)?.detail,
  };
  const impact = (Object.keys(wrongs) as Impact[]).filter((kind) => wrongs[kind] !== undefined);
  const detail = Object.values(wrongs).find((each) => each !== undefined);
  const verdict: Verdict = (ruling?.outcome === "CORRUPTION" ? ruling : evidence.reported) ??
    detectedExit(served, evidence) ??
    Object.values(failures).find((each) => each !== undefined) ?? {
      outcome: detail === undefined ? "NO_EFFECT" : "SDC",
      detail,
    };
  return { ...verdict, impact: verdict.outcome === "NO_EFFECT" ? [] : impact };
}
