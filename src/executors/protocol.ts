import type { Job, Shapes } from "../campaign/experiment.js";

export type Request =
  | { kind: "start"; module: string; scratch: string; workersOnDisk: number; timeoutMs: number | undefined }
  | { kind: "baseline"; baseline: unknown; warmState?: Buffer }
  | { kind: "profile"; variant: unknown }
  | { kind: "warm state" }
  | { kind: "run"; jobs: readonly Job<Shapes>[] }
  | { kind: "log"; job: Job<Shapes>; role: unknown }
  | { kind: "debug"; job: Job<Shapes> };

/** A request gets any number of values, then `done` or `failed`. */
export type Reply =
  | { kind: "value"; value: unknown }
  /** For the log, while a request takes long. */
  | { kind: "progress"; message: string }
  | { kind: "done" }
  /** `blame` is the host's when no run could succeed until someone mends the machine. */
  | { kind: "failed"; blame: "run" | "host"; message: string };

/** Where a worker finds the descriptor that its coordinator shares with it, if there is one. */
export const SHARED_FD = 4;
