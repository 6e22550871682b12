// Sets up what follows the faults of a stored campaign.
import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { HostOptions } from "../campaign/options.js";
import { jobFor, storedRun } from "../campaign/replay.js";
import { restore } from "../campaign/restore.js";
import { secretsOf, shown } from "../campaign/secrets.js";
import type { Store } from "../campaign/store.js";
import type { ExplainedCampaign, Explainer, LoggingWorker, Subject } from "../experiments/process/explain/explainer.js";
import { RING_BYTES, Ring } from "../experiments/process/explain/ring.js";
import { USUAL_FAULT } from "../experiments/process/sampling/ops/draw.js";
import { FunctionNames } from "../experiments/process/symbols/function-names.js";
import { UsageError } from "../host/errors.js";
import { MappedFile } from "../host/mapped-file.js";
import type { StoredHeader } from "../schemas/kinds.js";
import type { Step, StoredRoute } from "../schemas/route.js";
import { layoutOf } from "../suites/inject/record.js";
import { kindOf } from "./kinds.js";
import { localExecutor } from "./local-executor.js";

/** It throws for a campaign that has no routes. */
export function explainedCampaign(header: StoredHeader): ExplainedCampaign {
  const isRepeatable = header.repeatable;
  if (header.kind === "rocksdb") {
    const names = new FunctionNames([]);
    const settings = header.spec.fault ?? USUAL_FAULT;
    return { settings, names: { nameOf: (place) => names.withoutSymbol(place) }, isRepeatable, checksItself: true };
  }
  if (header.kind !== "inject") {
    throw new UsageError(
      `a campaign of upset ${header.kind} has no routes. Only those of upset inject and upset rocksdb can be explained.`,
    );
  }
  const { fault } = header.spec;
  if (fault.faults > 1) {
    throw new UsageError(`a route is that of one fault, and this campaign was made with --faults ${fault.faults}`);
  }
  return {
    settings: fault,
    names: layoutOf(header.baseline),
    isRepeatable,
    isServer: header.spec.server !== undefined,
    checksItself: false,
  };
}

export function subjectOf(store: Store, index: number): Subject {
  const run = storedRun(store, index);
  const [fault] = run.kind === "inject" || run.kind === "rocksdb" ? run.record.faults : [];
  if (!fault || run.outcome === "ERROR") {
    const why = run.outcome === "ERROR" ? "upset failed to make or to judge it" : "no fault was made in it";
    throw new UsageError(`run ${index} is ${run.outcome}: ${why}, so it has no route`);
  }
  return { job: jobFor({ kind: kindOf(run.kind), store }, run), outcome: run.outcome, fault };
}

/** A route shows values from all over the program, so it is kept and shown only with its secrets hidden. */
function withoutSecrets(stored: StoredRoute, header: StoredHeader): StoredRoute {
  const secrets = secretsOf(header);
  const hidden = (step: Step): Step => {
    const values = [step.right, step.wrong].flatMap((value) => value ?? []);
    const marker = values.map((value) => secrets.hideInRegister(value)).find((text) => !values.includes(text));
    const texts = shown({ what: step.what, file: step.file }, secrets);
    return { ...step, ...texts, ...(marker !== undefined && { right: marker, wrong: marker }) };
  };
  return {
    ...stored,
    route: { ...stored.route, steps: stored.route.steps.map(hidden), shortest: stored.route.shortest?.map(hidden) },
  };
}

export interface ExplainOptions extends HostOptions {
  /** False follows every instruction in full, which gives the same route more slowly. */
  shortcuts?: boolean;
}

export interface RouteFinder extends Pick<Explainer, "executionsIn"> {
  explain(subject: Subject): Promise<StoredRoute>;
}

/** Gives `work` so many finders, each with its two workers. They start only once they are used. */
export async function withFinders<R>(
  { header }: Store,
  count: number,
  options: ExplainOptions,
  work: (finders: RouteFinder[]) => Promise<R>,
): Promise<R> {
  const campaign = explainedCampaign(header);
  const kind = kindOf(header.kind);
  await restore(kind, header, options);
  const endings: (() => unknown)[] = [];

  const newWorker = (): LoggingWorker => {
    const file = MappedFile.inMemory("upset-log", RING_BYTES);
    const scratch = join(tmpdir(), `upset-${randomUUID()}`);
    const executor = localExecutor({ ...options, jobs: 1 }, false, file.fd)({ ...header, kind, scratch });
    const end = (): Promise<void> => executor[Symbol.asyncDispose]();
    options.signal?.addEventListener("abort", end, { once: true });
    endings.push(async () => {
      options.signal?.removeEventListener("abort", end);
      await end();
      file[Symbol.dispose]();
    });
    return { ring: new Ring(file.map()), log: (job, role) => executor.log(header.baseline, job, role) };
  };

  try {
    const workers = Array.from({ length: count }, () => [newWorker(), newWorker()] as const);
    // It loads the decoder, which no other command's coordinator needs.
    const { Explainer } = await import("../experiments/process/explain/explainer.js");
    const finders = workers.map((pair): RouteFinder => {
      const explainer = new Explainer(...pair, campaign, options.shortcuts ?? true);
      endings.push(() => explainer[Symbol.dispose]());
      return {
        explain: async (subject) => withoutSecrets(await explainer.explain(subject), header),
        executionsIn: (job) => explainer.executionsIn(job),
      };
    });
    options.signal?.throwIfAborted();
    return await secretsOf(header).guard(() => work(finders));
  } catch (error) {
    options.signal?.throwIfAborted();
    throw error;
  } finally {
    await Promise.all(endings.map((end) => end()));
  }
}
