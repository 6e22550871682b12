// The facets of a kernel's runs, for the record builder that writes them and the tables that read them.
// summary.json shows their names and values, so both must stay as they are.

export type LatencyEnd = "crash handler" | "first exception" | "detection";

export const FACETS = {
  target: "target",
  register: "register",
  /** Its values are states of the disk. */
  disk: "disk",
  /** Its values are pairs. */
  subsystems: "subsystem of the fault > of the crash",
  /** So are these. */
  cores: (target: string): string => `core of the fault > of the crash, ${target}`,
  crashCause: (target: string): string => `crash cause, ${target}`,
  /** Its values are decades, or for the detection the paper's buckets. */
  latency: (to: LatencyEnd, target: string): string => `latency to the ${to}, ${target}`,
  faultyCores: (target: string): string => `faulty cores, ${target}`,
  /** Its values are latent counts. */
  latentFaults: (target: string): string => `latent faults of those made, ${target}`,
  /** Its values are outcomes. */
  secondPass: (target: string): string => `second pass, ${target}`,
};

/** Where the fault was, and where the crash was. */
export interface Pair {
  fault: string;
  crash: string;
}

export function encodePair({ fault, crash }: Pair): string {
  return `${fault} > ${crash}`;
}

export function decodePair(value: string): Pair {
  const [fault = "", crash = ""] = value.split(" > ");
  return { fault, crash };
}

export interface LatentCount {
  latent: number;
  made: number;
}

export function encodeLatentCount({ latent, made }: LatentCount): string {
  return `${latent} of ${made}`;
}

export function decodeLatentCount(value: string): LatentCount {
  const [latent = 0, made = 0] = value.split(" of ").map(Number);
  return { latent, made };
}

/** The power of ten at or below it, and 0 below 10. */
export function decadeOf(latency: number): string {
  return latency < 10 ? "0" : `1${"0".repeat(String(latency).length - 1)}`;
}

/** The least latency of each of the paper's buckets. */
export const BUCKETS = [0, 3e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

export function bucketOf(latency: number): string {
  return String(BUCKETS.findLast((least) => least <= latency));
}

/** As in `3,000 to 9,999`. */
export function bucketText(least: number): string {
  const next = BUCKETS.find((each) => each > least);
  return `${least.toLocaleString("en")} ${next ? `to ${(next - 1).toLocaleString("en")}` : "or more"}`;
}
